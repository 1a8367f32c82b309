"""The values of a chain, one strongly connected component at a time.

Neither solver here subtracts probabilities, so a chance of 1e-30 of leaving keeps all its digits.
"""

from typing import NamedTuple

import numpy as np

from ..compile import compiled
from .model import WORK, Flags, Floats, Indices, Model, States, entries, helper, signed, unsigned

# What one entry costs in a sweep, in units of one vectorised multiply-add of an elimination.
SWEEP_COST = 16
_FEWEST_SWEEPS = 25
_ROUNDING = 1e-14


class System(NamedTuple):
    """(leak_i + Σ_j w_ij) x_i = reward_i + Σ_j w_ij x_j, with sparse weights w and no w_ii."""

    offsets: Indices
    column: States
    weight: Floats
    reward: Floats
    leak: Floats


@compiled
def envelope(system: System, size: int, row_start: Indices) -> float:
    """Lay out the rows that elimination leaves above the diagonal, and give its multiply-adds."""
    last, cost = 0, 0.0
    row_start[0] = 0
    for i in range(size):
        first, last = i, max(last, i)
        for entry in entries(system.offsets, i):
            j = signed(system.column[entry])
            first, last = min(first, j), max(last, j)
        row_start[i + 1] = row_start[i] + last - i
        cost += row_start[i + 1] - row_start[first]
    return cost


@compiled
def eliminate(system: System, size: int, row_start: Indices, x: Floats) -> None:
    """Solve by Gaussian elimination in the envelope, with Grassmann, Taksar and Heyman's pivots."""
    upper, row, leak = np.empty(row_start[size]), np.empty(size), np.empty(size)
    for i in range(size):
        row[i] = 0
    for i in range(size):
        first, total, pivot = i, system.reward[i], system.leak[i]
        for entry in entries(system.offsets, i):
            row[system.column[entry]] += system.weight[entry]
            first = min(first, signed(system.column[entry]))
        for k in range(first, i):
            weight, row[k] = row[k], 0.0
            if weight > 0:
                total += weight * x[k]
                pivot += weight * leak[k]
                add_scaled(row, k + 1, weight, upper, row_start[k], row_start[k + 1])
        row[i], leak[i] = 0.0, pivot
        width = row_start[i + 1] - row_start[i]
        for j in range(width):
            pivot += row[i + 1 + j]
        for j in range(width):
            upper[row_start[i] + j], row[i + 1 + j] = row[i + 1 + j] / pivot, 0.0
        x[i], leak[i] = total / pivot, leak[i] / pivot
    for i in range(size - 1, -1, -1):
        total = x[i]
        for j in range(row_start[i + 1] - row_start[i]):
            total += upper[row_start[i] + j] * x[i + 1 + j]
        x[i] = total


@helper
def add_scaled(
    target: Floats, at: int, scale: float, source: Floats, start: int, stop: int
) -> None:
    """target[at:] += scale * source[start:stop], in a form that vectorises."""
    for j in range(unsigned(stop - start)):
        target[unsigned(at) + j] += scale * source[unsigned(start) + j]


@compiled
def relax(
    system: System, size: int, terms: Floats, first: int, stop: int, tolerance: float, x: Floats
) -> bool:
    """Run the Gauss-Seidel sweeps `first:stop`; fill `x` and give True once it is within tolerance.

    With M the matrix of a sweep, `terms` holds for each state the latest term d of x = Σ M^k d,
    the latest term e of 1 = Σ M^k e, the part y of that 1 still to come, and both sums so far. M is
    not negative, so L e ≤ d ≤ U e puts the rest of x between L y and U y, and so do any bounds
    L and U on x itself. These close as fast as the chain mixes, however slowly it ends.
    """
    offsets, column, weight, reward, leak = system
    if first == 0:
        for i in range(size):
            terms[i, 0] = terms[i, 1] = terms[i, 3] = terms[i, 4] = 0.0
            terms[i, 2] = 1.0
    for sweep in range(first, stop):
        low_step = low_sum = np.inf
        high_step = high_sum = -np.inf
        most_left = largest = 0.0
        for i in range(size):
            d, e = (reward[i], leak[i]) if sweep == 0 else (0.0, 0.0)
            y, pivot = 0.0, leak[i]
            for entry in entries(offsets, i):
                j, w = column[entry], weight[entry]
                d, e, y = d + w * terms[j, 0], e + w * terms[j, 1], y + w * terms[j, 2]
                pivot += w
            scale = 1 / pivot
            terms[i, 0], terms[i, 1], terms[i, 2] = d * scale, e * scale, y * scale
            terms[i, 3] += d * scale
            terms[i, 4] += e * scale
            if d != 0 or e != 0:
                low_step, high_step = min(low_step, d / e), max(high_step, d / e)
            if terms[i, 4] > 0:
                ratio = terms[i, 3] / terms[i, 4]
                low_sum, high_sum = min(low_sum, ratio), max(high_sum, ratio)
            else:
                low_sum, high_sum = -np.inf, np.inf
            most_left, largest = max(most_left, y * scale), max(largest, abs(terms[i, 3]))
        # An infinite ratio is a state with d but no e, where neither bound on d / e holds.
        low, high = low_sum, high_sum
        if 0 <= high_step - low_step < high_sum - low_sum:
            low, high = low_step, high_step
        middle = (low + high) / 2
        rounding = _ROUNDING * max(largest, most_left * abs(middle))
        if high - low < np.inf and most_left * (high - low) <= max(tolerance, rounding):
            for i in range(size):
                x[i] = terms[i, 3] + terms[i, 2] * middle
            return True
    return False


@helper
def _isolate(
    chain: Model, states: Indices, label: Indices, local: Indices, v: Floats, system: System
) -> None:
    """Write the equations of one component, given the values `v` of those that it leads to."""
    for i in range(len(states)):
        local[states[i]] = i
    count = system.offsets[0] = 0
    for i in range(len(states)):
        state = states[i]
        future, leaving = 0.0, chain.ending[state]
        for entry in entries(chain.offsets, state):
            successor, chance = chain.next_state[entry], chain.probability[entry]
            if label[successor] != label[state]:
                future += chance * v[successor]
                leaving += chance
            elif successor != state:
                system.column[count], system.weight[count] = local[successor], chain.gamma * chance
                count += 1
        system.offsets[i + 1] = count
        system.reward[i] = chain.reward[state] + chain.gamma * future
        system.leak[i] = 1 - chain.gamma + chain.gamma * leaving


@helper
def _shared_value(reward: Floats, size: int, closed: bool) -> tuple[bool, float]:
    """Whether signs alone settle a component, all of whose states then share a value, and which."""
    gains, losses, unbounded = False, False, 0.0
    for i in range(size):
        gains, losses = gains or reward[i] > 0, losses or reward[i] < 0
        if not abs(reward[i]) < np.inf:
            unbounded += reward[i]
    if unbounded != 0 or not (gains or losses):
        return True, unbounded
    return closed and gains != losses, np.inf if gains else -np.inf


@compiled
def solve_components(
    chain: Model,
    label: Indices,
    members: Indices,
    bounds: Indices,
    closed: Flags,
    system: System,
    local: Indices,
    first: int,
    may_iterate: bool,
    may_eliminate: bool,
    tolerance: float,
    v: Floats,
) -> tuple[int, bool]:
    """Fill `v` from component `first` on; give where it stopped, and whether that one is too hard.

    A hard component is left in `system`: it is large, or closed with both gains and losses.
    """
    capacity = len(system.leak)
    row_start, terms = np.empty(capacity + 1, np.int64), np.empty((capacity, 5))
    x = np.empty(capacity)
    work = 0.0
    for component in range(first, len(closed)):
        if work > WORK:
            return component, False
        states = members[bounds[component] : bounds[component + 1]]
        size, trapped = len(states), closed[component] and chain.gamma == 1
        _isolate(chain, states, label, local, v, system)
        settled, value = _shared_value(system.reward, size, trapped)
        if not settled and size == 1:
            settled, value = True, system.reward[0] / system.leak[0]
        if not settled:
            if trapped:
                return component, True
            # Sweep for as long as an elimination would take, so that at worst the time doubles.
            cost = envelope(system, size, row_start) if may_eliminate else np.inf
            sweeps = int(min(cost, WORK) / (SWEEP_COST * system.offsets[size]))
            work += min(cost, WORK)
            worth_trying = may_iterate and sweeps >= _FEWEST_SWEEPS
            if not (worth_trying and relax(system, size, terms, signed(0), sweeps, tolerance, x)):
                if cost > WORK:
                    return component, True
                eliminate(system, size, row_start, x)
        for i in range(size):
            v[states[i]] = value if settled else x[i]
    return len(closed), False
