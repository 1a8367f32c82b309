"""Names of states and actions, and the coordinates that they become in results."""

from collections.abc import Iterable, Set
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .draft import Labels


def listed(name: str, labels: Iterable[object] | None, count: int | None = None) -> Labels:
    """Give the labels as a tuple, of length `count` if that is given."""
    if labels is None:
        return None
    if isinstance(labels, str | Set) or not isinstance(labels, Iterable):
        raise TypeError(f"{name} must be a list, in a fixed order, not {labels!r:.80}")
    if isinstance(labels, np.ndarray):
        labels = labels.tolist()
    result = tuple(tuple(label) if isinstance(label, list) else label for label in labels)
    if count is not None and len(result) != count:
        raise ValueError(f"{name} must hold {count} labels, not {len(result)}")
    return result


def coordinate(name: str, labels: Labels, count: int) -> NDArray[Any]:
    """Give distinct integers, floats or strings, since netCDF keeps no other kind of label."""
    if labels is None:
        return np.arange(count)
    values = _as_numbers(labels)
    if values is None:
        values = np.array([str(label) for label in labels])
    first: dict[object, int] = {}
    for index, value in enumerate(values.tolist()):
        if (earlier := first.setdefault(value, index)) != index:
            raise ValueError(
                f"{name} {earlier} and {index}, {labels[earlier]!r} and {labels[index]!r}, would "
                f"both be labelled {value!r} in results; labels must differ"
            )
    return values


def _as_numbers(labels: tuple[object, ...]) -> NDArray[Any] | None:
    kinds = set(map(type, labels))
    if bool in kinds or not all(issubclass(kind, Integral | float | np.floating) for kind in kinds):
        return None
    try:
        values = np.array(
            labels, np.int64 if all(issubclass(k, Integral) for k in kinds) else float
        )
    except OverflowError:
        return None
    return None if np.isnan(values).any() else values  # A NaN could never be selected.
