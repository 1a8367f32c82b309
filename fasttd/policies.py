"""Policies as tables of probabilities: made from action values, or checked against a problem."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeGuard, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import checks

if TYPE_CHECKING:
    from pandas import DataFrame
    from xarray import DataArray

    from .mdp.mdp import MDP
    from .tables import Labelled

Floats = NDArray[np.float64]

# Wide enough for a table that was once float32. Accepted rows are rescaled to total one.
_TOTAL_TOLERANCE = 1e-6


@overload
def epsilon_greedy(q: "DataArray", epsilon: "float | DataArray") -> "DataArray": ...
@overload
def epsilon_greedy(q: "DataFrame", epsilon: float) -> "DataFrame": ...
@overload
def epsilon_greedy(q: ArrayLike, epsilon: float) -> Floats: ...
def epsilon_greedy(q: Any, epsilon: Any) -> Any:
    """Give the ε-greedy policy of `q`, whose last dimension is the action.

    Each legal action has ε / |A(s)|, and the best ones share 1 - ε equally. NaN marks an illegal
    action. Labels are kept, and a DataArray may come with a DataArray of `epsilon`.

    >>> epsilon_greedy([0.2, 0.9, 0.4], 0.3).round(2)
    array([0.1, 0.8, 0.1])
    """
    return _apply(_epsilon_greedy, q, "epsilon", epsilon, high=1)


@overload
def boltzmann(q: "DataArray", temperature: "float | DataArray") -> "DataArray": ...
@overload
def boltzmann(q: "DataFrame", temperature: float) -> "DataFrame": ...
@overload
def boltzmann(q: ArrayLike, temperature: float) -> Floats: ...
def boltzmann(q: Any, temperature: Any) -> Any:
    """Give the policy π(a) ∝ exp(q(a) / temperature), along the last dimension of `q`.

    NaN marks an illegal action, and a temperature of 0 gives the greedy limit. Labels are kept, and
    a DataArray may come with a DataArray of `temperature`.

    >>> boltzmann([float("nan"), 1.0, 1.0], 0.5)
    array([0. , 0.5, 0.5])
    """
    return _apply(_boltzmann, q, "temperature", temperature, high=np.inf)


def as_probabilities(env: "MDP", policy: object, name: str = "policy") -> Floats:
    """Check a policy, or a batch of them, and give it as (..., state, action) probabilities.

    Rows total one, except that a state with no legal action has zeros whatever it held.
    """
    array, is_table = _as_array(env, policy, name)
    checks.fits_in_memory(
        name, 24 * array.size * (1 if is_table else env.n_actions), "pass fewer policies at a time"
    )
    return _from_table(env, array, name) if is_table else _from_actions(env, array, name)


def as_one_policy(env: "MDP", policy: object, name: str) -> Floats:
    """As `as_probabilities`, where a batch is a mistake."""
    if (table := as_probabilities(env, policy, name)).ndim != 2:
        raise ValueError(f"{name} must be one policy, not a batch of shape {table.shape[:-2]}")
    return table


def is_labelled(value: object) -> TypeGuard["Labelled"]:
    """Whether `value` is a DataFrame, a Series, or a DataArray that has names or labels."""
    if _is(value, "xarray", "DataArray"):
        return "state" in value.dims or bool(value.indexes)  # type: ignore[attr-defined]
    return _is(value, "pandas", "DataFrame") or _is(value, "pandas", "Series")


def shares(weights: NDArray[Any]) -> Floats:
    """Scale the last dimension to total one, leaving rows of zeros as they are."""
    total = np.einsum("...a->...", weights, dtype=float)[..., None]  # Quick on short rows.
    return np.ascontiguousarray(weights / np.where(total > 0, total, 1.0))


def _epsilon_greedy(q: Floats, epsilon: Floats) -> Floats:
    return epsilon * shares(~np.isnan(q)) + (1 - epsilon) * shares(q == _best(q))


def _boltzmann(q: Floats, temperature: Floats) -> Floats:
    best = _best(q)
    with np.errstate(all="ignore"):  # Only the best and the illegal, replaced below, give NaN.
        weights = np.exp((q - best) / np.abs(temperature))
    return shares(np.where(q == best, 1.0, np.nan_to_num(weights)))


def _best(q: Floats) -> Floats:
    best: Floats = np.fmax.reduce(q, axis=-1, keepdims=True)
    return best


def _apply(
    rule: Callable[[Floats, Floats], Floats], q: Any, name: str, setting: Any, high: float
) -> Any:
    def on_arrays(values: object, settings: object) -> Floats:
        table = checks.numbers("q", values).astype(float, copy=False)
        if table.ndim == 0 or table.shape[-1] == 0:
            raise ValueError(f"q must have actions along its last dimension, not {values!r:.80}")
        return rule(table, np.asarray(settings, float)[..., None])

    if _is(q, "xarray", "DataArray") and _is(setting, "xarray", "DataArray"):
        for value in setting.values.flat:
            checks.number(name, value, 0, high)
    else:
        setting = checks.number(name, setting, 0, high)
    if not _is(q, "xarray", "DataArray"):
        if not is_labelled(q):
            return on_arrays(q, setting)
        from .tables import along_actions

        return along_actions(lambda values: on_arrays(values, setting), q)

    from xarray import apply_ufunc

    action = ("action",) if "action" in q.dims else q.dims[-1:]
    policy = apply_ufunc(
        on_arrays,
        q,
        setting,
        input_core_dims=[action, ()],
        output_core_dims=[action],
        dask="parallelized",
        output_dtypes=[float],
    )
    return policy.rename("policy")


def _as_array(env: "MDP", policy: object, name: str) -> tuple[NDArray[Any], bool]:
    """Give a policy's numbers, and whether they are probabilities rather than actions."""
    if is_labelled(policy):
        from .tables import labelled_policy

        return labelled_policy(env, name, policy)
    array = checks.numbers(name, policy)
    fits_table = array.shape[-2:] == env.legal.shape
    fits_actions = array.shape[-1:] == (env.n_states,)
    if fits_table and not (fits_actions and array.dtype.kind in "iu"):
        return array, True
    if fits_actions and array.dtype.kind != "b":
        return array, False
    raise ValueError(
        f"{name} has shape {array.shape}; it must end in ({env.n_states},) for an integer action "
        f"in each state, or in {env.legal.shape} for probabilities"
    )


def _from_actions(env: "MDP", actions: NDArray[Any], name: str) -> Floats:
    chosen = (actions[..., None] == np.arange(env.n_actions)) & env.legal
    missing = (chosen @ np.ones(env.n_actions) == 0) & env.legal.any(1)
    rule = f"it must be an action from 0 to {env.n_actions - 1} that is legal there"
    checks.refuse(missing, name, actions, _dims(actions.ndim, "state"), rule)
    return np.ascontiguousarray(chosen, float)


def _from_table(env: "MDP", table: NDArray[Any], name: str) -> Floats:
    live = np.reshape(env.legal.any(1), (-1, 1))
    dims = _dims(table.ndim, "state", "action")
    if not env.legal.all():
        forbidden = (np.abs(table) > 0) & ~env.legal & live
        checks.refuse(forbidden, name, table, dims, "that action is illegal there")
        table = np.where(env.legal, table, 0)
    checks.refuse(~(table >= 0), name, table, dims, "a probability must be from 0 to 1")
    total = np.einsum("...a->...", table, dtype=float)
    uneven = (np.abs(total - 1) > _TOTAL_TOLERANCE) & live[:, 0]
    checks.refuse(uneven, f"the total of {name}", total, dims[:-1], "it must be 1")
    return shares(table)


def _is(value: object, module: str, kind: str) -> bool:
    """`isinstance` without a slow import: a module that is not yet loaded has no instances."""
    return isinstance(value, getattr(sys.modules.get(module), kind, ()))


def _dims(ndim: int, *last: str) -> list[str]:
    return ["batch index"] * (ndim - len(last)) + list(last)
