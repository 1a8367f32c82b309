"""Sweeps of the Bellman equations over every state."""

import numpy as np

from ..compile import compiled
from .model import Floats, Indices, Model, States, entries, helper


@helper
def expectation(
    offsets: Indices, next_state: States, probability: Floats, row: int, v: Floats
) -> float:
    """Σ p(s') v(s') over the entries of one row."""
    total = 0.0
    for entry in entries(offsets, row):
        total += probability[entry] * v[next_state[entry]]
    return total


@compiled
def action_values(model: Model, v: Floats, q: Floats) -> None:
    """q = r + γ P v, for each row of `v`."""
    _, offsets, next_state, probability, reward, _, gamma = model
    for row in range(len(v)):
        values = v[row]
        for pair in range(len(reward)):
            future = expectation(offsets, next_state, probability, pair, values)
            q[row, pair] = reward[pair] + gamma * future


@compiled
def improve(
    model: Model, v: Floats, out: Floats, policy: Indices, epsilon: float, backwards: bool
) -> tuple[float, float, int]:
    """out = (1 - ε) max q + ε mean q. Pass `v` as `out` for a Gauss-Seidel sweep.

    A state leaves its pair in `policy` only for a strictly better one. Gives the least and the
    greatest change of value, and the number of states that switched.
    """
    first_pair, offsets, next_state, probability, reward, _, gamma = model
    low, high, switches = np.inf, -np.inf, 0
    for i in range(len(v)):
        state = len(v) - 1 - i if backwards else i
        current = choice = policy[state]
        best, held, total = -np.inf, 0.0, 0.0
        for pair in range(first_pair[state], first_pair[state + 1]):
            q = reward[pair] + gamma * expectation(offsets, next_state, probability, pair, v)
            held = q if pair == current else held
            choice = pair if q > best else choice
            best = max(best, q)
            total += q
        switches += best > held
        policy[state] = choice if best > held else current
        if epsilon > 0:
            best += epsilon * (total / (first_pair[state + 1] - first_pair[state]) - best)
        low, high = min(low, best - v[state]), max(high, best - v[state])
        out[state] = best
    return low, high, switches


@compiled
def follow_for(
    model: Model, policy: Indices, v: Floats, spare: Floats, n_sweeps: int, enough: float
) -> None:
    """Repeat v = r + γ P v under `policy` until the changes lie within `enough` of each other.

    Pass `v` as `spare` for Gauss-Seidel sweeps in alternate directions.
    """
    _, offsets, next_state, probability, reward, _, gamma = model
    for sweep in range(n_sweeps):
        source, target = (spare, v) if sweep % 2 else (v, spare)
        low, high = np.inf, -np.inf
        for i in range(len(v)):
            state = len(v) - 1 - i if sweep % 2 else i
            pair = policy[state]
            future = expectation(offsets, next_state, probability, pair, source)
            value = reward[pair] + gamma * future
            low, high = min(low, value - source[state]), max(high, value - source[state])
            target[state] = value
        if sweep % 2 and high - low <= enough:
            break
