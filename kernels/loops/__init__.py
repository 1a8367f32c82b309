"""The kernels themselves: a loop over episodes, and one over a log."""
