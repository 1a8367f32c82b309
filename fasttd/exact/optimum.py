"""The optimum over an unlimited horizon, with the care that γ = 1 needs.

Undiscounted, the optimality equations have many solutions if a policy can loop for nothing. A state
on such a loop gets an added choice, to stop for 0. The optimum is then the least solution, and the
value of the best policy that terminates; policy iteration that starts with one never leaves them.
"""

from functools import cache, partial

import numpy as np

from ..kernels.exact.bellman import improve
from ..kernels.exact.model import Flags, Floats, Indices, Model
from ..mdp.magnitudes import huge_penalties
from .methods import METHODS, UnboundedError, policy_iteration
from .model import (
    Solution,
    Tolerance,
    action_values,
    advantages,
    best_pairs,
    edited,
    n_states,
    paying,
    without_dense_rows,
)
from .paths import Paths

_UNDEFINED = "undefined: gains and losses that cancel can go on there for ever"
_MOST_TRIAL_SWEEPS = 40


def optimum(model: Model, method: str, tolerance: Tolerance) -> Solution:
    """Solve as near to `tolerance` as float64 allows. Values may be -inf; +inf and NaN raise."""
    if (penalised := huge_penalties(model.reward)).any():
        return _around_penalties(model, penalised, method, tolerance)
    return _at_one_scale(model, method, tolerance)


def _around_penalties(
    model: Model, penalised: Flags, method: str, tolerance: Tolerance
) -> Solution:
    """Solve without the huge penalties wherever they can be avoided.

    Beside a reward of -1e30, ordinary ones would be lost in rounding.
    """
    paths, whole = Paths(model), cache(partial(_at_one_scale, model, method, tolerance))
    safe = paths.avoiding(penalised)
    reduced, origin = edited(model, safe, np.zeros(n_states(model), bool))
    v, policy, error = _at_one_scale(reduced, method, tolerance)
    policy, spared = origin[policy], paths.states_with(safe) & np.isfinite(v)
    if not spared.all():
        v, policy = np.where(spared, v, whole().v), np.where(spared, policy, whole().policy)
        error = max(error, whole().error)
    with np.errstate(over="ignore"):
        better = action_values(without_dense_rows(model), v) > v[paths.owner]
    worth_paying = (better & ~safe & spared[paths.owner]).any()
    return whole() if worth_paying else Solution(v, policy, error)


def _at_one_scale(model: Model, method: str, tolerance: Tolerance) -> Solution:
    if model.gamma == 1:
        return _undiscounted(model, method, tolerance)
    found = METHODS[method](model, tolerance)
    return found if found.error < np.inf else policy_iteration(model, found, tolerance.absolute)


def _undiscounted(model: Model, method: str, tolerance: Tolerance) -> Solution:
    paths, everything = Paths(model), np.ones(len(model.reward), bool)
    swinging = _swinging_states(paths)
    idle, idle_group = paths.loops(model.reward == 0)

    stopping, origin = edited(model, everything, paths.states_with(idle))
    ways = Paths(stopping) if idle.any() else paths
    safe = np.zeros_like(everything)
    safe[origin[ways.sure_to_end(np.ones(len(origin), bool)) & (origin >= 0)]] = True
    doomed = ~paths.states_with(safe)
    if not safe.all():
        stopping, origin = edited(model, safe, paths.states_with(idle))
        ways = Paths(stopping)

    v, policy, error = METHODS[method](stopping, tolerance)
    if error == np.inf:
        start = Solution(v, _terminating(ways, v, policy, tolerance.absolute))
        direct = partial(ways.toward_end, np.ones(len(origin), bool))
        v, policy, error = policy_iteration(stopping, start, tolerance.absolute, direct)
    # From a state worth less than 0, going round and round may do better than ending.
    if (undefined := swinging & (doomed | (v < -max(tolerance.absolute, error)))).any():
        raise UnboundedError(int(undefined.argmax()), _UNDEFINED)

    policy = origin[policy]
    if (stops := (policy < 0) & ~doomed).any():
        resting = np.isin(idle_group, idle_group[stops])
        policy = np.where(resting, best_pairs(model, idle.astype(float)), policy)
        ending = paths.sure_to_end(safe & (_ties(model, v) | paths.only(policy)))
        policy = np.where(paths.states_with(ending), paths.toward_end(ending), policy)
    return Solution(np.where(doomed, -np.inf, v), policy, error)


def _swinging_states(paths: Paths) -> Flags:
    """The states on loops whose gains and losses cancel. Raises if a loop gains on average.

    Both show in the problem of keeping to loops for as long as it pays, and then stopping.
    """
    model, n = paths.model, n_states(paths.model)
    gains = (model.reward > 0) & (model.ending == 0)
    if not gains.any() or _every_loop_loses(model):
        return np.zeros(n, bool)
    looping = paths.loops(np.ones_like(gains))[0]
    if not (gains & looping).any():
        return np.zeros(n, bool)
    stopping, _ = edited(model, looping, np.ones(n, bool))
    v = policy_iteration(stopping, Solution(np.zeros(n), stopping.first_pair[1:] - 1), 0.0).v
    level, group = paths.loops(looping & _ties(model, v))
    return np.isin(group, group[paths.owner[level & gains]])


def _every_loop_loses(model: Model) -> bool:
    """Whether a few sweeps prove it: whatever v is, no loop gains more a step than max(T v - v)."""
    endless = paying(without_dense_rows(model), np.where(model.ending == 0, model.reward, -np.inf))
    policy, ceiling = model.first_pair[:-1].copy(), np.empty(len(model.reward))
    v, swept = np.zeros((2, n_states(model)))
    beyond_rounding, previous = 1e-9 * np.abs(model.reward).max(), np.inf
    for _ in range(_MOST_TRIAL_SWEEPS):
        high = improve(endless, v, swept, policy, ceiling, 0.0, False, 0.0, False)[1]
        if high < -beyond_rounding or not high < 0.9 * previous:
            break
        v, previous = 0.25 * v + 0.75 * swept, high  # Undamped, a periodic loop never settles.
    return bool(high < -beyond_rounding)


def _terminating(paths: Paths, v: Floats, policy: Indices, tolerance: float) -> Indices:
    """Redirect the states from which `policy` cannot end, by nearly best actions if they serve."""
    allowed = paths.only(policy)
    if not (stuck := paths.distance(allowed) < 0).any():
        return policy
    allowed |= stuck[paths.owner] & (advantages(paths.model, v)[0] >= -tolerance)
    allowed |= (paths.distance(allowed) < 0)[paths.owner]
    return paths.toward_end(allowed)


def _ties(model: Model, v: Floats) -> Flags:
    """The pairs that are as good as the best, to within rounding."""
    advantage, rounding = advantages(model, v)
    rounding += 8 * np.repeat(np.spacing(abs(v)), np.diff(model.first_pair))
    return advantage >= -rounding
