"""Translate a plan into what the kernels take."""
