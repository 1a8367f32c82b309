"""The sparse model that every exact kernel reads, and the sums over one of its rows."""

from typing import NamedTuple, cast

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from ..compile import Function, compiled

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
States = NDArray[np.uint32]  # Unsigned, so that indexing with one needs no test of its sign.
Flags = NDArray[np.bool_]

EPSILON = float(np.finfo(float).eps)
# The multiply-adds after which a kernel returns, so that Ctrl-C gets its turn.
WORK = 200_000_000


class Model(NamedTuple):
    """State s owns the pairs `first_pair[s]:first_pair[s + 1]`, and always at least one.

    Pair p pays `reward[p]` on average, ends the episode with probability `ending[p]`, and otherwise
    moves by the entries `offsets[p]:offsets[p + 1]`. A model with one pair a state is a chain.
    Every array is read-only, so that each kernel compiles once.
    """

    first_pair: Indices
    offsets: Indices
    next_state: States
    probability: Floats
    reward: Floats
    ending: Floats
    gamma: float
    dense: Floats  # The same moves as (pair, next state) if most exist, or else no rows.


def helper(function: Function) -> Function:
    """Let kernels call `function`, which must not allocate: it counts no references."""
    return cast(
        Function, register_jitable(error_model="numpy", forceinline=True, _nrt=False)(function)
    )


@helper
def unsigned(index: int) -> int:
    """Spare an index the test for a negative, which is much of the cost of a short row."""
    return np.uint64(index)  # type: ignore[return-value]


@helper
def signed(index: int) -> int:
    """Give an int64: to Numba, a mix of signs is a float, and a constant is a type of its own."""
    return np.int64(index)  # type: ignore[return-value]


@helper
def entries(offsets: Indices, row: int) -> range:
    return range(unsigned(offsets[unsigned(row)]), unsigned(offsets[unsigned(row + 1)]))


@helper
def cancelled(total: float, magnitude: float) -> float:
    """Zero for a sum that is only rounding: at γ = 1 it would grow into an infinite value."""
    return 0.0 if abs(total) <= 4 * EPSILON * magnitude else total


@compiled
def average_outcomes(
    offsets: Indices,
    probability: Floats,
    reward: Floats,
    terminated: Flags,
    mean_reward: Floats,
    ending: Floats,
    continuing: Indices,
) -> None:
    """Find each pair's mean reward, chance of ending, and offsets among the outcomes that go on."""
    continuing[0] = count = 0
    for pair in range(len(mean_reward)):
        total = magnitude = ends = 0.0
        for entry in entries(offsets, pair):
            total += probability[entry] * reward[entry]
            magnitude += probability[entry] * abs(reward[entry])
            if terminated[entry]:
                ends += probability[entry]
            else:
                count += 1
        continuing[pair + 1] = count
        mean_reward[pair] = cancelled(total, magnitude)
        ending[pair] = ends if count > continuing[pair] else 1.0


@compiled
def advantages(model: Model, v: Floats, advantage: Floats, magnitude: Floats) -> None:
    """Find r + γ P v - v for every pair, and the size of the terms in that sum.

    It is summed from differences of v, so that its rounding follows the rewards and not the far
    larger values. As rewards, the advantages make a problem whose values are the errors of v.
    """
    first_pair, offsets, next_state, probability, reward, ending, gamma, _ = model
    for state in range(len(v)):
        for pair in range(first_pair[state], first_pair[state + 1]):
            change = size = 0.0
            for entry in entries(offsets, pair):
                term = probability[entry] * (v[next_state[entry]] - v[state])
                change += term
                size += abs(term)
            lost = (1 - gamma + gamma * ending[pair]) * v[state]
            advantage[pair] = reward[pair] - lost + gamma * change
            magnitude[pair] = abs(reward[pair]) + abs(lost) + gamma * size
