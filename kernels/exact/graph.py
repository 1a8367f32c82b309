"""Which states can reach which."""

import numpy as np

from ..compile import compiled
from .model import Flags, Indices, Model, States, entries


@compiled
def strong_components(
    offsets: Indices,
    next_state: States,
    label: Indices,
    members: Indices,
    bounds: Indices,
    scratch: Indices,
) -> int:
    """Label the strongly connected components by Tarjan's method, and count them.

    A component leads only to those of lower labels. `members[bounds[c]:bounds[c + 1]]` are the
    states of component c, in rising order. `label` comes as -1, and `scratch` as four rows of 0.
    """
    number, low, cursor, path = scratch[0], scratch[1], scratch[2], scratch[3]
    stack = members
    count = visits = height = 0
    bounds[0] = 0
    for root in range(len(label)):
        path[0], depth = root, -1 if number[root] else 0
        while depth >= 0:
            state = path[depth]
            if number[state] == 0:
                visits += 1
                number[state] = low[state] = visits
                cursor[state] = offsets[state]
                stack[height] = state
                height += 1
            if cursor[state] < offsets[state + 1]:
                successor = next_state[cursor[state]]
                if number[successor] == 0:
                    depth += 1
                    path[depth] = successor
                    continue  # This entry is read again on the way back.
                if label[successor] < 0:
                    low[state] = min(low[state], low[successor])
                cursor[state] += 1
                continue
            depth -= 1
            if low[state] == number[state]:
                while label[state] < 0:
                    height -= 1
                    label[stack[height]] = count
                count += 1
                bounds[count] = visits - height
    for component in range(count):
        cursor[component] = bounds[component]
    for state in range(len(label)):
        members[cursor[label[state]]] = state
        cursor[label[state]] += 1
    return count


@compiled
def mark_endless(
    chain: Model, label: Indices, members: Indices, closed: Flags, endless: Flags
) -> None:
    """Mark each component that nothing leaves as `closed`, and each that reaches one as `endless`.

    `closed` must come as True and `endless` as False.
    """
    offsets, next_state = chain.offsets, chain.next_state
    for state in members:
        component = label[state]
        if chain.ending[state] > 0:
            closed[component] = False
        for entry in entries(offsets, state):
            other = label[next_state[entry]]
            if other != component:
                closed[component] = False
                endless[component] |= closed[other] | endless[other]
    for component in range(len(closed)):
        endless[component] |= closed[component]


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
