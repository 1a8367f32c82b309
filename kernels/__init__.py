"""Compiled code. It knows arrays and numbers, and nothing of the rest of fasttd."""
