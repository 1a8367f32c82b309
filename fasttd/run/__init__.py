"""From a plan, through the kernels, to a labelled result."""
