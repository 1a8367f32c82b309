"""Sweeps that are kept on disk, or run on other processes and machines."""
