"""What fasttd is timed against."""
