"""Conclusions from a result. The seed is the unit of sampling throughout."""
