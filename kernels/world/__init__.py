"""The environment, as the runs meet it."""
