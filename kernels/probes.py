"""Looks at a run's whole table: its distance from the exact values, and copies of it."""

import math
from collections.abc import Iterator

from .block import Block
from .estimates import Estimates
from .job import CHUNK, ILLEGAL
from .staging import Array, Lanes, Variable, call_address, loop, when, where
from .workspace import Part, Workspace


def _chunks(size: Lanes) -> Iterator[tuple[Lanes, Lanes]]:
    """Loop over a table: each chunk's offset, and which of its entries lie inside."""
    for offset in loop(size, step=CHUNK):
        yield offset, offset + Lanes.positions(CHUNK) < size


def export(table: Array, destination: Array, size: Lanes) -> None:
    """Copy a table out, with NaN at illegal actions."""
    for offset, inside in _chunks(size):
        chunk = table.load(offset, CHUNK)
        destination.store(offset, where(chunk == ILLEGAL, math.nan, chunk), inside)


class Probes(Part):
    """Copies gather in `Job.snapshots`, each with its place in the curves.

    The function at `Job.read_snapshots` is given their number when the room or the work runs out.
    """

    def __init__(self, space: Workspace, estimates: Estimates) -> None:
        super().__init__(space)
        self._estimates, self._exact = estimates, space.setting("exact")
        self._n_snapshots = Variable(0)

    def error(self, lane: Block, table: Array | None = None) -> Lanes:
        """√(Σ weight × (value - exact)²)."""
        table = table or self._estimates.as_table(lane)
        exact, weights = (a.at(self._exact[lane]) for a in (self.job.exact, self.job.error_weights))
        total = Variable(0.0, CHUNK)
        for offset, inside in _chunks(self._estimates.size):
            weight = where(inside, weights.load(offset, CHUNK), 0.0)
            gap = table.load(offset, CHUNK) - exact.load(offset, CHUNK)
            total.value += where(weight > 0, weight * gap * gap, 0.0)
        return total.value.sum().sqrt()

    def measure(self, lane: Block, place: Lanes) -> None:
        job, size, table = self.job, self._estimates.size, self._estimates.as_table(lane)
        with when(job.error.exists()):
            job.error[place] = self.error(lane, table)
        with when(job.snapshots.exists()):
            export(table, job.snapshots.at(self._n_snapshots.value * size), size)
            job.snapshot_places[self._n_snapshots.value] = place
            self._n_snapshots.value += 1
            with when(self._n_snapshots.value == job.snapshot_capacity):
                self.end_job()

    def end_job(self) -> None:
        with when(self._n_snapshots.value > 0):
            call_address(self.job.read_snapshots, self._n_snapshots.value)
            self._n_snapshots.value = 0
