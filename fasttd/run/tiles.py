"""Cut the runs of a sweep into tiles. A batch lies within a tile, and a store's chunk is one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..plan.plan import Plan

FULL_SPEED_RUNS = 256
"""This many runs fill a kernel's lanes, and hide the time in which the last ones drain."""

_USUAL_BYTES = 2**24
"""Smaller tiles make more files and more calls. Larger ones cost more to rewrite as they fill."""
_MOST_BYTES = 2**27
_MOST_RUNS = 2**16


class Tile(NamedTuple):
    first_cell: int
    end_cell: int
    first_seed: int
    end_seed: int

    @property
    def index(self) -> tuple[slice, slice]:  # type: ignore[override]
        """Its place in an array over (cell, seed, ...)."""
        return slice(self.first_cell, self.end_cell), slice(self.first_seed, self.end_seed)

    @property
    def shape(self) -> tuple[int, int]:
        return self.end_cell - self.first_cell, self.end_seed - self.first_seed


@dataclass(frozen=True)
class Tiling:
    """`shape` and `chunk` are over (*settings, seed).

    A chunk takes whole later settings before it takes more of an earlier one, so the cells of a
    tile are consecutive.
    """

    shape: tuple[int, ...]
    chunk: tuple[int, ...]

    @classmethod
    def choose(cls, plan: Plan, n_seeds: int) -> Self:
        each = plan.output_bytes
        fewest = max(1, min(FULL_SPEED_RUNS, _MOST_BYTES // each))
        room = min(max(_USUAL_BYTES // each, fewest), _MOST_RUNS)
        chunk: list[int] = []
        for length in (n_seeds, *plan.design.shape[::-1]):
            chunk.insert(0, even_part(length, room))
            room = room // length or 1
        chunk[-1] *= room  # A sweep smaller than a tile leaves space for seeds that come later.
        return cls((*plan.design.shape, n_seeds), tuple(chunk))

    def __iter__(self) -> Iterator[Tile]:
        *grid, n_seeds = self.shape
        n_cells, n_in_tile = math.prod(grid), math.prod(self.chunk[:-1])
        split = [axis for axis, length in enumerate(grid) if self.chunk[axis] < length]
        n_in_row = math.prod(grid[max(split, default=0) :])
        for row in range(0, n_cells, n_in_row):
            for cell in range(row, row + n_in_row, n_in_tile):
                for seed in range(0, n_seeds, self.chunk[-1]):
                    end_cell = min(cell + n_in_tile, row + n_in_row)
                    yield Tile(cell, end_cell, seed, min(seed + self.chunk[-1], n_seeds))

    def region(self, tile: Tile) -> tuple[slice, ...]:
        """A tile's place in an array over (*settings, seed, ...)."""
        corners = [
            np.unravel_index(cell, self.shape[:-1]) for cell in (tile.first_cell, tile.end_cell - 1)
        ]
        settings = (slice(int(first), int(last) + 1) for first, last in zip(*corners, strict=True))
        return *settings, tile.index[1]


def even_part(length: int, most: int) -> int:
    """The size of the fewest equal parts of at most `most` that cover `length`."""
    return math.ceil(length / math.ceil(length / most))
