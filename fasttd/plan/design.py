"""The grid of settings: each setting is one value or an axis of them."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..selection_index import as_text

Reader = Callable[[str, Any], Any]
"""Checks one value of the named setting, and gives its normal form."""


class Axis(NamedTuple):
    values: list[Any]
    swept: bool

    @property
    def labels(self) -> list[Any]:
        """The coordinate: numbers if every value is one, and otherwise text."""
        if all(isinstance(value, int | float) for value in self.values):
            return self.values
        return [*map(as_text, self.values)]


def read_axis(name: str, given: Any, read: Reader) -> Axis:
    """A list or a flat array is an axis. Anything else is a single value."""
    is_list = isinstance(given, Sequence) and not isinstance(given, str | bytes)
    if not (is_list or getattr(given, "ndim", None) == 1):
        return Axis([read(name, given)], swept=False)
    values = given if is_list else np.asarray(given)
    axis = Axis([read(f"{name}[{i}]", value) for i, value in enumerate(values)], swept=True)
    if not axis.values:
        raise ValueError(f"{name} is empty; give it at least one value")
    positions: dict[object, int] = {}
    for i, label in enumerate(axis.labels):
        if positions.setdefault(label, i) != i:
            hint = "; rules go by their __name__" if hasattr(axis.values[i], "function") else ""
            raise ValueError(
                f"{name} has {label!r} twice, at positions {positions[label]} and {i}{hint}"
            )
    return axis


class Grid:
    """Every combination of the axes' values is a cell. Cells are numbered in row-major order."""

    def __init__(self, axes: Mapping[str, Axis]) -> None:
        self.axes = dict(axes)
        self.dims = tuple(name for name, axis in axes.items() if axis.swept)
        self.shape = tuple(len(axes[name].values) for name in self.dims)
        self.size = math.prod(self.shape)

    def __getitem__(self, name: str) -> list[Any]:
        return self.axes[name].values

    def positions(self, name: str, cells: NDArray[np.int64]) -> NDArray[np.int64]:
        """Where each of `cells` lies along one setting's values."""
        later = self.shape[self.dims.index(name) + 1 :] if name in self.dims else ()
        return cells // math.prod(later) % len(self[name])

    def cell(self, number: int) -> dict[str, Any]:
        """Every setting of one cell."""
        return {name: self[name][self.positions(name, np.array(number))] for name in self.axes}

    def split(
        self, kind_of: Callable[[str, Any], Hashable]
    ) -> Iterator[tuple[dict[str, Any], NDArray[np.int64]]]:
        """Group the cells whose values are all of the same kinds. Each group has an example."""
        classes = [_classes(kind_of(name, value) for value in self[name]) for name in self.axes]
        for members in product(*classes):
            cells = np.zeros(1, np.int64)
            for name, positions in zip(self.axes, members, strict=True):
                if name in self.dims:
                    cells = np.add.outer(cells * len(self[name]), positions).ravel()
            example = zip(self.axes, members, strict=True)
            yield {name: self[name][positions[0]] for name, positions in example}, cells


def _classes(kinds: Iterable[Hashable]) -> list[list[int]]:
    positions: dict[Hashable, list[int]] = {}
    for position, kind in enumerate(kinds):
        positions.setdefault(kind, []).append(position)
    return list(positions.values())
