"""The algorithms of `predict`. A file gives its name to the last class in it."""
