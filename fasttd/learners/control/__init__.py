"""The algorithms of `sweep`. A file gives its name to the last class in it."""
