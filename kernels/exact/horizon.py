"""The values of a chain over H steps: v = Σ_{k<H} (γ P)^k r."""

from typing import Any

import numpy as np

from ..compile import compiled
from .bellman import expectation
from .linear import SWEEP_COST, add_scaled
from .model import EPSILON, WORK, Flags, Floats, Indices, Model, entries, helper

MOST_DENSE_STATES = 600


@compiled
def sum_blocks(
    chain: Model,
    first_state: Indices,
    known: Flags,
    horizon: int,
    first: int,
    scratch: Floats,
    v: Floats,
) -> tuple[int, bool]:
    """Fill `v` from block `first` on; give where it stopped, and whether that one is too large.

    Blocks that are `known` are left as they are. `scratch` is four rows as long as `v`.
    """
    work = 0.0
    for block in range(first, len(first_state) - 1):
        if work > WORK:
            return block, False
        if known[block]:
            continue
        start, stop = first_state[block], first_state[block + 1]
        size = stop - start
        sweep = chain.offsets[stop] - chain.offsets[start] + size
        by_doubling = doubling_cost(size, horizon)
        # Most chains that are nearly deterministic settle within a few passes of their length.
        budget = horizon if horizon * float(sweep) <= by_doubling else 4 * size
        budget = min(budget, WORK // sweep)
        steps = _add_terms(chain, start, stop, horizon, budget, scratch, v)
        work += abs(steps) * sweep
        if steps < 0:
            if size > MOST_DENSE_STATES or horizon * float(sweep) <= by_doubling:
                return block, True
            _double(chain, start, size, horizon, np.empty(2 * size * (size + 2)), v)
            work += by_doubling
    return len(first_state) - 1, False


@helper
def doubling_cost(size: Any, horizon: int) -> Any:
    """What `_double` costs on a block of `size` states, in moves of a sweep."""
    doublings = 1
    while horizon >> doublings:
        doublings += 1
    return doublings * (size + 20.0) * size * size / SWEEP_COST


@helper
def _add_terms(
    chain: Model, start: int, stop: int, horizon: int, budget: int, scratch: Floats, v: Floats
) -> int:
    """Add the terms one by one, and give how many it took, negated if `budget` was too few.

    Terms that vanish end the sum. Terms that repeat, found by Brent's method, are multiplied out.
    """
    reward, gamma = chain.reward, chain.gamma
    marked, before = scratch[2], scratch[3]
    for state in range(start, stop):
        scratch[0, state] = marked[state] = reward[state]
        v[state] = before[state] = 0.0
    steps, mark, left = 0, 0, horizon
    while left > 0:
        term, following = scratch[steps % 2], scratch[1 - steps % 2]
        largest, scale, repeats = 0.0, 0.0, True
        for state in range(start, stop):
            v[state] += term[state]
            following[state] = gamma * expectation(chain, state, term)
            largest, scale = max(largest, abs(following[state])), max(scale, abs(v[state]))
            repeats &= following[state] == marked[state]
        steps, left = steps + 1, left - 1
        if largest * min(left, 1 / (1 - gamma)) <= EPSILON * scale:
            break
        if repeats:
            periods, left = left // (steps - mark), left % (steps - mark)
            for state in range(start, stop):
                v[state] += periods * (v[state] - before[state])
        elif steps >= budget:
            return -steps
        if repeats or steps >= 2 * mark:
            mark = steps
            for state in range(start, stop):
                marked[state], before[state] = following[state], v[state]
    return steps


@helper
def _double(chain: Model, start: int, size: int, horizon: int, dense: Floats, v: Floats) -> None:
    """Square the dense matrix of k steps, each row followed by its reward and its lost mass."""
    width = size + 2
    power, square = dense[: size * width], dense[size * width :]
    for i in range(size):
        row, v[start + i] = i * width, 0.0
        for j in range(size):
            power[row + j] = 0.0
        for entry in entries(chain.offsets, start + i):
            power[row + chain.next_state[entry] - start] += chain.gamma * chain.probability[entry]
        power[row + size] = chain.reward[start + i]
        power[row + size + 1] = 1 - chain.gamma + chain.gamma * chain.ending[start + i]
    while True:
        if horizon & 1:
            for i in range(size):
                total = power[i * width + size]
                for j in range(size):
                    total += power[i * width + j] * v[start + j]
                square[i] = total
            for i in range(size):
                v[start + i] = square[i]
        horizon >>= 1
        if horizon == 0:
            return
        for i in range(size):
            row = i * width
            for j in range(width):
                square[row + j] = power[row + j] if j >= size else 0.0
            for k in range(size):
                if power[row + k] > 1e-150:  # Less gives subnormal products, which are slow.
                    add_scaled(square, row, power[row + k], power, k * width, (k + 1) * width)
            # Rounding in a row's total would double with each squaring.
            total = square[row + size + 1]
            for j in range(size):
                total += square[row + j]
            for j in range(size):
                square[row + j] /= total
            square[row + size + 1] /= total
        power, square = square, power
