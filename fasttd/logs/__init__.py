"""Read a table of logged transitions."""
