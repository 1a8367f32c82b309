"""Sweeps of the Bellman equations over every state.

Extremes are written as `a if a > b else b`, which is one instruction where `max` takes several.
"""

from typing import NamedTuple

import numpy as np

from ..compile import compiled
from .model import Floats, Indices, Model, States, entries, helper, unsigned
from .vectors import dot

LANES = 4


class Packed(NamedTuple):
    """A policy's rows, four at a time and padded to one length, so that their sums overlap.

    Of G groups, group g has the states g, g + G, g + 2 G and g + 3 G, the last state standing in
    for any beyond it. The moves of each lane's `pair` are on the lines `offsets[g]:offsets[g + 1]`.
    """

    offsets: Indices
    next_state: States
    weight: Floats
    reward: Floats
    pair: Indices


@helper
def expectation(model: Model, pair: int, v: Floats) -> float:
    """Σ p(s') v(s') over the moves of one pair."""
    if len(model.dense):
        return dot(model.dense[pair], v)
    offsets, next_state, probability = model.offsets, model.next_state, model.probability
    entry, stop = unsigned(offsets[unsigned(pair)]), unsigned(offsets[unsigned(pair + 1)])
    total, one = 0.0, unsigned(1)
    while entry + one < stop:  # Two at a time: unrolling any further costs more on short rows.
        second = entry + one
        total += (
            probability[entry] * v[next_state[entry]] + probability[second] * v[next_state[second]]
        )
        entry = second + one
    if entry < stop:
        total += probability[entry] * v[next_state[entry]]
    return total


@compiled
def action_values(model: Model, v: Floats, q: Floats) -> None:
    """q = r + γ P v, for each row of `v`."""
    for row in range(len(v)):
        values = v[row]
        for pair in range(len(model.reward)):
            q[row, pair] = model.reward[pair] + model.gamma * expectation(model, pair, values)


@compiled
def improve(
    model: Model,
    v: Floats,
    out: Floats,
    policy: Indices,
    ceiling: Floats,
    rise: float,
    skipping: bool,
    epsilon: float,
    backwards: bool,
) -> tuple[float, float, int]:
    """out = (1 - ε) max q + ε mean q. Pass `v` as `out` for a Gauss-Seidel sweep.

    A state leaves its pair in `policy` only for a strictly better one. With `skipping`, no q
    may exceed its `ceiling` + `rise`, and pairs that this rules out are skipped (Hastings 1976).
    Gives the least and the greatest change of value, and the number of states that switched.
    """
    first_pair, reward, gamma = model.first_pair, model.reward, model.gamma
    low, high, switches = np.inf, -np.inf, 0
    for i in range(len(v)):
        state = unsigned(len(v) - 1 - i if backwards else i)
        current = choice = unsigned(policy[state])
        best = total = reward[current] + gamma * expectation(model, current, v)
        ceiling[current] = best - rise
        for pair in entries(first_pair, state):
            if pair == current or (skipping and ceiling[pair] + rise <= best):
                continue
            q = reward[pair] + gamma * expectation(model, pair, v)
            ceiling[pair] = q - rise
            choice = pair if q > best else choice
            best = q if q > best else best
            total += q
        switches += choice != current
        policy[state] = choice
        if epsilon > 0:
            best += epsilon * (total / (first_pair[state + 1] - first_pair[state]) - best)
        low, high = _widened(low, high, best - v[state])
        out[state] = best
    return low, high, switches


@compiled
def follow_packed(
    model: Model,
    policy: Indices,
    packed: Packed,
    v: Floats,
    spare: Floats,
    n_sweeps: int,
    enough: float,
) -> None:
    """Repeat v = r + γ P v under `policy` until the changes lie within `enough` of each other.

    `n_sweeps` is even. Pass `v` as `spare` for Gauss-Seidel sweeps in alternate directions.
    """
    _repack(model, policy, packed)
    for sweep in range(n_sweeps):
        backwards = sweep % 2 == 1
        source, target = (spare, v) if backwards else (v, spare)
        if _sweep_packed(packed, source, target, backwards) <= enough and backwards:
            break


@compiled
def follow_dense(
    model: Model, policy: Indices, v: Floats, level: bool, n_sweeps: int, enough: float
) -> None:
    """Do as `follow_packed` on dense rows, where a step of extrapolation costs next to nothing.

    After each two sweeps, v moves on along the second change by the multiple that would have left
    the least change (Anderson 1965), constants aside if the rows are `level`, with one total.
    """
    n = len(v)
    middle, first, second = np.empty(n), np.empty(n), np.empty(n)
    for _ in range(n_sweeps // 2):
        for source, target, change in ((v, middle, first), (middle, v, second)):
            low, high = np.inf, -np.inf
            for state in range(n):
                future = dot(model.dense[policy[state]], source)
                target[state] = model.reward[policy[state]] + model.gamma * future
                change[state] = target[state] - source[state]
                low, high = _widened(low, high, change[state])
            for state in range(n if level else 0):
                change[state] -= (low + high) / 2
        if (high - low if level else max(high, -low)) <= enough:
            break
        for state in range(n):
            first[state] -= second[state]
        multiple = dot(first, second) / dot(first, first)
        if 0 < multiple < 1 / (1 - model.gamma):
            for state in range(n):
                v[state] += multiple * second[state]


@helper
def _repack(model: Model, policy: Indices, packed: Packed) -> None:
    offsets, next_state, weight, reward, held = packed
    for group in range(len(held)):
        for lane in range(LANES):
            pair = policy[min(group + lane * len(held), len(policy) - 1)]
            if pair == held[group, lane]:
                continue
            held[group, lane], reward[group, lane] = pair, model.reward[pair]
            line = offsets[group]
            for entry in entries(model.offsets, pair):
                next_state[line, lane] = model.next_state[entry]
                weight[line, lane] = model.gamma * model.probability[entry]
                line += 1
            for padding in range(line, offsets[group + 1]):
                next_state[padding, lane], weight[padding, lane] = 0, 0.0


@helper
def _sweep_packed(packed: Packed, v: Floats, out: Floats, backwards: bool) -> float:
    offsets, next_state, weight, reward, _ = packed
    n_groups, low, high = len(reward), np.inf, -np.inf
    for i in range(n_groups):
        group = n_groups - 1 - i if backwards else i
        a, b, c, d = reward[group, 0], reward[group, 1], reward[group, 2], reward[group, 3]
        for line in entries(offsets, group):
            a += weight[line, 0] * v[next_state[line, 0]]
            b += weight[line, 1] * v[next_state[line, 1]]
            c += weight[line, 2] * v[next_state[line, 2]]
            d += weight[line, 3] * v[next_state[line, 3]]
        for lane, value in enumerate((a, b, c, d)):
            state = unsigned(min(group + lane * n_groups, len(v) - 1))
            low, high = _widened(low, high, value - v[state])
            out[state] = value
    return high - low


@helper
def _widened(low: float, high: float, value: float) -> tuple[float, float]:
    return value if value < low else low, value if value > high else high
