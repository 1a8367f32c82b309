"""Value iteration and modified policy iteration: repeat v = max_a (r + γ P v).

Let β be γ times the chance of going on. If a sweep changes every value by between L and U, then v*
and the value of the sweep's greedy policy both exceed its result by between L β / (1 - β) and
U β / (1 - β) (MacQueen 1966, Porteus 1971). Where β varies, or the sweep is in place, the same
holds for the greatest β once L and U are widened to include 0. Sweeps stop on that bound.

If β is 1, the factor β / (1 - β) gives way to a bound on the mean length of an episode. One follows
from the values themselves when every step that cannot end has a cost (Bertsekas).
"""

import numpy as np

from ..kernels.exact.bellman import LANES, Packed, follow_dense, follow_packed, improve
from ..kernels.exact.model import EPSILON, WORK, Floats, Indices, Model
from ..mdp.draft import offsets_of
from .model import Solution, Tolerance, best_pairs, n_states, paying

_MOST_SWEEPS = 10_000
_MOST_SWEEPS_AHEAD = 40
_LEAST_STATES_TO_LEAP = 10_000
_MOST_TURNS_BEFORE_LEAP = 20


def sweeps(
    model: Model, tolerance: Tolerance, policy_sweeps: int, patient: bool = True
) -> Solution:
    """Sweep the optimality equations, each time followed by `policy_sweeps` of the greedy policy.

    Gives no bound if it cannot reach `tolerance`: with steps that are free, under rounding, after
    too many sweeps or, unless `patient`, as soon as policy iteration looks quicker.
    """
    n, dense = n_states(model), len(model.dense) > 0
    level = model.ending.min() == model.ending.max()
    beta = float(model.gamma * (1 - model.ending.min()))
    # The bound's factor: how many more steps a change of value can be repeated for.
    repeats = beta / (1 - beta) if beta < 1 else np.inf
    cost, prize = (0.0, 0.0) if beta < 1 else _cost_and_prize(model)
    # Start below v*: one sweep in place can raise a whole path of states, but values that are too
    # high come down by only one step's cost at a time.
    v = np.full(n, min(model.reward.min(), 0.0) * (1 + repeats if beta < 1 else n))
    # Sweeps in place converge faster. But if β is the same everywhere, sweeps into a spare array
    # can stop once all changes are alike, which is far sooner on a chain that mixes well.
    spare = np.empty(n) if level else v
    policy = model.first_pair[:-1].copy()
    packed = _room_for_policy(model) if policy_sweeps and not dense else None
    pairs_of_sweeps = min(policy_sweeps // 2, 1 + WORK // (len(model.next_state) + 1))
    leaping = model.gamma == 1 and n >= _LEAST_STATES_TO_LEAP
    ceiling, rise, seen = model.reward.copy(), 0.0, np.zeros(n)
    previous, slow_rounds, switches = np.inf, 0, n
    for done in range(_MOST_SWEEPS // (1 + policy_sweeps)):
        in_place = spare is v
        # Skipping pairs that cannot be the best saves time only where their rows are long.
        if skipping := dense and not in_place:
            rise += beta * (v - seen).max()
            seen[:] = v
        low, high, switches = improve(
            model, v, spare, policy, ceiling, rise, skipping, 0.0, in_place and done % 2 == 1
        )
        v, spare = spare, v
        change = max(high, -low) if in_place else (high - low) / 2
        lowest, highest = float(v.min()), float(v.max())
        rounding = 4 * EPSILON * max(highest, -lowest)
        if cost > 0:
            repeats = max(1.0, (prize - lowest + tolerance.at(max(highest, -lowest))) / cost)
        shift = 0.0 if in_place else repeats * (low + high) / 2
        allowed = tolerance.at(max(highest + shift, -lowest - shift))
        if (error := (change + rounding) * repeats) <= allowed < np.inf:
            return Solution(v + shift, policy, error)
        if not change > max(rounding / 4, 0 if repeats < np.inf else allowed / 100):
            break
        if not policy_sweeps:
            continue

        # When progress is slow, change to sweeps in place, and after that give up.
        slow_rounds = slow_rounds + 1 if change > previous / 2 else 0
        if slow_rounds >= 3:
            crawling = change > 0.8 * previous and switches <= n // 1000
            if not patient and in_place and (crawling or slow_rounds > 100 + n**0.5):
                break
            spare = v
        previous = change
        # The fewer the states that still switch, the more the policy's values are worth knowing.
        enough = max(2 * change * min(0.1, switches / n), allowed / repeats)
        count = 2 * pairs_of_sweeps * (1 if switches else 3)
        if packed and leaping and spare is v and done:
            if not _follow_and_leap(model, policy, packed, v, enough):
                break
        elif packed:
            follow_packed(model, policy, packed, v, spare, count, enough)
        else:
            follow_dense(model, policy, v, spare is not v, count, enough)
    return Solution(v, policy)


@np.errstate(divide="ignore", invalid="ignore")  # Once nothing changes, the misfit is NaN.
def _follow_and_leap(
    model: Model, policy: Indices, packed: Packed, v: Floats, enough: float
) -> bool:
    """Sweep under `policy` in place, and give False if its values seem to grow without end.

    Where a chain mixes fast and ends slowly, each change is soon a fixed multiple of the one
    before. The rest of that geometric series is then added in one leap (Aitken's method).
    """

    def two_more_sweeps() -> Floats:
        before = v.copy()
        follow_packed(model, policy, packed, v, v, 2, 0.0)
        return v - before

    follow_packed(model, policy, packed, v, v, 4, enough)
    change, misfit = two_more_sweeps(), np.inf
    for _ in range(_MOST_TURNS_BEFORE_LEAP):
        last, last_misfit, change = change, misfit, two_more_sweeps()
        old, both, new = (
            np.einsum("i,i", *pair) for pair in [[last] * 2, [last, change], [change] * 2]
        )
        ratio, misfit = both / old, 1 - both**2 / (old * new)
        if not misfit < 0.7 * last_misfit:  # The chain mixes slowly.
            follow_packed(model, policy, packed, v, v, 10, enough)
            break
        if ratio > 1 - 1e-5 and misfit < 1e-4:
            return False
        # A leap magnifies whatever does not fit the series by 1 / (1 - ratio).
        if ratio < 1 and misfit < 1e-2 * (1 - ratio) ** 2:
            # Fall a little short, since values come down from above far more slowly than they rise.
            v += change * (0.99 * ratio / (1 - ratio))
            follow_packed(model, policy, packed, v, v, 4, 0.0)
            break
    return True


def improved(model: Model, policy: Indices, gain: Floats, look_ahead: bool) -> Indices:
    """Switch to the pairs that `gain` most over the policy's own, where any gains more than 0.

    Alone, that carries news of a gain back by one step. With `look_ahead`, sweeps in place carry it
    on, so that a state also switches to a pair that loses a little now and gains more later.
    """
    gain[policy] = 0
    if not (look_ahead and gain.max() > 0):
        best = best_pairs(model, gain)
        return np.where(gain[best] > 0, best, policy)
    policy, total, ceiling = policy.copy(), np.zeros(len(policy)), np.empty(len(gain))
    # With no discount at all, rounding could make a loop that gains nothing look better.
    model, switches = paying(model, gain)._replace(gamma=min(model.gamma, 1 - 1e-9)), 1
    for done in range(_MOST_SWEEPS_AHEAD):
        before, backwards = switches, done % 2 == 1
        switches = improve(model, total, total, policy, ceiling, 0.0, False, 0.0, backwards)[2]
        if not (switches or before):
            break
    return policy


def _cost_and_prize(model: Model) -> tuple[float, float]:
    """Give c and K with r ≤ K × ending - c, so that a policy lasts at most (K - v) / c steps."""
    ends = 1 - model.ending < 1
    cost = -model.reward[~ends].max()
    prize = ((model.reward[ends] + cost) / model.ending[ends]).max(initial=0)
    return float(cost), float(prize)


def _room_for_policy(model: Model) -> Packed:
    longest = np.maximum.reduceat(np.diff(model.offsets), model.first_pair[:-1])
    states = np.arange(len(longest) + -len(longest) % LANES)
    offsets = offsets_of(longest.take(states, mode="clip").reshape(LANES, -1).max(axis=0))
    lines, groups = (offsets[-1], LANES), (len(offsets) - 1, LANES)
    return Packed(
        offsets, np.empty(lines, np.uint32), np.empty(lines), np.empty(groups), np.full(groups, -1)
    )
