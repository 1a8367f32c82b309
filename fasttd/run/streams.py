"""The version of the random streams."""

STREAMS_VERSION = 1
"""Goes up whenever the same environment, settings and seed would give another run.

A store or a worker with another version is refused, so that one result never mixes the two.
"""
