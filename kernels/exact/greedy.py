"""The greedy policies of many tables.

A policy is a row of bits, one for each pair, which are set where it may take the pair. States that
it never reaches have none set, so two policies that behave alike have the same row.
"""

import numpy as np
from numpy.typing import NDArray

from ..compile import compiled
from .model import Floats, Indices, Model, entries, helper, signed, unsigned

Bits = NDArray[np.uint64]


@compiled
def distinct_greedy(
    model: Model, place: Indices, q: Floats, roots: Indices, policies: Bits, which: Indices
) -> int:
    """Write each distinct greedy policy of the tables `q` into `policies`, and count them.

    `policies` must come as 0. `place` is each pair's place in a table, and `which` gets each
    table's row. A policy takes all of the actions that tie for best, and NaN loses to any number.
    """
    first_pair, offsets, next_state = model.first_pair, model.offsets, model.next_state
    queue = np.empty(len(first_pair), np.uint32)
    seen_by = np.empty(len(first_pair), np.int64)
    buckets = np.empty(4 * len(q) + 1, np.int64)
    for state in range(len(seen_by)):
        seen_by[state] = -1
    for bucket in range(len(buckets)):
        buckets[bucket] = -1
    count = 0
    for table in range(len(q)):
        head, size, fingerprint = 0, len(roots), 0
        for i in range(size):
            queue[i], seen_by[roots[i]] = roots[i], table
        while head < size:
            first, last, best = _best_span(q, table, place, entries(first_pair, queue[head]))
            head += 1
            for pair in range(first, last + unsigned(1)):
                if first == last or best != best or q[table, unsigned(place[pair])] == best:
                    policies[count, pair >> unsigned(6)] |= _bit(pair)
                    fingerprint = (fingerprint ^ signed(pair)) * 0x2545F4914F6CDD1D + 1
                    for entry in entries(offsets, signed(pair)):
                        # Writing first and counting after spares a branch that is hard to predict.
                        queue[unsigned(size)] = successor = next_state[entry]
                        size += seen_by[successor] != table
                        seen_by[successor] = table

        bucket = (fingerprint >> 16) % len(buckets)
        while buckets[bucket] >= 0 and not _same(policies, buckets[bucket], count):
            bucket = (bucket + 1) % len(buckets)
        if buckets[bucket] < 0:
            buckets[bucket] = count
            count += 1
        else:
            for word in range(policies.shape[1]):
                policies[count, word] = 0
        which[table] = buckets[bucket]
    return count


@compiled
def equal_shares(first_pair: Indices, policies: Bits, weights: Floats) -> None:
    """Give each policy's probability of each pair."""
    for row in range(len(policies)):
        for state in range(len(first_pair) - 1):
            ties = 0.0
            for pair in entries(first_pair, state):
                weights[row, pair] = policies[row, pair >> unsigned(6)] & _bit(pair) != 0
                ties += weights[row, pair]
            if ties > 1:
                for pair in entries(first_pair, state):
                    weights[row, pair] /= ties


@helper
def _best_span(q: Floats, table: int, place: Indices, pairs: range) -> tuple[int, int, float]:
    """The first and the last of the best pairs, and their value, which is NaN if all are."""
    first, last, best, any_number = pairs.start, pairs.stop - unsigned(1), -np.inf, False
    for pair in pairs:
        value = q[table, unsigned(place[pair])]
        first = pair if value > best else first
        last = pair if value >= best else last
        best = value if value > best else best
        any_number |= value == value
    if best == -np.inf:
        return pairs.start, pairs.stop - unsigned(1), best if any_number else np.nan
    return first, last, best


@helper
def _bit(pair: int) -> int:
    return unsigned(1) << (pair & unsigned(63))


@helper
def _same(policies: Bits, one: int, other: int) -> bool:
    same = True
    for word in range(policies.shape[1]):
        same &= policies[one, word] == policies[other, word]
    return same
