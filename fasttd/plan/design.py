"""The combinations of settings that a call runs. Each combination is a cell."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import checks
from ..selection_index import as_text

Cells = NDArray[np.int64]
"""The numbers of some cells of a design, in ascending order."""

_BYTES_PER_CELL = 500


class Column(NamedTuple):
    """The values of one setting, in row-major order over the axes `dims`.

    None stands where the setting does not apply, as `temperature` in a trial that has `epsilon`.
    """

    values: list[Any]
    dims: tuple[str, ...] = ()
    shown: bool = True
    """Whether results and stores mention it."""
    given: bool = False
    """Whether the user gave it, as opposed to leaving it to its default."""


class Group(NamedTuple):
    """Cells that are alike in some way, and the settings of the first of them."""

    example: dict[str, Any]
    cells: Cells


class Design:
    """A cell is one position on each axis, and cells are numbered in row-major order.

    A list of values makes an axis with one column. Several columns can share an axis: those of
    `trials` do, and so does `env` with the γ that each environment brings.

    >>> columns = {"alpha": Column([0.1, 0.5], ("trial",)), "n_step": Column([4, 1], ("trial",))}
    >>> columns["gamma"] = Column([0.9, 1.0], ("gamma",))
    >>> Design({"trial": [0, 1], "gamma": [0.9, 1.0]}, columns).cell(2)
    {'alpha': 0.5, 'n_step': 1, 'gamma': 0.9}
    """

    def __init__(self, axes: Mapping[str, list[Any]], columns: Mapping[str, Column]) -> None:
        self.axes, self.columns = dict(axes), dict(columns)
        self.dims, self.shape = tuple(axes), tuple(map(len, axes.values()))
        self.size = math.prod(self.shape)
        checks.fits_in_memory(
            f"a grid of {self.size:,} cells", _BYTES_PER_CELL * self.size, "sweep fewer values"
        )

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __getitem__(self, name: str) -> list[Any]:
        return self.columns[name].values

    def present(self, name: str) -> list[Any]:
        """The values that are not None, of a setting that may be absent."""
        return [value for value in self[name] if value is not None] if name in self else []

    def positions(self, name: str, cells: Any) -> Any:
        """Where the value of each of `cells` lies in `self[name]`."""
        return self._positions(self.columns[name].dims, cells)

    def cell(self, number: int) -> dict[str, Any]:
        """Every setting of one cell."""
        number = int(number)
        return {
            name: values[self._positions(dims, number) if dims else 0]
            for name, (values, dims, *_) in self.columns.items()
        }

    def place(self, number: int) -> dict[str, Any]:
        """One cell's label on each axis."""
        return {dim: labels[self._positions((dim,), number)] for dim, labels in self.axes.items()}

    def split(self, kind_of: Callable[[str, Any], Hashable]) -> Iterator[Group]:
        """Group the cells whose values are all of the same kinds. None is a kind of its own."""
        cells, groups = np.arange(self.size), np.zeros(self.size, np.int64)
        for name, column in self.columns.items():
            if len(column.values) > 1:
                numbers: dict[Hashable, int] = {}
                kinds = [
                    numbers.setdefault(
                        (kind_of(name, value),) if value is not None else (), len(numbers)
                    )
                    for value in column.values
                ]
                if len(numbers) > 1:
                    both = groups * len(numbers) + np.take(kinds, self.positions(name, cells))
                    groups = np.unique(both, return_inverse=True)[1]
        order, ends = groups.argsort(kind="stable"), np.bincount(groups).cumsum().tolist()
        for first, end in zip([0, *ends], ends, strict=False):
            yield Group(self.cell(order[first]), order[first:end])

    def of_each_cell(self, name: str) -> list[Any]:
        values = self[name]
        return [values[i] for i in self.positions(name, np.arange(self.size)).tolist()]

    def labels(self, name: str) -> list[Any]:
        """What stands for each value of a setting in results."""
        return self.axes[name] if name in self.axes else labels_of(self[name])

    def _positions(self, dims: Sequence[str], cells: Any) -> Any:
        positions = cells * 0
        for dim in dims:
            axis = self.dims.index(dim)
            along = cells // math.prod(self.shape[axis + 1 :]) % self.shape[axis]
            positions = positions * self.shape[axis] + along
        return positions


def labels_of(values: Sequence[Any]) -> list[Any]:
    """Numbers if every value is one or None, and otherwise text."""
    if all(value is None or isinstance(value, int | float) for value in values):
        return (
            list(values) if any(value is not None for value in values) else ["None"] * len(values)
        )
    return [*map(as_text, values)]
