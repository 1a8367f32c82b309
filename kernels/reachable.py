"""Breadth-first search over the outcomes of an MDP."""

import numpy as np
from numpy.typing import NDArray

from .compile import compiled


@compiled
def mark_reachable(
    offsets: NDArray[np.int64],
    next_state: NDArray[np.int32],
    terminated: NDArray[np.bool_],
    allowed: NDArray[np.bool_],
    seen: NDArray[np.bool_],
    queue: NDArray[np.int32],
    n_starts: int,
) -> bool:
    """Extend `seen` from the starts at the head of `queue`; say whether an episode can end."""
    n_actions = len(allowed) // len(seen)
    can_end = False
    head, tail = 0, n_starts
    while head < tail:
        first_pair = queue[head] * n_actions
        head += 1
        for pair in range(first_pair, first_pair + n_actions):
            if not allowed[pair]:
                continue
            for outcome in range(offsets[pair], offsets[pair + 1]):
                state = next_state[outcome]
                if terminated[outcome]:
                    can_end = True
                elif not seen[state]:
                    seen[state] = True
                    queue[tail] = state
                    tail += 1
    return can_end
