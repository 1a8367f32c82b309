"""The optimum over an unlimited horizon, with the care that γ = 1 needs.

Undiscounted, the optimality equations have many solutions if a policy can loop for nothing. A state
on such a loop gets an added choice, to stop for 0. The optimum is then the least solution, and the
value of the best policy that terminates; policy iteration that starts with one never leaves them.
"""

from functools import cache, partial

import numpy as np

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
    without_dense_rows,
)
from .paths import Paths

_UNDEFINED = "undefined: gains and losses that cancel can go on there for ever"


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
    gains = (model.reward > 0) & (model.ending == 0)
    if method != "auto" and gains.any():  # Other methods are slow to notice a value of +inf.
        _undiscounted(model, "auto", tolerance)
    idle, idle_group = paths.loops(model.reward == 0)

    stopping, origin = edited(model, everything, paths.states_with(idle))
    ways = Paths(stopping) if idle.any() else paths
    safe = np.zeros_like(everything)
    safe[origin[ways.sure_to_end(np.ones(len(origin), bool)) & (origin >= 0)]] = True
    doomed = ~paths.states_with(safe)
    if not safe.all():
        _refuse_hope(paths, doomed[paths.owner] & (model.ending == 0), gains)
        stopping, origin = edited(model, safe, paths.states_with(idle))
        ways = Paths(stopping)

    v, policy, error = _best_that_ends(ways, method, tolerance)
    if gains.any():
        # From a state worth less than 0, going round and round may do better than ending.
        losing = v < -max(tolerance.absolute, error)
        _refuse_cancelling(paths, safe & _ties(model, v), gains, losing)

    policy = origin[policy]
    if (stops := (policy < 0) & ~doomed).any():
        resting = np.isin(idle_group, idle_group[stops])
        policy = np.where(resting, best_pairs(model, idle.astype(float)), policy)
        ending = paths.sure_to_end(safe & (_ties(model, v) | paths.only(policy)))
        policy = np.where(paths.states_with(ending), paths.toward_end(ending), policy)
    return Solution(np.where(doomed, -np.inf, v), policy, error)


def _best_that_ends(paths: Paths, method: str, tolerance: Tolerance) -> Solution:
    """The best terminating policy of a model that has one. Raises if a loop gains on average."""
    v, policy, error = found = METHODS[method](paths.model, tolerance)
    if error < np.inf:
        return found
    start = Solution(v, _terminating(paths, v, policy, tolerance.absolute))
    direct = partial(paths.toward_end, np.ones(len(paths.owner), bool))
    return policy_iteration(paths.model, start, tolerance.absolute, direct)


def _refuse_hope(paths: Paths, trapped: Flags, gains: Flags) -> None:
    """Raise unless every loop of the `trapped` pairs loses, as it must for their value to be -inf.

    A loop that does not lose shows in the problem of keeping to them while it pays, then stopping.
    """
    if (gains & trapped).any():
        anywhere = np.ones(n_states(paths.model), bool)
        stopping, _ = edited(paths.model, trapped, anywhere)
        v = _best_that_ends(Paths(stopping), "auto", Tolerance(0.0)).v
        _refuse_cancelling(paths, trapped & _ties(paths.model, v), gains, anywhere)


def _refuse_cancelling(paths: Paths, ties: Flags, gains: Flags, tempted: Flags) -> None:
    """Raise for a `tempted` state on a loop whose gains and losses cancel.

    The pairs of such a loop all tie with the best, since going round it changes nothing.
    """
    if tempted.any() and (ties & gains).any():
        level, group = paths.loops(ties)
        if (undefined := tempted & np.isin(group, group[paths.owner[level & gains]])).any():
            raise UnboundedError(int(undefined.argmax()), _UNDEFINED)


def _terminating(paths: Paths, v: Floats, policy: Indices, tolerance: float) -> Indices:
    """Redirect the states from which `policy` cannot end, by nearly best actions if they serve."""
    allowed = paths.only(policy)
    if not (stuck := paths.hopeless(allowed)).any():
        return policy
    allowed |= stuck[paths.owner] & (advantages(paths.model, v)[0] >= -tolerance)
    allowed |= paths.hopeless(allowed)[paths.owner]
    return paths.toward_end(allowed)


def _ties(model: Model, v: Floats) -> Flags:
    """The pairs that are as good as the best, to within rounding."""
    advantage, rounding = advantages(model, v)
    rounding += 8 * np.repeat(np.spacing(abs(v)), np.diff(model.first_pair))
    return advantage >= -rounding
