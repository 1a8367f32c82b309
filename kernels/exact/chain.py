"""The Markov chains that policies make of a model."""

import numpy as np

from ..compile import compiled
from .model import Floats, Indices, Model, States, cancelled, entries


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
