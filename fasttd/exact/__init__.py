"""Exact values and optimal policies, from the model of an environment."""
