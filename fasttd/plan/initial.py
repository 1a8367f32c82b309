"""Tell a table of initial values from an axis of them."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .. import checks
from ..mdp.mdp import MDP
from ..policies import is_labelled
from ..tables import by_label


def read_initial_table(env: MDP, name: str, given: Any) -> NDArray[np.float64] | None:
    """Give `initial_q` or `initial_v` as a table in the order of `env`, if it is one."""
    by_state = name == "initial_v"
    dims = ("state",) if by_state else ("state", "action")
    used = np.asarray(env.legal.any(1)) if by_state else env.legal
    if not (_is_table(given) or (by_state and _lists_state_values(env, given))):
        return None
    if is_labelled(given) and (given := by_label(env, name, given)).dims != dims:
        raise ValueError(
            f"a table for {name} must have dimensions {dims}, not {given.dims}; "
            "give a list for an axis of values"
        )
    table = checks.numbers(name, given)
    if table.shape != used.shape:
        raise ValueError(f"a table for {name} must have shape {used.shape}, not {table.shape}")
    checks.refuse(~np.isfinite(table) & used, name, table, dims, "it must be finite")
    return np.where(used, table, 0).astype(float)


def _is_table(given: Any) -> bool:
    if isinstance(given, list | tuple):
        return any(isinstance(item, list | tuple) or np.ndim(item) for item in given)
    labels_states = isinstance(given, pd.Series) or "state" in getattr(given, "dims", ())
    return labels_states or getattr(given, "ndim", 0) > 1


def _lists_state_values(env: MDP, given: Any) -> bool:
    """Whether a flat list can only be a table. One that could as well be an axis is refused."""
    is_flat = isinstance(given, Sequence) or getattr(given, "ndim", 0) == 1
    if not is_flat or len(given) != env.n_states or "initial_v" in getattr(given, "dims", ()):
        return False
    if not all(isinstance(value, Real) for value in np.asarray(given).tolist()):
        return False
    if len(np.unique(given)) == len(given):  # An axis repeats no value.
        raise ValueError(
            f"initial_v has {len(given)} numbers and env has {len(given)} states, so it could be "
            'a table or an axis; give xarray.DataArray(values, dims="state") for a value in each '
            'state, or xarray.DataArray(values, dims="initial_v") to sweep them'
        )
    return True
