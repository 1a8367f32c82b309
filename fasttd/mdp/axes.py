"""Putting the pandas and xarray tables that describe a problem into one order, by their labels."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .draft import Labels
from .labels import listed


class Axes:
    """The order of the states and of the actions: that given, or else the first one met."""

    def __init__(self, states: Iterable[object] | None, actions: Iterable[object] | None) -> None:
        self._given = listed("state_labels", states), listed("action_labels", actions)
        self._order = dict(zip(("state", "action"), self._given, strict=True))

    def labels(self, n_states: int, n_actions: int) -> tuple[Labels, Labels]:
        """The labels that were given, checked against the problem's size."""
        states, actions = self._given
        return listed("state_labels", states, n_states), listed("action_labels", actions, n_actions)

    def table(self, name: str, value: Any) -> Any:
        """Give a labelled (state, action, ...) table as an array, and anything else as it is."""
        if len(names := _axis_names(value)) < 2:
            return value
        if names[0] == "action" or names[1] == "state":
            value = value.transpose(names[1], names[0], ...) if hasattr(value, "dims") else value.T
        return self._in_order(name, value, ("state", "action"))

    def by_state(self, name: str, value: Any) -> Any:
        """Do the same for a figure of each state."""
        return self._in_order(name, value, ("state",)) if _axis_names(value) else value

    def matrices(self, name: str, value: Any) -> Any:
        """Do the same for transitions: a matrix of (state, next state), several, or their rows."""
        if isinstance(value, Mapping) and any(map(_axis_names, value.values())):
            return {key: self.matrices(f"{name}[{key!r}]", part) for key, part in value.items()}
        if isinstance(value, list | tuple) and any(map(_axis_names, value)):
            return [self.matrices(f"{name}[{i}]", part) for i, part in enumerate(value)]
        if not (names := _axis_names(value)):
            return value
        if _has_pairs_as_rows(value) and len(value) != value.shape[-1]:
            return self.matrices(name, value.stack().to_xarray())
        other = "action" if len(names) == 3 else None  # The rows of a matrix may be pairs.
        kinds = [
            "state" if axis != "action" and size == value.shape[-1] else other
            for axis, size in zip(names, value.shape, strict=True)
        ]
        return self._in_order(name, value, kinds)

    def rewards(self, value: Any, n_states: int, n_actions: int) -> Any:
        """Do the same for the `R` of `from_matrices`, which may have any of these shapes."""
        shape = value.shape if _axis_names(value) else ()
        if shape == (n_states,):
            return self.by_state("R", value)
        if len(shape) == 1 and _has_pairs_as_rows(value):
            return self.table("R", value.unstack())
        if sorted(shape) == sorted((n_states, n_actions)):
            return self.table("R", value)
        return value if len(shape) == 1 else self.matrices("R", value)

    def _in_order(self, name: str, value: Any, kinds: Iterable[str | None]) -> Any:
        array = value.to_numpy()
        indexes = map(value.indexes.get, value.dims) if hasattr(value, "dims") else value.axes
        for axis, (kind, index) in enumerate(zip(kinds, indexes, strict=False)):
            if kind and index is not None:
                array = array.take(self._places(name, kind, index.tolist()), axis)
        return array

    def _places(self, name: str, kind: str, labels: list[object]) -> list[int]:
        """Where each state or action lies among `labels`. Numbers from 0 serve for any names."""
        place = {str(label).strip(): i for i, label in enumerate(labels)}
        numbers = range(len(labels))
        for order in (self._order[kind], numbers):
            if order and len(order) == len(labels):
                places = [place.get(str(label).strip(), -1) for label in order]
                if len(set(places) - {-1}) == len(labels):
                    return places
        if (order := self._order[kind]) is None:
            self._order[kind] = tuple(labels)
            return list(numbers)
        raise ValueError(
            f"{name} has the {kind}s {labels!r:.80}, but they are {list(order)!r:.80}. "
            "Labels decide; to go by position, give a NumPy array"
        )


def _has_pairs_as_rows(value: Any) -> bool:
    return getattr(getattr(value, "index", None), "nlevels", 1) == 2


def _axis_names(value: Any) -> list[object]:
    """The names of a DataArray's, DataFrame's or Series's axes. Other things have none."""
    if isinstance(value, np.ndarray) or not hasattr(value, "to_numpy"):
        return []
    return list(getattr(value, "dims", None) or [axis.name for axis in getattr(value, "axes", ())])
