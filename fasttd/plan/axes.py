"""Read the arguments that make axes: a list of values, a labelled dict, and `trials`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .design import labels_of
from .settings import number

TRIAL = "trial"


def listed(given: Any) -> Sequence[Any] | None:
    """A list or a flat array is an axis. Anything else is a single value."""
    if isinstance(given, Sequence) and not isinstance(given, str | bytes):
        return given
    return list(np.asarray(given)) if getattr(given, "ndim", None) == 1 else None


def axis_labels(name: str, values: Sequence[Any]) -> list[Any]:
    """The coordinate of an axis, which must tell its values apart."""
    if not values:
        raise ValueError(f"{name} is empty; give it at least one value")
    labels = labels_of(values)
    positions: dict[object, int] = {}
    for i, label in enumerate(labels):
        if positions.setdefault(label, i) != i:
            hint = "; rules and learners go by their __name__" * (name == "algorithm")
            raise ValueError(
                f"{name} has {label!r} twice, at positions {positions[label]} and {i}{hint}"
            )
    return labels


def key_labels(name: str, keys: Iterable[object]) -> list[Any]:
    """The coordinate of an axis that the user has labelled. Numbers round as settings do."""

    def label(key: object) -> object:
        if isinstance(key, float | np.floating):
            return number(f"a label of {name}", key)
        return key.item() if isinstance(key, np.generic) else "None" if key is None else key

    return axis_labels(name, [*map(label, keys)])


def read_trials(trials: object) -> tuple[list[Any], dict[str, list[Any]]]:
    """Give the label of each trial, and each column's entries, with None for a missing one.

    A DataFrame's index gives the labels, unless it repeats one.
    """
    columns: dict[Any, list[Any]]
    if isinstance(trials, pd.DataFrame):
        for name in trials.columns[trials.columns.duplicated()]:
            raise ValueError(f"trials has two columns called {name!r}")
        columns = {name: list(column.to_numpy()) for name, column in trials.items()}
        keys = trials.index.tolist() if trials.index.is_unique else range(len(trials))
    elif isinstance(trials, Sequence) and not isinstance(trials, str | bytes):
        rows = list(trials)
        for i, row in enumerate(rows):
            if not isinstance(row, Mapping):
                raise TypeError(f"trials[{i}] must be a dict of settings, not {row!r:.80}")
        names = dict.fromkeys(name for row in rows for name in row)
        columns, keys = {name: [row.get(name) for row in rows] for name in names}, range(len(rows))
    else:
        raise TypeError(f"trials must be a DataFrame or a list of dicts, not {trials!r:.80}")
    labels = key_labels("trials", keys)
    if not columns:
        raise ValueError("trials has no columns; give each trial at least one setting")
    return labels, {
        name: [None if _is_missing(entry) else entry for entry in entries]
        for name, entries in columns.items()
    }


def _is_missing(entry: object) -> bool:
    return entry is pd.NA or (isinstance(entry, float | np.floating) and bool(entry != entry))
