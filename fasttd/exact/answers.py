"""`solve` and `evaluate`: check the arguments, call the solvers, and label the result."""

from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from .. import checks
from ..kernels.exact.model import Floats, Indices, Model
from ..mdp.mdp import MDP, require_env
from ..policies import as_probabilities, is_labelled, shares
from ..selection_index import selectable
from ..tables import by_label
from .average import AVERAGE_METHODS, best_average
from .chain import Chain, batch_size
from .exploring import exploring
from .horizon import backward_induction, values_within
from .long_run import RoundTrips, expected, restarting
from .methods import METHODS, UnboundedError
from .model import Tolerance, action_values, by_scale, model_of, n_states, without_dense_rows
from .optimum import optimum

_TABLE = ("state", "action")


@np.errstate(over="ignore", invalid="ignore")  # An overflow is reported in words.
def solve(
    env: MDP,
    gamma: float | None = None,
    *,
    criterion: str = "discounted",
    epsilon: float = 0,
    horizon: int | None = None,
    method: str = "auto",
    tolerance: float | None = None,
) -> xr.Dataset:
    """Find the optimal `v`, `q`, `policy` and `start_value`, each value to within `tolerance`.

    That is 1e-8 by default, less if all rewards are small, and 12 digits of values too large for
    it. With `epsilon`, find the best ε-greedy policy. `method` is "auto", "policy_iteration",
    "value_iteration", "modified_policy_iteration" or "linear_program".

    At γ = 1 the policy terminates wherever an optimal one does. A state that may lose reward for
    ever is worth -inf. If a start is, or any value is +inf or undefined, a ValueError names it.

    There is no step limit unless `horizon` is given. The best action then depends on the steps
    left: `policy` is for the first step, and `plan` has the actions at each `steps_left` where
    they change.

    `criterion="average"` finds the best long-run reward per step, with episodes starting again
    where they end. `gain` is that from the start, and `v` and `q` are differential values.

    >>> import fasttd as td
    >>> float(solve(td.envs.cliff_walking()).start_value)
    -13.0
    """
    gamma, horizon, target = _checked(env, criterion, gamma, horizon, tolerance)
    epsilon = checks.number("epsilon", epsilon, 0, 1)
    if criterion == "average":
        return _solve_average(env, epsilon, method, target)
    method = checks.choice("method", method, METHODS)
    model, places = model_of(env, gamma)
    extras: dict[str, Any] = {}
    if horizon is None:
        v, pairs, error = _unlimited(env, model, epsilon, method, target)
    else:
        v, pairs, extras = _limited(env, model, places, epsilon, horizon, target.absolute)
        error = 0.0

    doomed = (v == -np.inf) & (horizon is None)
    q = action_values(without_dense_rows(model) if doomed.any() else model, v)
    v = np.maximum.reduceat(q, model.first_pair[:-1])
    if epsilon:
        mean = np.add.reduceat(q, model.first_pair[:-1]) / np.diff(model.first_pair)
        v = np.where(doomed, v, v + epsilon * (mean - v))
    _refuse_inexact(v[~doomed], error, target)
    policy = _policy(env, places[pairs], epsilon)
    return _labelled(env, v, _table(env, places, q), (), env.coords, policy=policy, **extras)


@np.errstate(over="ignore", invalid="ignore")
def evaluate(
    env: MDP,
    policy: ArrayLike,
    gamma: float | None = None,
    *,
    criterion: str = "discounted",
    horizon: int | None = None,
    method: str = "auto",
    tolerance: float | None = None,
) -> xr.Dataset:
    """Find the `v`, `q` and `start_value` of a policy, or of a batch along leading dimensions.

    A policy is (state,) actions or (state, action) probabilities. There is no step limit unless
    `horizon` is given. At γ = 1, a state whose value is infinite or undefined gets ±inf or NaN.
    "auto" and "linear_solve" are exact to rounding; "iteration" stops within `tolerance`.

    `criterion="average"` gives the `gain` and differential values, as it does for `solve`.

    >>> import fasttd as td
    >>> env = td.envs.cliff_walking()
    >>> round(float(evaluate(env, td.epsilon_greedy(solve(env).q, 0.1)).start_value), 4)
    -50.8
    """
    gamma, horizon, target = _checked(env, criterion, gamma, horizon, tolerance)
    method = checks.choice("method", method, ("auto", "linear_solve", "iteration"))
    table = as_probabilities(env, policy)
    model, places = model_of(env, gamma)
    batch, tables = table.shape[:-2], table.reshape(-1, env.legal.size)
    v, q = np.empty((len(tables), env.n_states)), np.empty((len(tables), *env.legal.shape))
    dead, size = ~env.legal.ravel()[places], batch_size(model)
    gain = np.empty_like(v) if criterion == "average" else None
    for first in range(0, len(tables), size):
        part = slice(first, first + size)
        weights = tables[part].take(places, axis=1) + dead
        if gain is not None:
            gain[part], v[part] = _average_of(env, model, weights, method, target)
            q[part] = _table(env, places, _differential_q(env, model, gain[part], v[part]))
            continue
        if horizon is None:
            allowed = target.absolute if method == "iteration" else 0.0
            values = Chain(model, weights).values(None, method, allowed)
        else:
            first_sum, *others = (
                values_within(Chain(scale, weights), horizon - 1) for scale in by_scale(model)
            )
            values = sum(others, first_sum)
        v[part] = values.reshape(-1, env.n_states)
        finite = np.isfinite(values).all()
        pair_values = action_values(model if finite else without_dense_rows(model), v[part])
        q[part] = _table(env, places, pair_values)
        if horizon is not None:
            v[part] = np.add.reduceat(weights * pair_values, model.first_pair[:-1], axis=1)
    if method == "iteration":
        _refuse_inexact(v[np.isfinite(v)], 0.0, target)
    v, q = v.reshape(*batch, env.n_states), q.reshape(table.shape)
    gain = None if gain is None else gain.reshape(v.shape)
    return _labelled(env, v, q, *_batch_labels(env, policy, len(batch)), gain)


def _checked(
    env: object, criterion: object, gamma: object, horizon: object, tolerance: object
) -> tuple[float, int | None, Tolerance]:
    env = require_env(env)
    if checks.choice("criterion", criterion, ("discounted", "average")) == "average":
        if horizon is not None or not (gamma is None or checks.number("gamma", gamma) == 1):
            given = "gamma" if horizon is None else "horizon"
            raise ValueError(f"criterion='average' counts all steps alike; leave out {given}")
        gamma = 1
    if tolerance is None:
        reward = model_of(env, 1.0)[0].reward
        unit = min(1.0, float(max(reward.max(), -reward.min())) or 1.0)
        limit = Tolerance(absolute=max(1e-8 * unit, 1e-300), relative=1e-12)
    else:
        limit = Tolerance(checks.number("tolerance", tolerance))
    if limit.absolute <= 0:
        raise ValueError(f"tolerance must be above 0, not {tolerance!r}")
    return (
        env.gamma if gamma is None else checks.number("gamma", gamma, 0, 1),
        None if horizon is None else checks.whole("horizon", horizon),
        limit,
    )


def _unlimited(
    env: MDP, model: Model, epsilon: float, method: str, tolerance: Tolerance
) -> tuple[Floats, Indices, float]:
    try:
        v, pairs, error = optimum(
            exploring(model, epsilon) if epsilon else model, method, tolerance
        )
        doomed = v[: env.n_states] == -np.inf
        if (refused := doomed & (env.start > 0)).any():
            reason = "-inf: from there, every policy may lose reward for ever"
            reason += "" if env.can_end else ", as this problem has no way to end"
            raise UnboundedError(int(refused.argmax()), reason)
    except UnboundedError as problem:
        advice = "; pass a gamma below 1, or a horizon" if model.gamma == 1 else ""
        raise ValueError(problem.describe(env) + advice) from None
    return v[: env.n_states], np.where(doomed, model.first_pair[:-1], pairs[: env.n_states]), error


def _limited(
    env: MDP, model: Model, places: Indices, epsilon: float, horizon: int, tolerance: float
) -> tuple[Floats, Indices, dict[str, Any]]:
    """Give the values after the first step, the pairs of that step, and the whole plan."""
    action = (places % env.n_actions).astype(np.min_scalar_type(-env.n_actions))
    plan, first = {}, np.empty(env.n_states, np.int64)

    def note(steps_left: int, pairs: Indices) -> None:
        plan[steps_left], first[:] = action[pairs], pairs

    v, _ = backward_induction(model, horizon, tolerance, epsilon, note)
    rows = ("steps_left", "state"), np.array(list(plan.values()))
    return v, first, {"plan": rows, "steps_left": list(plan)}


def _solve_average(env: MDP, epsilon: float, method: str, tolerance: Tolerance) -> xr.Dataset:
    method = checks.choice("method under criterion='average'", method, AVERAGE_METHODS)
    model, places = model_of(env, 1.0)
    (gain, v, error), pairs, keeps = best_average(model, env.start, epsilon, method, tolerance)
    _refuse_inexact(np.append(v, gain), error, tolerance)
    q = _table(env, places, np.where(keeps, _differential_q(env, model, gain, v), -np.inf))
    return _labelled(env, v, q, (), env.coords, gain, policy=_policy(env, places[pairs], epsilon))


def _average_of(
    env: MDP, model: Model, weights: Floats, method: str, tolerance: Tolerance
) -> tuple[Floats, Floats]:
    """The gains and differential values of each row of `weights`, a probability for each pair."""
    whole, restart = restarting(model, env.start)
    added = n_states(whole) - env.n_states
    chain = Chain(whole, np.pad(weights, ((0, 0), (0, added)), constant_values=1))
    duration = np.tile(np.arange(n_states(whole)) < env.n_states, len(weights)).astype(float)
    trips = RoundTrips(chain, duration, np.tile(restart, len(weights)), method)
    gain, v, error = trips.solve(chain.model.reward, tolerance.absolute)
    _refuse_inexact(np.append(v, gain), error, tolerance)
    gain, v = (each[duration > 0].reshape(len(weights), -1) for each in (gain, v))
    return gain, v


def _differential_q(env: MDP, model: Model, gain: Floats, v: Floats) -> Floats:
    """r + P (v - g) for every pair, where an end leads to the start."""
    ahead = v - gain
    return model.reward + expected(model, ahead) + model.ending * (ahead @ env.start)[..., None]


def _policy(env: MDP, places: Indices, epsilon: float) -> tuple[tuple[str, str], Floats]:
    """The ε-greedy probabilities whose greedy actions are at `places` of the flattened table."""
    policy = np.zeros(env.legal.shape)
    policy.ravel()[places] = env.legal.ravel()[places]
    return _TABLE, (1 - epsilon) * policy + epsilon * shares(env.legal) if epsilon else policy


def _refuse_inexact(v: Floats, error: float, tolerance: Tolerance) -> None:
    largest = np.abs(v).max(initial=0)
    if not np.isfinite(largest):
        raise ValueError("the values are too large for float64; scale the rewards down")
    if (error := max(np.spacing(largest), error)) > (allowed := tolerance.at(largest)):
        raise ValueError(
            f"tolerance={allowed:g} cannot be met: the values reach {largest:.3g}, and rounding "
            f"leaves them uncertain by {error:.2g}; pass a larger tolerance"
        )


def _table(env: MDP, places: Indices, q: Floats) -> Floats:
    """Lay the values of pairs out as (..., state, action), with NaN at illegal actions."""
    if not env.legal.all():
        pairs, q = q, np.full((*q.shape[:-1], env.legal.size), np.nan)
        q[..., places] = np.where(env.legal.ravel()[places], pairs, np.nan)
    return q.reshape(*q.shape[:-1], *env.legal.shape)


def _batch_labels(env: MDP, policy: object, n_dims: int) -> tuple[tuple[Any, ...], Any]:
    """The names of a batch's dimensions, and the coordinates of its result."""
    if not is_labelled(policy):
        dims = ["policy"] if n_dims == 1 else [f"policy_{i}" for i in range(n_dims)]
        return tuple(dims), env.coords
    policy = by_label(env, "policy", policy)
    batch = policy.dims[:n_dims]
    own = [name for name, values in policy.coords.items() if {*values.dims} - {*batch}]
    return batch, policy.drop_vars([*own, *_TABLE], errors="ignore").coords.assign(env.coords)


def _labelled(
    env: MDP,
    v: Floats,
    q: Floats,
    dims: tuple[Any, ...],
    coords: Any,
    gain: Floats | None = None,
    **more: Any,
) -> xr.Dataset:
    variables = {"v": ((*dims, "state"), v), "q": ((*dims, *_TABLE), q), **more}
    if gain is None:
        variables["start_value"] = dims, (v * env.start).sum(axis=-1, where=env.start > 0)
    else:
        variables["v"] = (*dims, "state"), np.where(env.legal.any(axis=1), v, 0)
        variables["gain"] = dims, gain @ env.start
        variables["state_gain"] = (*dims, "state"), gain
    return selectable(xr.Dataset(variables, coords, {"environment": env.digest}))
