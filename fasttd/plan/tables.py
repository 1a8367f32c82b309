"""Arguments that hold a number for each state, read against each environment of a call.

Each may also be a function that gives the numbers for an environment.
"""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .. import checks
from ..mdp.mdp import MDP
from ..policies import Floats, as_one_policy, is_labelled
from ..tables import by_label
from .environments import Environments

if TYPE_CHECKING:
    from ..features import Matrix


class GivenTable:
    """Numbers by state, by state and action or by feature, that stand where a setting would."""

    def __init__(self, entries: Mapping[MDP, Floats]) -> None:
        self._entries = entries

    def entries_for(self, env: MDP) -> Floats:
        return self._entries[env]

    def __repr__(self) -> str:
        return f"table #{self._digest}"

    @cached_property
    def _digest(self) -> str:
        return _digest(self._entries.values())


class GivenFeatures:
    """A checked (state, feature) matrix for each environment."""

    def __init__(self, envs: Environments, name: str, given: object) -> None:
        from ..features import checked_features

        self._matrices = _for_each(envs, given, lambda env, each: checked_features(each, env, name))

    def matrix_for(self, env: MDP) -> "Matrix":
        return self._matrices[env]

    def __repr__(self) -> str:
        return f"features #{self._digest}"

    @cached_property
    def _digest(self) -> str:
        return _digest(
            np.asarray(part, float)
            for matrix in self._matrices.values()
            for part in (matrix.shape, matrix.indptr, matrix.indices, matrix.data)
        )


def read_policy(envs: Environments, name: str, policy: object) -> GivenTable:
    return GivenTable(_for_each(envs, policy, partial(as_one_policy, name=name)))


def read_initial_table(envs: Environments, name: str, given: Any) -> GivenTable | None:
    """Give `initial_q` or `initial_v` as a table, unless it is one value or an axis of them."""
    by_state = name == "initial_v"
    if callable(given) or _is_table(given) or (by_state and _lists_state_values(envs[0], given)):
        return GivenTable(_for_each(envs, given, partial(_initial_values, name)))
    return None


def read_initial_weights(envs: Environments, name: str, given: Any) -> GivenTable | None:
    """A list of numbers is a vector. Only a DataArray along `name` makes an axis of numbers."""

    def read(env: MDP, each: object) -> Floats:
        weights = checks.numbers(name, each).astype(float)
        dims = ("feature", "action", *["position"] * weights.ndim)[: weights.ndim]
        checks.refuse(~np.isfinite(weights), name, weights, dims, "it must be finite")
        return weights

    is_list = isinstance(given, list | tuple) and all(
        isinstance(item, Real | list | tuple | np.ndarray) for item in given
    )
    is_array = getattr(given, "ndim", 0) > 0 and name not in getattr(given, "dims", ())
    return (
        GivenTable(_for_each(envs, given, read)) if callable(given) or is_list or is_array else None
    )


def _for_each[Made](
    envs: Environments, given: Any, read: Callable[[MDP, Any], Made]
) -> dict[MDP, Made]:
    return envs.each(lambda env: read(env, given(env) if callable(given) else given))


def _digest(arrays: Iterable[NDArray[Any]]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()[:12]


def _initial_values(name: str, env: MDP, given: Any) -> Floats:
    by_state = name == "initial_v"
    dims = ("state",) if by_state else ("state", "action")
    used = np.asarray(env.legal.any(1)) if by_state else env.legal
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
