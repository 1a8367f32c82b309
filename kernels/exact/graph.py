"""Which states can reach which."""

import numpy as np

from ..compile import compiled
from .model import Flags, Indices, Model, entries


@compiled
def mark_endless(
    chain: Model, label: Indices, members: Indices, closed: Flags, endless: Flags
) -> bool:
    """Mark each component that nothing leaves as `closed`, and each that reaches one as `endless`.

    `closed` must come as True and `endless` as False. Gives whether every move keeps to its
    component or leads to a lower label, as it must for the marks to be right.
    """
    offsets, next_state = chain.offsets, chain.next_state
    for state in members:
        component = label[state]
        if chain.ending[state] > 0:
            closed[component] = False
        for entry in entries(offsets, state):
            other = label[next_state[entry]]
            if other > component:
                return False
            if other != component:
                closed[component] = False
                endless[component] |= closed[other] | endless[other]
    for component in range(len(closed)):
        endless[component] |= closed[component]
    return True


@compiled
def spread_backwards(
    model: Model, owner: Indices, unhit: Flags, need: Indices, depth: Indices
) -> None:
    """Spread from the states whose `need` is 0 to each state once that many of its pairs are hit.

    A pair is hit when a state that it can lead to is reached. Only pairs that come as `unhit`
    count. `owner` is each pair's state, and `depth` gets the round that reached a state, or -1.
    """
    # Sort the pairs by where they lead: `incoming[offsets[s]:offsets[s + 1]]` lead to state s.
    offsets = np.empty(len(need) + 2, np.int64)
    for state in range(len(offsets)):
        offsets[state] = 0
    for pair in range(len(unhit)):
        if unhit[pair]:
            for entry in entries(model.offsets, pair):
                offsets[model.next_state[entry] + 2] += 1
    for state in range(2, len(offsets)):
        offsets[state] += offsets[state - 1]
    incoming = np.empty(offsets[-1], np.uint32)
    for pair in range(len(unhit)):
        if unhit[pair]:
            for entry in entries(model.offsets, pair):
                incoming[offsets[model.next_state[entry] + 1]] = pair
                offsets[model.next_state[entry] + 1] += 1

    queue = np.empty(len(need), np.int64)
    head = tail = 0
    for state in range(len(need)):
        depth[state] = -1
        if need[state] == 0:
            depth[state], queue[tail] = 0, state
            tail += 1
    while head < tail:
        reached = queue[head]
        head += 1
        for entry in entries(offsets, reached):
            pair = incoming[entry]
            if unhit[pair]:
                unhit[pair] = False
                state = owner[pair]
                need[state] -= 1
                if need[state] == 0:
                    depth[state], queue[tail] = depth[reached] + 1, state
                    tail += 1
