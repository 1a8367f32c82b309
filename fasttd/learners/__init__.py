"""Algorithms: the `Learner` class, the built-in ones, and rule functions."""
