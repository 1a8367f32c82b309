"""From a call's arguments to a checked description of its runs."""
