"""An index of settings that rounds or spells the labels asked of it, as the settings were."""

from typing import Any

import numpy as np
import pandas as pd

from .. import checks
from .axes import as_text


class RoundingIndex(pd.Index):
    """A pandas index, which xarray wraps as it does any other.

    An xarray index class would do the same, but results would then neither align with nor be
    identical to the ones that `xarray.open_dataset` gives back.
    """

    def __new__(cls, data: Any, name: Any = None, **options: Any) -> Any:
        index = pd.Index(data, name=name, **options)
        if index.dtype in (float, object):
            index.__class__ = cls
        return index

    def get_loc(self, key: Any) -> Any:
        return super().get_loc(self._label(key))

    def get_indexer(self, target: Any, *more: Any, **options: Any) -> Any:
        return super().get_indexer(pd.Index(target).map(self._label), *more, **options)

    def slice_locs(self, start: Any = None, end: Any = None, step: Any = None) -> Any:
        start, end = (None if each is None else self._label(each) for each in (start, end))
        return super().slice_locs(start, end, step)

    def _label(self, key: object) -> Any:
        if self.dtype == object:
            return as_text(key)
        return checks.rounded(float(key)) if isinstance(key, float | np.floating) else key
