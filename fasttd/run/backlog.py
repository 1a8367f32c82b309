"""The runs that are still to do, handed out in batches of about a second."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..plan.design import Cells
from ..plan.plan import Plan
from .sheet import Arrays
from .tiles import FULL_SPEED_RUNS, Tile, Tiling, even_part
from .work import Delivery

_BATCH_SECONDS = 1.0


class Batch(NamedTuple):
    """Each of `cells` with the seeds at each of `positions`."""

    tile: Tile
    cells: Cells
    positions: NDArray[np.int64]

    @property
    def size(self) -> int:
        return len(self.cells) * len(self.positions)


class Finished(NamedTuple):
    """Runs of one tile: a cell, a seed's position and a row of each output for each."""

    tile: Tile
    cells: NDArray[np.int64]
    positions: NDArray[np.int64]
    arrays: Arrays


class Backlog:
    """`missing` marks the runs to do, over (cell, seed). With `whole`, a tile is one batch."""

    def __init__(self, plan: Plan, tiling: Tiling, missing: NDArray[np.bool_], whole: bool) -> None:
        self._waiting = missing.copy()
        self._tiles = deque(tile for tile in tiling if missing[tile.index].any())
        self.n_waiting = int(np.count_nonzero(missing))
        self.n_out = self.n_finished = 0
        self._runs_per_second = 0.0
        self._fewest = missing.size if whole else FULL_SPEED_RUNS
        self._kinds = np.empty(plan.design.size, int)
        for kind, group in enumerate(plan.groups):
            self._kinds[group.cells] = kind

    def take(self, slots: int) -> Batch:
        """Give the next batch, for one of `slots` threads."""
        while not (waiting := self._waiting[self._tiles[0].index]).any():
            self._tiles.popleft()
        tile, size = self._tiles[0], self._size(slots)
        # Cells of a kind go together, as they share a call of a kernel.
        rows = np.flatnonzero(waiting.any(1))
        rows = rows[self._kinds[tile.first_cell + rows].argsort(kind="stable")]
        columns = np.flatnonzero(waiting[rows[0]])
        columns = columns[: even_part(len(columns), size)]
        rows = rows[waiting[np.ix_(rows, columns)].all(1)]
        rows = np.sort(rows[: size // len(columns)])
        waiting[np.ix_(rows, columns)] = False
        batch = Batch(tile, tile.first_cell + rows, tile.first_seed + columns)
        self.n_waiting -= batch.size
        self.n_out += batch.size
        return batch

    def settle(self, batch: Batch, delivery: Delivery) -> Finished:
        """Take back the runs that a batch left undone, and place the others."""
        rows, columns = np.nonzero(delivery.finished)
        self.n_out -= batch.size
        self.n_finished += len(rows)
        if len(rows) < batch.size:
            self._waiting[np.ix_(batch.cells, batch.positions)] = ~delivery.finished
            self.n_waiting += batch.size - len(rows)
            self._tiles.appendleft(batch.tile)
        if len(rows):
            self._runs_per_second = len(rows) / delivery.seconds
            # Runs so long that a batch gives some back are better offered to other workers at once.
            if len(rows) < batch.size:
                self._fewest = min(len(rows), FULL_SPEED_RUNS)
            elif delivery.seconds < _BATCH_SECONDS:
                self._fewest = FULL_SPEED_RUNS
        return Finished(batch.tile, batch.cells[rows], batch.positions[columns], delivery.arrays)

    def _size(self, slots: int) -> int:
        """Batches shrink towards the end, so that the threads finish together."""
        wish = min(self._runs_per_second * _BATCH_SECONDS, self.n_waiting / (2 * slots))
        return math.ceil(min(max(wish, self._fewest), (self.n_waiting + self.n_out) / slots))
