"""Finite horizons: v_0 = 0, and v_k = max_a (r + γ P v_{k-1}) with k steps left.

The steps are taken one by one, so the values are exact to rounding. They stop early once the steps
that remain could not move a value by the tolerance.
"""

import math
from collections.abc import Callable

import numpy as np

from ..kernels.exact.bellman import improve
from ..kernels.exact.horizon import MOST_DENSE_STATES, sum_blocks
from ..kernels.exact.model import EPSILON, Flags, Floats, Indices, Model
from .chain import Chain
from .model import advantages, make_model, n_states, paying

# Every so many steps the values so far move into the rewards, so that rounding cannot pile up.
_STEPS_PER_BASE = 256
# From here on, it pays to ask whether the values without a limit will do.
_LONG_HORIZON = 10_000


def backward_induction(
    model: Model,
    horizon: int,
    tolerance: float = 0.0,
    epsilon: float = 0.0,
    on_change: Callable[[int, Indices], object] = lambda steps_left, policy: None,
    poll: Callable[[], None] = lambda: None,
) -> tuple[Floats, Floats]:
    """Give the optimal values with `horizon` - 1 and with `horizon` steps left.

    `on_change` is shown the best pairs at each number of steps left where they change. Stops early
    once the steps that remain cannot move a value by `tolerance`, or by more than rounding.
    `poll` is called at every step, and may raise to give up.
    """
    policy, shaped = model.first_pair[:-1].copy(), model
    base, before, v = np.zeros((3, n_states(model)))
    ceiling = np.empty(len(model.reward))
    repeats = np.inf if model.gamma == 1 else 1 / (1 - model.gamma)
    for steps_left in range(1, horizon + 1):
        poll()
        before, v = v, before
        low, high, switches = improve(
            shaped, before, v, policy, ceiling, 0.0, False, epsilon, False
        )
        if switches or steps_left == 1:
            on_change(steps_left, policy)
        if steps_left == horizon:
            break
        change = max(-low, high)
        if change * min(horizon - steps_left + 1, repeats) <= tolerance / 2:
            break
        if steps_left % _STEPS_PER_BASE == 0:
            total = base + v
            # Beside a huge value, a small one may still be moving by more than the tolerance.
            floor = min(EPSILON * np.abs(total).max(), tolerance or np.inf)
            rounding = np.maximum(EPSILON * np.abs(total), floor)
            if (np.abs(v - before) * _STEPS_PER_BASE <= rounding).all():
                break
            v -= total - base
            base = total
            shaped = paying(model, advantages(model, base)[0])
    return base + before, base + v


def values_within(
    chain: Chain,
    horizon: int,
    poll: Callable[[], None] = lambda: None,
    skipped: Flags | bool = False,
) -> Floats:
    """The values of a chain over `horizon` steps, but for the `skipped` blocks.

    `poll` may raise to give up.
    """
    model, first_state = chain.model, chain.first_state
    v, known = np.zeros(n_states(model)), np.zeros(len(first_state) - 1, bool)
    if horizon >= _LONG_HORIZON and chain.largest_block <= MOST_DENSE_STATES:
        v, known = chain.values(), _over_within(chain, horizon)
    known |= skipped
    done, scratch = 0, np.empty((4, len(v)))
    while horizon and done < len(first_state) - 1:
        poll()
        done, large = sum_blocks(model, first_state, known, horizon, done, scratch, v)
        if large:
            start, stop = first_state[done : done + 2]
            v[start:stop] = backward_induction(_block(model, start, stop), horizon, poll=poll)[1]
            done += 1
    return v


def _over_within(chain: Chain, horizon: int) -> Flags:
    """Whether each block stops paying so long before `horizon` that the limit changes no digit.

    If no state goes on for more than N steps on average, the chance of k e N steps is below e^-k.
    """
    at_rest = chain.trapped & (chain.model.reward == 0) & (chain.model.gamma == 1)
    longest = np.maximum.reduceat(chain.values(1.0 - at_rest), chain.first_state[:-1])
    return np.less_equal(longest, horizon / (40 * math.e))


def _block(chain: Model, start: int, stop: int) -> Model:
    offsets = chain.offsets[start : stop + 1]
    moves = slice(offsets[0], offsets[-1])
    return make_model(
        np.arange(stop - start + 1),
        offsets - offsets[0],
        chain.next_state[moves] - start,
        chain.probability[moves],
        chain.reward[start:stop],
        chain.ending[start:stop],
        chain.gamma,
    )
