"""The best long-run reward per step, with episodes starting again where they end.

The gain g and differential values v solve g = max_a P g and, among the actions that reach that
maximum, v = max_a (r - g + P v). Policy iteration for several recurrent classes (Puterman 1994,
sections 9.2 and 10.3) improves g first and then v. Last it breaks ties so that v is the greatest
that a policy of the best gain has, which makes it unique.

It stops when no action gains more than rounding. No policy's gain exceeds g by more than the
greatest r - g + P v - v, so that counts in the error, beside the error of the last evaluation.
The rest of this module finds a first policy that is nearly the best.
"""

import numpy as np

from ..kernels.exact.bellman import improve
from ..kernels.exact.model import Flags, Floats, Indices, Model
from .chain import Chain
from .exploring import exploring
from .long_run import LongRun, RoundTrips, expected, restarting
from .methods import policy_iteration
from .model import Solution, Tolerance, advantages, best_pairs, edited, n_states, owners, paying
from .paths import Paths
from .sweeps import improved

AVERAGE_METHODS = ("auto", "policy_iteration", "value_iteration")

_MOST_SWEEPS = 10_000
_DAMPING = 0.9  # Undamped sweeps never settle on a periodic chain.
_NEARLY_UNDISCOUNTED = 1 - 1e-9
# Values and gains that differ by less than these shares of their size are equal.
_VALUE_NOISE, _GAIN_NOISE = 1e-14, 1e-13


def best_average(
    model: Model, start: Floats, epsilon: float, method: str, tolerance: Tolerance
) -> tuple[LongRun, Indices, Flags]:
    """Give the optimum, its policy, and the pairs that keep the best gain. The model's γ is 1."""
    n = n_states(model)
    whole, restart = restarting(exploring(model, epsilon) if epsilon else model, start)
    duration = (np.arange(n_states(whole)) < n).astype(float)
    v, policy, settled = np.zeros(len(duration)), best_pairs(whole, whole.reward), False
    if method != "policy_iteration":
        v[:n], policy[:n], settled = _relative_sweeps(model, start, epsilon, method != "auto")
        v[n:] = (expected(whole, v) + whole.reward)[policy[n:]]
        if not settled:
            v, policy = np.zeros_like(v), _farsighted(whole, policy, tolerance)
    (gain, v, error), policy, keeps = _iterated(
        whole, duration, restart, policy, v, tolerance.absolute
    )
    return LongRun(gain[:n], v[:n], error), policy[:n], keeps[: len(model.reward)]


def _iterated(
    model: Model, duration: Floats, restart: Flags, policy: Indices, v: Floats, tolerance: float
) -> tuple[LongRun, Indices, Flags]:
    owner, seen = owners(model.first_pair), set()

    def switched(score: Floats, noise: Floats | float, allowed: Flags) -> Indices:
        better = np.where(allowed, score - noise - score[policy][owner], -np.inf)
        return improved(model, policy, better, look_ahead=True)

    while True:
        seen.add(hash(policy.tobytes()))
        trips = RoundTrips(Chain.of_pairs(model, policy), duration, restart)
        gain, v, error = trips.solve(model.reward[policy], tolerance / 4, v)
        scale = float(np.abs(model.reward[policy[trips.recurrent]]).max())
        rise = _gain_advantages(model, gain, scale)
        keeps = rise >= np.minimum(rise[policy], 0)[owner]
        advantage, noise = _with_noise(model, v, scale)
        wanted = switched(rise, 0.0, np.ones_like(keeps))
        if (wanted == policy).all():
            wanted = switched(advantage, noise, keeps)
        ties = keeps & (advantage + noise >= advantage[policy][owner])
        if (wanted == policy).all() and ties.sum() > len(policy):
            # Among tied actions, the best are those that keep v high for the shortest time.
            delay = trips.solve(-v * duration, tolerance).v
            free = paying(model, np.zeros_like(rise))
            score, rounding = _with_noise(free, delay, scale)
            wanted = switched(score, 1e4 * rounding + tolerance, ties)
        # Only rounding can lead back to an earlier policy.
        if hash(wanted.tobytes()) in seen or not np.isfinite(error):
            missed = (advantage - advantage[policy][owner]).max(where=keeps, initial=0)
            return LongRun(gain, v, max(error, missed, rise.max())), policy, keeps
        policy = wanted


def _gain_advantages(model: Model, gain: Floats, scale: float) -> Floats:
    """P g - g for every pair, or 0 if that is rounding. A tiny chance of another gain counts."""
    if np.ptp(gain) <= _GAIN_NOISE * scale:
        return np.zeros(len(model.reward))
    step = gain[model.next_state] - gain[owners(model.offsets[model.first_pair])]
    chance, mover = model.probability * (abs(step) > _GAIN_NOISE * scale), owners(model.offsets)
    rise = np.bincount(mover, chance * step, len(model.reward))
    return np.where(abs(rise) > _GAIN_NOISE * scale * np.bincount(mover, chance), rise, 0)


def _with_noise(model: Model, v: Floats, scale: float) -> tuple[Floats, Floats]:
    """r + P v - v for every pair, and how much of it may come from rounding in it or in v."""
    advantage, rounding = advantages(model, v)
    return advantage, rounding + _VALUE_NOISE * (
        np.repeat(abs(v), np.diff(model.first_pair)) + scale
    )


def _relative_sweeps(
    model: Model, start: Floats, epsilon: float, patient: bool
) -> tuple[Floats, Indices, bool]:
    """Relative value iteration. Gives values, their greedy policy, and whether they settled.

    The start's value is held at 0, so an end needs no move back to it. Unless `patient`, this gives
    up once ten sweeps fail to halve the spread of the changes, which bounds the error of the gain.
    """
    v, swept = np.zeros((2, n_states(model)))
    policy, ceiling, rise = model.first_pair[:-1].copy(), model.reward.copy(), 0.0
    earlier = np.inf
    for done in range(_MOST_SWEEPS):
        low, high, _ = improve(model, v, swept, policy, ceiling, rise, not epsilon, epsilon, False)
        if high - low <= 10 * _VALUE_NOISE * max(swept.max(), -swept.min()):
            return v, policy, True
        if done % 10 == 0:
            if not (patient or high - low < earlier / 2):
                break
            earlier = high - low
        swept -= v
        shift = float(np.einsum("i,i", start, swept))
        v += _DAMPING * (swept - shift)
        rise += _DAMPING * max(0.0, high - shift)
    return v, policy, False


def _farsighted(model: Model, swept: Indices, tolerance: Tolerance) -> Indices:
    """The best policy at a discount of nearly 1, where no poor policy's values can overflow."""
    model = model._replace(gamma=_NEARLY_UNDISCOUNTED)
    v = Chain.of_pairs(model, swept).values()
    # News of a distant prize would spread by a state for each improvement, so try heading for it.
    top = np.arange(len(v)) == v.argmax()
    stopping, origin = edited(model, ~top[owners(model.first_pair)], top)
    direct = origin[Paths(stopping).toward_end(np.ones(len(origin), bool))]
    direct = np.where(top, swept, direct)
    v_direct = Chain.of_pairs(model, direct).values()
    first = Solution(np.maximum(v, v_direct), np.where(v_direct > v, direct, swept))
    return policy_iteration(
        model, first, tolerance.absolute / (1 - model.gamma), look_ahead=True
    ).policy
