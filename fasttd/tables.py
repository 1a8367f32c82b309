"""Read a pandas or xarray table by its labels, in whatever order they come."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from . import checks
from .matching import find, flat, labels_in
from .mdp.mdp import MDP

Labelled = pd.DataFrame | pd.Series | xr.DataArray


def by_label(env: MDP, name: str, table: Labelled) -> xr.DataArray:
    """Give `table` as (..., state) or (..., state, action), in the order of `env`.

    It must have every action, and every state in which one is legal; other states hold NaN.

    >>> from fasttd.envs import slippery_corridor
    >>> table = pd.DataFrame({"right": [2, 1], "left": [4, 3]}, index=[1, 0])
    >>> by_label(slippery_corridor(2), "q", table).values.tolist()
    [[3.0, 1.0], [4.0, 2.0]]
    """
    mismatches = []
    for reading in _readings(name, table):
        try:
            return _in_order(env, name, reading)
        except ValueError as mismatch:
            mismatches.append(mismatch)
    raise mismatches[0]


def from_frame(frame: pd.DataFrame, across: str) -> xr.DataArray:
    """Give (state, `across`). The rows are the states, unless a name says otherwise."""
    frame = _indexed(frame)
    frame = frame.T if _lies_sideways(frame) else frame
    labels = [("state", flat(frame.index)), (across, flat(frame.columns))]
    return xr.DataArray(_values(frame), labels)


def labelled_features(table: pd.DataFrame | xr.DataArray) -> xr.DataArray:
    """Name the states: a DataFrame's index, or a DataArray's "state" or else first dimension."""
    if isinstance(table, pd.DataFrame):
        return from_frame(table, "feature")
    return table if "state" in table.dims else table.rename({table.dims[0]: "state"})


def labelled_policy(env: MDP, name: str, policy: Labelled) -> tuple[NDArray[Any], bool]:
    """Give a policy's numbers, and whether they are probabilities rather than actions."""
    table = by_label(env, name, policy)
    if "action" in table.dims:
        return np.ascontiguousarray(checks.numbers(name, table)), True
    # `idxmax("action")` gives labels under that name, and `argmax("action")` gives positions.
    if table.dtype.kind not in "iuf" or table.name == "action":
        return _action_numbers(env, name, table), False
    values, labels = table.to_numpy(), env.coords["action"]
    if isinstance(policy, pd.Series) and labels.dtype.kind != "U":
        used = np.unique(values[..., env.legal.any(1)])
        places = find(labels, used)
        if (places >= 0).all():
            if (places != used).any() and np.isin(used, np.arange(len(labels))).all():
                raise ValueError(
                    f"{name} may hold the labels of actions, which are {_some(labels)}, or their "
                    f"positions; give {name}.rename('action') for labels, and otherwise an array"
                )
            return _action_numbers(env, name, table), False
    return values, False


def along_actions(rule: Callable[[NDArray[Any]], NDArray[Any]], table: Any) -> Any:
    """Apply `rule` to the row of each state in a DataFrame or a Series, and keep the labels."""
    if isinstance(table, pd.DataFrame):
        if _lies_sideways(table := _indexed(table)):
            return along_actions(rule, table.T).T
        return pd.DataFrame(rule(_values(table)), table.index, table.columns)
    if table.index.nlevels == 1:
        return pd.Series(rule(_values(table.to_frame()).T)[0], table.index, name="policy")
    names = table.index.names
    level = names.index("action") if "action" in names else len(names) - 1
    rows, columns = table.index.droplevel(level).factorize()[0], table.index.codes[level]
    wide = np.full((rows.max() + 1, columns.max() + 1), np.nan)
    wide[rows, columns] = checks.numbers("q", _values(table.to_frame())[:, 0])
    return pd.Series(rule(wide)[rows, columns], table.index, name="policy")


def _indexed(frame: pd.DataFrame) -> pd.DataFrame:
    """Undo what `read_csv` and `pivot` add: a column of states, and a heading over all columns."""
    if frame.columns.names[1:] == ["action"] and len(frame.columns.unique(0)) == 1:
        frame = frame.droplevel(0, axis="columns")
    return frame.set_index("state") if "state" in frame.columns.tolist() else frame


def _lies_sideways(frame: pd.DataFrame) -> bool:
    return frame.index.name == "action" or frame.columns.name == "state"


def _values(frame: pd.DataFrame) -> NDArray[Any]:
    frame = frame.infer_objects()
    numeric = all(map(pd.api.types.is_numeric_dtype, frame.dtypes))
    return frame.to_numpy(float, na_value=np.nan) if numeric else frame.to_numpy()


def _action_numbers(env: MDP, name: str, actions: xr.DataArray) -> NDArray[np.int64]:
    """Number the labels in a (..., state) policy."""
    codes, labels = pd.factorize(actions.to_numpy().ravel())
    known = labels_in(env, "action", labels)
    numbers = np.append(find(known, labels), -1)[codes].reshape(actions.shape)
    if (unknown := (numbers < 0) & env.legal.any(1)).any():
        place = np.unravel_index(unknown.argmax(), unknown.shape)
        raise ValueError(
            f"{name} is {actions[place].item()!r} at state {env.coords['state'].item(place[-1])!r}"
            f"; the actions of env are {_some(env.coords['action'])}"
        )
    return numbers


def _readings(name: str, table: Labelled) -> Iterator[xr.DataArray]:
    """The ways to tell the states from the actions, likeliest first. Names leave just one."""
    if isinstance(table, xr.DataArray):
        if "state" in table.dims and not {"dim_0", "dim_1"} & {*table.indexes}:
            yield table
        elif table.ndim in (1, 2):
            yield from _readings(name, table.to_pandas())
        else:
            raise ValueError(f"{name} has dimensions {table.dims}; call that of its states 'state'")
    elif isinstance(table, pd.DataFrame):
        if table.columns.name == "state" and table.index.name not in (None, "action", "dim_0"):
            yield from_frame(table, str(table.index.name))
            return
        yield (upright := from_frame(table, "action"))
        if not {table.index.name, table.columns.name} & {"state", "action"}:
            yield upright.rename(state="action", action="state")
    elif not table.index.is_unique:
        raise ValueError(f"{name} has {table.index[table.index.duplicated()].tolist()[0]!r} twice")
    elif "action" in table.index.names[1:] and "state" not in table.index.names:
        yield from_frame(table.unstack("action"), "action")
    elif "state" in table.index.names and table.index.nlevels > 1:
        yield table.to_xarray()
    else:
        yield (
            from_frame(table.to_frame(0), "column").squeeze("column", drop=True).rename(table.name)
        )
        if table.index.nlevels > 1:  # Such as a dict with (state, action) keys gives.
            yield from_frame(table.unstack(), "action")


def _in_order(env: MDP, name: str, table: xr.DataArray) -> xr.DataArray:
    dims = [dim for dim in ("state", "action") if dim in table.dims]
    table = table.transpose(..., *dims)
    for dim in dims:
        own = env.coords[dim]
        if dim not in table.indexes:
            if table.sizes[dim] != len(own):
                raise ValueError(f"{name} has {table.sizes[dim]} {dim}s, and env has {len(own)}")
        elif not np.array_equal(labels := flat(table.indexes[dim]), own):
            rows = _rows(env, name, dim, labels)
            table = table.reset_index(dim, drop=True).isel({dim: rows}).assign_coords({dim: own})
            if (rows < 0).any():
                table = table.where(xr.Variable(dim, rows >= 0))
    return table


def _rows(env: MDP, name: str, dim: str, labels: NDArray[Any]) -> NDArray[np.int64]:
    """Where each state or action of `env` lies among `labels`."""
    own, places = env.coords[dim], find(labels_in(env, dim, labels), labels)
    if (places < 0).any():
        raise ValueError(
            f"{name} has the {dim} {_some(labels[places < 0][:1])}, which env lacks: its {dim}s "
            f"are {_some(own)}. Labels decide; to go by position, give a NumPy array"
        )
    counts = np.bincount(places, minlength=len(own))
    if (counts > 1).any():
        raise ValueError(f"{name} has the {dim} {_some(own[counts > 1][:1])} twice")
    if (missing := (counts == 0) & (env.legal.any(1) if dim == "state" else True)).any():
        raise ValueError(f"{name} lacks {missing.sum():,} of env's {dim}s: {_some(own[missing])}")
    rows = np.full(len(own), -1)
    rows[places] = np.arange(len(places))
    return rows


def _some(labels: NDArray[Any]) -> str:
    return ", ".join(map(repr, labels[:6].tolist())) + ", ..." * (len(labels) > 6)
