"""Let `sel` take a label as the user knows it, though a result holds it rounded or as text."""

from types import FunctionType
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from . import checks
from .matching import find, flat


def selectable(result: xr.Dataset) -> xr.Dataset:
    """Round along each axis of floats, and take schedules, tuples and the like as they are."""
    indexes = {
        name: SelectionIndex(index, dtype=float if index.dtype == float else object)
        for name, index in result.indexes.items()
        if _changes_labels(name, index)
    }
    return result.assign_coords(indexes) if indexes else result


def as_text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.12g}"
    return value.__name__ if isinstance(value, type | FunctionType) else str(value)


class SelectionIndex(pd.Index):
    """A pandas index, which xarray wraps as it does any other.

    An xarray index class would do the same, but results would then neither align with nor be
    identical to the ones that `xarray.open_dataset` gives back.
    """

    def __new__(cls, data: Any, name: Any = None, **options: Any) -> Any:
        index = pd.Index(data, name=name, **options)
        if index.dtype not in (float, object) or index.nlevels > 1:
            return index
        # pandas makes each slice of a subclass this way; its constructor gives only its own types.
        return cls._simple_new(index.to_numpy(), index.name)  # type: ignore[attr-defined]

    def get_loc(self, key: Any) -> Any:
        return super().get_loc(self._label(key))

    def get_indexer(self, target: Any, *more: Any, **options: Any) -> Any:
        return super().get_indexer(pd.Index([*map(self._label, target)]), *more, **options)

    def slice_locs(self, start: Any = None, end: Any = None, step: Any = None) -> Any:
        start, end = (None if each is None else self._label(each) for each in (start, end))
        return super().slice_locs(start, end, step)

    def _label(self, key: object) -> Any:
        if self.dtype != object:
            return checks.rounded(float(key)) if isinstance(key, float | np.floating) else key
        if not pd.api.types.is_hashable(key) or isinstance(key, slice):
            return key  # pandas asks, and takes its own error to mean that this is no label.
        if isinstance(key, tuple) and str(key) not in self:
            # Equal tuples can be spelled apart, as (1, True) and (np.int64(1), 1) are.
            place = find(self.to_numpy(), flat([key])).item()
            return key if place < 0 else self[place]
        return as_text(key)


def _changes_labels(name: object, index: "pd.Index[Any]") -> bool:
    if name in ("state", "action"):
        return index.dtype.kind == "O" and any("(" in label for label in index.tolist())
    return index.dtype.kind in "fO"
