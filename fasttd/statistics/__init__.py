"""Conclusions from a result. The unit of sampling is the seed, unless an axis is pooled."""
