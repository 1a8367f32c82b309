"""Run a learner's methods on stand-ins for a run's values, and keep what they do as routines."""
