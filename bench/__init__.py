"""Benchmarks: `pytest --benchmark-only`. docs/performance.md gives the method."""
