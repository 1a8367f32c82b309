"""The Markov chains that policies make of a model."""

import numpy as np

from ..compile import compiled
from .model import Floats, Indices, Model, States, cancelled, entries, signed


@compiled
def mix(
    model: Model,
    weights: Floats,
    roots: Indices,
    first_state: Indices,
    offsets: Indices,
    next_state: States,
    probability: Floats,
    reward: Floats,
    ending: Floats,
) -> None:
    """Write one chain with a block for each row of `weights`, a policy's probability of each pair.

    Block b is the states `first_state[b]:first_state[b + 1]`: the roots, then whatever they reach.
    Weights elsewhere are not read.
    """
    n_states = len(model.first_pair) - 1
    queue = np.empty(n_states, np.int64)
    position = np.empty(n_states, np.int64)  # In the chain; stale if before the present block.
    slot = np.empty(n_states, np.int64)  # The entry that leads there; stale if before this row.
    for state in range(n_states):
        position[state] = slot[state] = -1
    row = count = offsets[0] = first_state[0] = 0
    for block in range(len(weights)):
        base, size = row, len(roots)
        for i in range(size):
            queue[i], position[roots[i]] = roots[i], base + i
        while row < base + size:
            state = queue[row - base]
            total = magnitude = ends = 0.0
            for pair in range(model.first_pair[state], model.first_pair[state + 1]):
                weight = weights[block, pair]
                if weight == 0:
                    continue
                total += weight * model.reward[pair]
                magnitude += weight * abs(model.reward[pair])
                ends += weight * model.ending[pair]
                for entry in entries(model.offsets, pair):
                    successor, chance = model.next_state[entry], weight * model.probability[entry]
                    if position[successor] < base:
                        queue[size], position[successor] = successor, base + size
                        size += 1
                    if slot[successor] >= offsets[row]:
                        probability[slot[successor]] += chance
                    elif chance > 0:
                        slot[successor] = count
                        next_state[count], probability[count] = position[successor], chance
                        count += 1
            reward[row], ending[row] = cancelled(total, magnitude), ends
            row += 1
            offsets[row] = count
        first_state[block + 1] = row


@compiled
def add_detours(
    model: Model,
    obey: float,
    detour: float,
    offsets: Indices,
    next_state: States,
    probability: Floats,
) -> None:
    """Write each pair's moves times `obey`, and one more from its state s to n + s of `detour`."""
    n_states = len(model.first_pair) - 1
    count = offsets[0] = 0
    for state in range(n_states):
        for pair in range(model.first_pair[state], model.first_pair[state + 1]):
            for entry in entries(model.offsets, pair):
                chance = obey * model.probability[entry]
                next_state[count], probability[count] = model.next_state[entry], chance
                count += chance > 0
            next_state[count], probability[count] = n_states + state, detour
            count += detour > 0
            offsets[pair + 1] = count


@compiled
def distinct_greedy(
    model: Model, cell: Indices, q: Floats, roots: Indices, weights: Floats, which: Indices
) -> int:
    """Give the tables of `q` one row of `weights` for each distinct greedy policy, and count those.

    Only the states that a policy reaches from `roots` are written or compared. `cell` is each
    pair's place in a table, and `which` gets each table's row. Ties share equally, and NaN loses.
    """
    first_pair, offsets, next_state = model.first_pair, model.offsets, model.next_state
    queue = np.empty(len(first_pair), np.int64)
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
            pairs = entries(first_pair, queue[head])
            head += 1
            best, ties = -np.inf, 0
            for pair in pairs:
                best = q[table, cell[pair]] if q[table, cell[pair]] > best else best
            for pair in pairs:
                ties += q[table, cell[pair]] == best
            for pair in pairs:
                weights[count, pair] = 0
                if ties == 0 or q[table, cell[pair]] == best:
                    weights[count, pair] = 1 / (ties or len(pairs))
                    fingerprint = (fingerprint ^ signed(pair)) * 0x2545F4914F6CDD1D + 1
                    for entry in entries(offsets, signed(pair)):
                        if seen_by[next_state[entry]] != table:
                            queue[size], seen_by[next_state[entry]] = next_state[entry], table
                            size += 1

        bucket = (fingerprint >> 16) % len(buckets)
        while buckets[bucket] >= 0:
            # In the order of the search, a difference comes before any weight left unwritten.
            same, head = True, 0
            while same and head < size:
                for pair in entries(first_pair, queue[head]):
                    same &= weights[buckets[bucket], pair] == weights[count, pair]
                head += 1
            if same:
                break
            bucket = (bucket + 1) % len(buckets)
        if buckets[bucket] < 0:
            buckets[bucket] = count
            count += 1
        which[table] = buckets[bucket]
    return count
