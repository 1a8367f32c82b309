"""From settings to runs, through the kernels, to a labelled result."""
