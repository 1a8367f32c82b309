"""The values of many policies over H steps, with one policy in each lane of a vector.

The policies share one graph, which has an edge wherever some action leads from a state to another.
They differ in the weights of its edges.
"""

from typing import NamedTuple

from ..compile import compiled
from .model import Floats, Indices, Model, States, entries, helper
from .vectors import WIDTH, back_up

_STEPS_BETWEEN_CHECKS = 32


class Edges(NamedTuple):
    """State s has the edges `offsets[s]:offsets[s + 1]`. A model's move m is on `of_move[m]`."""

    offsets: Indices
    next_state: States
    of_move: Indices


@compiled
def sum_abreast(
    model: Model, edges: Edges, policies: Floats, horizon: int, weight: Floats, work: Floats
) -> int:
    """Value up to `WIDTH` rows of `policies`, and give the index in `work` of their values.

    `weight` is (edge, lane) and `work` is (3, state, lane). Both must come as 0.
    """
    reward, n_states = work[2], len(model.first_pair) - 1
    for lane in range(len(policies)):
        for state in range(n_states):
            for pair in entries(model.first_pair, state):
                share = policies[lane, pair]
                if share > 0:
                    reward[state, lane] += share * model.reward[pair]
                    for move in entries(model.offsets, pair):
                        chance = share * model.probability[move]
                        weight[edges.of_move[move], lane] += model.gamma * chance
    offsets, next_state, _ = edges
    for step in range(1, horizon + 1):
        v, out = work[1 - step % 2], work[step % 2]
        for state in range(n_states):
            back_up(out, state, reward, weight, v, next_state, offsets[state], offsets[state + 1])
        # Stopping only when no bit moves keeps each lane's result independent of the others.
        if step % _STEPS_BETWEEN_CHECKS == 0 and _equal(v, out):
            return step % 2
    return horizon % 2


@helper
def _equal(one: Floats, other: Floats) -> bool:
    for state in range(len(one)):
        for lane in range(WIDTH):
            if one[state, lane] != other[state, lane]:
                return False
    return True
