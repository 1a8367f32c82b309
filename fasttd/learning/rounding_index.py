"""An index of settings that rounds the labels asked of it, as the settings were rounded."""

from typing import Any

import numpy as np
import pandas as pd

from .. import checks


class RoundingIndex(pd.Index):
    """A pandas index, which xarray wraps as it does any other.

    An xarray index class would do the same, but results would then neither align with nor be
    identical to the ones that `xarray.open_dataset` gives back.
    """

    def __new__(cls, data: Any, name: Any = None, **options: Any) -> Any:
        index = pd.Index(data, name=name, **options)
        if index.dtype == float:
            index.__class__ = cls
        return index

    def get_loc(self, key: Any) -> Any:
        return super().get_loc(_rounded(key))

    def get_indexer(self, target: Any, *more: Any, **options: Any) -> Any:
        return super().get_indexer(pd.Index(target).map(_rounded), *more, **options)

    def slice_locs(self, start: Any = None, end: Any = None, step: Any = None) -> Any:
        return super().slice_locs(_rounded(start), _rounded(end), step)


def _rounded(label: object) -> Any:
    return checks.rounded(float(label)) if isinstance(label, float | np.floating) else label
