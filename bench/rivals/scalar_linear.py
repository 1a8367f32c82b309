"""Linear values by hand in Numba, one run at a time. LLVM may reorder and vectorise their sums."""

import numpy as np
from numba import uint64

from .scalar_frame import episodes_of
from .scalar_numba import ZERO, inlined, row_tools


def active_features(features):
    """The (state, active) indices of a sparse matrix of ones, in the narrowest type."""
    indices = features.indices.reshape(features.shape[0], -1)
    return indices.astype(np.min_scalar_type(features.shape[1]))


def td_on_groups(env, features, alpha, **budget):
    """TD(0) for a problem with one action."""
    gamma, act = env.gamma, inlined(lambda w, groups, state, bits: ZERO)

    @inlined
    def learn(w, groups, state, action, reward, ahead, chosen, bits, kept):
        target = reward if ahead < 0 else reward + gamma * w[groups[uint64(ahead)]]
        w[groups[state]] += alpha * (target - w[groups[state]])
        return kept

    weights = np.zeros(features.shape[1])
    return episodes_of(env, weights, act, learn, features=active_features(features), **budget)


def sarsa_on_tiles(env, features, alpha, epsilon, **budget):
    """For three actions. A tile's weights lie together, after room for the last row of values."""
    (_, choose), gamma, tiles = (
        row_tools(env.n_actions, epsilon),
        env.gamma,
        active_features(features),
    )
    n_tilings, (first, second, third), four = (
        uint64(tiles.shape[1]),
        np.uint64([0, 1, 2]),
        uint64(4),
    )
    assert env.n_actions == 3

    @inlined
    def act(w, tiles, state, bits):
        a = b = c = 0.0
        for k in range(n_tilings):
            row = four + four * tiles[state * n_tilings + k]
            a, b, c = a + w[row + first], b + w[row + second], c + w[row + third]
        w[first], w[second], w[third] = a, b, c
        return choose(w, ZERO, bits)

    @inlined
    def learn(w, tiles, state, action, reward, ahead, chosen, bits, kept):
        error = reward if ahead < 0 else reward + gamma * w[chosen]
        for k in range(n_tilings):
            error -= w[four + four * tiles[state * n_tilings + k] + action]
        for k in range(n_tilings):
            w[four + four * tiles[state * n_tilings + k] + action] += alpha * error
        return kept

    weights = np.zeros(4 + 4 * features.shape[1])
    return episodes_of(env, weights, act, learn, chooses_first=True, features=tiles, **budget)


def sarsa_on_dense(env, features, alpha, epsilon, pad_to=8, **budget):
    """For three actions. An action's weights lie together, padded to whole vectors."""
    (_, choose), gamma = row_tools(env.n_actions, epsilon), env.gamma
    padded = np.pad(features, [(0, 0), (0, -features.shape[1] % pad_to)])
    n, (first, second, third) = uint64(padded.shape[1]), np.uint64([0, 1, 2])
    values = uint64(3) * n
    assert env.n_actions == 3

    @inlined
    def act(w, x, state, bits):
        a = b = c = 0.0
        for k in range(n):
            feature = x[state * n + k]
            a, b, c = a + feature * w[k], b + feature * w[n + k], c + feature * w[n + n + k]
        w[values + first], w[values + second], w[values + third] = a, b, c
        return choose(w, values, bits)

    @inlined
    def learn(w, x, state, action, reward, ahead, chosen, bits, kept):
        value = 0.0
        for k in range(n):
            value += x[state * n + k] * w[action * n + k]
        step = alpha * ((reward if ahead < 0 else reward + gamma * w[values + chosen]) - value)
        for k in range(n):
            w[action * n + k] += step * x[state * n + k]
        return kept

    weights = np.zeros(3 * padded.shape[1] + 3)
    return episodes_of(env, weights, act, learn, chooses_first=True, features=padded, **budget)
