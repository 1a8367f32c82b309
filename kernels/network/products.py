"""Products of small matrices, a tile of registers at a time. The tiling changes no bit."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..staging import FLOAT32, Array, Lanes, Variable, fma, has_avx512, loop, sums

VECTOR = 16
"""Rows are padded with zeros to whole vectors of this many floats. Narrow registers split one."""

QUAD = 4
"""`times_transposed` gives this many columns at a time."""

Index = Lanes | int


class Matrix(NamedTuple):
    array: Array
    row_stride: int
    column_stride: int = 1

    def transposed(self) -> Matrix:
        return Matrix(self.array, self.column_stride, self.row_stride)

    def at(self, row: Index, column: Index) -> Matrix:
        """The part below and to the right of an entry."""
        return self._replace(array=self.array.at(self._offset(row, column)))

    def load(self, row: Index, column: Index, width: int = VECTOR) -> Lanes:
        return self.array.load(self._offset(row, column), width)

    def store(self, row: Index, column: Index, values: Lanes) -> None:
        self.array.store(self._offset(row, column), values)

    def _offset(self, row: Index, column: Index) -> Index:
        return row * self.row_stride + column * self.column_stride


def padded(size: int, multiple: int = VECTOR) -> int:
    return -(-size // multiple) * multiple


def zeros(*_: Index) -> Lanes:
    return Lanes.of(0.0, FLOAT32, VECTOR)


def tiles(stop: Index, size: int) -> Iterator[tuple[Index, int]]:
    """Cover 0 to `stop` with tiles of `size`, then smaller ones. Gives each start and size."""
    whole = stop - stop % size
    if isinstance(whole, Lanes) or whole > size:
        yield from ((first, size) for first in loop(whole, step=size))
    elif whole:
        yield 0, size
    if isinstance(stop, int):
        yield from [(whole, stop % size)] * (stop % size > 0)
    elif size > 1:
        yield from ((first, 1) for first in loop(stop, start=whole))


def wide_tiles(width: int) -> Iterator[tuple[Index, int]]:
    """Tiles of several registers, whose chains of instructions overlap."""
    return tiles(width, VECTOR * (4 if has_avx512() else 1))


def column_tiles(width: int) -> Iterator[tuple[Index, range]]:
    """Give the first column of each tile, and the columns of its vectors from there."""
    for first, size in wide_tiles(width):
        yield first, range(0, size, VECTOR)


def times(
    left: Matrix,
    right: Matrix,
    shape: tuple[Index, Index, int],
    start: Callable[[Index, Index], Lanes],
    finish: Callable[[Index, Index, Lanes], None],
) -> None:
    """start(i, j) + Σₖ left[i, k] right[k, j] goes to `finish`. `shape` counts i, k and j."""
    n_rows, depth, width = shape
    for column, columns in column_tiles(width):
        for row, height in tiles(n_rows, 4):
            totals = {
                (i, j): Variable(start(row + i, column + j)) for i in range(height) for j in columns
            }
            for k in loop(depth):
                factors, vectors = left.at(row, k), right.at(k, column)
                for (i, j), total in totals.items():
                    total.value = fma(factors.load(i, 0, 1), vectors.load(0, j), total.value)
            for (i, j), total in totals.items():
                finish(row + i, column + j, total.value)


def times_transposed(
    left: Matrix,
    right: Matrix,
    shape: tuple[Index, int, int],
    finish: Callable[[Index, Index, Lanes], None],
) -> None:
    """Σₖ left[i, k] right[j, k] goes to `finish`. `shape` counts i, k and j."""
    n_rows, depth, width = shape
    for column in loop(width, step=QUAD):
        for row, height in tiles(n_rows, 4 if has_avx512() else 1):
            totals = {(i, j): Variable(zeros()) for i in range(height) for j in range(QUAD)}
            for k in loop(depth, step=VECTOR):
                ones, others = left.at(row, k), right.at(column, k)
                for (i, j), total in totals.items():
                    total.value = fma(ones.load(i, 0), others.load(j, 0), total.value)
            tile = sums([total.value for total in totals.values()])
            for i in range(height):
                finish(row + i, column, tile.part(i * QUAD, QUAD))
