"""Lay outcomes out for `sampling.py`, so that a draw reads one short run of 64-bit words.

A destination is the next state or, if the outcome is terminal, the number of states or more. An
outcome's floats are its reward and, in a noisy problem, the reward's standard deviation.

- A pair with a single outcome has one slot: the destination, then the floats.
- Otherwise a pair has a slot for each outcome, or more, and slot k covers the points [k, k + 1).
  It holds a border, two destinations in one word, then the floats two by two. Points below the
  border get the first of each two.
- Where rewards are round numbers, such a slot is packed into half the room: the border, then two
  half words, each the high bits of a reward with a destination in its low bits.

An illegal pair's slot is all zeros, which is harmless to the idle lanes that may read it.
"""

import numpy as np
from numpy.typing import NDArray

from ..compile import compiled


def single_slots(
    offsets: NDArray[np.int64], destinations: NDArray[np.int64], floats: NDArray[np.float64]
) -> NDArray[np.int64]:
    slots = aligned_zeros(len(offsets) - 1, 1 + floats.shape[1])
    slots[np.diff(offsets) > 0] = np.column_stack([destinations, floats.view(np.int64)])
    return slots


def alias_slots(
    offsets: NDArray[np.int64],
    spans: NDArray[np.int64],
    probability: NDArray[np.float64],
    destinations: NDArray[np.int64],
    floats: NDArray[np.float64],
) -> NDArray[np.int64]:
    """Pair p's outcomes are `offsets[p]:offsets[p + 1]`, and its slots likewise in `spans`."""
    slots = aligned_zeros(spans[-1], 2 + 2 * floats.shape[1])
    # Copies are writable and contiguous, so that one compiled signature serves every caller.
    _fill_by_vose(
        offsets.copy(),
        spans,
        probability.copy(),
        destinations,
        floats.copy(),
        slots,
        slots.view(np.float64),
    )
    return slots


def can_pack(rewards: NDArray[np.float64], n_states: int) -> bool:
    """Whether every reward fits in half a word, with low bits to spare for a destination."""
    return not (rewards.view(np.int64) & (2 ** min(32 + n_states.bit_length(), 63) - 1)).any()


def packed(slots: NDArray[np.int64]) -> NDArray[np.int64]:
    border, destinations, own, alias = slots.T
    result = aligned_zeros(len(slots), 2)
    result[:, 0], result[:, 1] = border, destinations | alias | (own >> 32 & (2**32 - 1))
    return result


def aligned_zeros(rows: int, columns: int) -> NDArray[np.int64]:
    """An array that starts on a cache line."""
    words = np.zeros(rows * columns + 7, np.int64)
    first = -words.ctypes.data % 64 // 8
    return words[first : first + rows * columns].reshape(rows, columns)


@compiled
def _fill_by_vose(
    offsets: NDArray[np.int64],
    spans: NDArray[np.int64],
    probability: NDArray[np.float64],
    destinations: NDArray[np.int64],
    floats: NDArray[np.float64],
    words: NDArray[np.int64],
    reals: NDArray[np.float64],
) -> None:
    """Top each light slot up from a heavy one, which may then turn light itself."""
    for pair in range(len(offsets) - 1):
        first, n_outcomes = offsets[pair], offsets[pair + 1] - offsets[pair]
        slot, n_slots = spans[pair], spans[pair + 1] - spans[pair]
        if n_outcomes == 0:
            continue
        # Until the last loop, column 0 holds each slot's own weight and column 1 its alias.
        for k in range(n_slots):
            reals[slot + k, 0] = probability[first + k] * n_slots if k < n_outcomes else 0.0
            words[slot + k, 1] = min(k, n_outcomes - 1)
        heavy = 0
        for k in range(n_slots):
            light = k
            while reals[slot + light, 0] < 1.0:
                while heavy < n_outcomes and reals[slot + heavy, 0] < 1.0:
                    heavy += 1
                if heavy == n_outcomes:
                    break  # What is left is rounding error.
                words[slot + light, 1] = heavy
                reals[slot + heavy, 0] -= 1.0 - reals[slot + light, 0]
                if heavy > k:
                    break  # The outer loop has yet to reach it.
                light = heavy
        for k in range(n_slots):
            own, alias = first + min(k, n_outcomes - 1), first + words[slot + k, 1]
            reals[slot + k, 0] += k
            words[slot + k, 1] = destinations[own] | destinations[alias] << 32
            for column in range(floats.shape[1]):
                reals[slot + k, 2 + 2 * column] = floats[own, column]
                reals[slot + k, 3 + 2 * column] = floats[alias, column]
