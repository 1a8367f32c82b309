"""The layout of a grid world."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Move = tuple[int, int]

COMPASS: dict[str, Move] = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}


@dataclass(frozen=True)
class Grid:
    """Where the states lie: every cell is one, numbered `row * n_columns + column`.

    `cells` holds a string for each row: `S` start, `G` goal, `C` cliff, `H` hole, `#` wall,
    `.` floor, or another letter to mark a special cell. `moves` holds the (rows down, columns
    right) that each action aims for.
    """

    cells: tuple[str, ...]
    moves: tuple[Move, ...] = tuple(COMPASS.values())

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return len(self.cells), len(self.cells[0])

    @property
    def size(self) -> tuple[int, int]:
        """The numbers of states and of actions."""
        return sum(map(len, self.cells)), len(self.moves)

    @property
    def letters(self) -> NDArray[np.str_]:
        """Each state's letter."""
        return np.array(self.cells).view("U1")

    @property
    def positions(self) -> NDArray[np.int64]:
        """Each state's row and column."""
        return np.ascontiguousarray(np.indices(self.shape, np.int64).reshape(2, -1).T)

    @property
    def coordinates(self) -> NDArray[np.float64]:
        """Each state's row and column, scaled to run from 0 to 1."""
        return np.divide(self.positions, np.maximum(np.subtract(self.shape, 1), 1), dtype=float)

    def shifted(self, down: NDArray[np.int64] | int, right: int) -> NDArray[np.int32]:
        """The cell that lies `down` and `right` of each one, stopping at the edges."""
        n_rows, n_columns = self.shape
        row = np.clip(np.arange(n_rows)[:, None] + down, 0, n_rows - 1)
        column = np.clip(np.arange(n_columns) + right, 0, n_columns - 1)
        return np.asarray(row * n_columns + column, np.int32).ravel()
