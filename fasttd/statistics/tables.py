"""DataFrames with a row for each setting."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from .runs import Labels, Runs


def index_of(axes: Mapping[str, Labels]) -> Labels:
    """Give every combination of `axes`, in the order of an array over them."""
    indexes = list(axes.values()) or [pd.RangeIndex(1)]
    return indexes[0] if len(indexes) == 1 else pd.MultiIndex.from_product(indexes)


def settings(runs: Runs) -> pd.DataFrame:
    """List the settings: indexed by the axes, and with the columns of any trials."""
    sizes = dict(zip(runs.axes, runs.shape, strict=True))
    columns = {
        name: runs.data[name].variable.set_dims(sizes).to_numpy().ravel()  # type: ignore[no-untyped-call]
        for name in runs.columns
    }
    return pd.DataFrame(columns, index_of(runs.axes))


def table(runs: Runs, rows: pd.DataFrame, columns: Mapping[str, Any]) -> pd.DataFrame:
    """Add `columns` to `rows`, under the name of what was scored."""
    if clashing := [name for name in rows.columns if name in columns]:
        rows = rows.rename(columns={name: f"{name}_setting" for name in clashing})
    return rows.assign(**columns).rename_axis(columns=runs.kind.label)


def sample_size(runs: Runs) -> dict[str, int]:
    return {"runs": runs.runs_per_setting} | ({} if runs.pool is None else {"pooled": runs.units})
