"""Plain readings of an MDP, for tests of the constructors that must not lean on the solvers."""

from collections import defaultdict

import numpy as np


def outcomes_of(env, state, action):
    """Map each (next_state, reward, terminated) to its probability."""
    table, merged = env.outcomes, defaultdict(float)
    pair = state * env.n_actions + action
    for i in range(table.offsets[pair], table.offsets[pair + 1]):
        key = int(table.next_state[i]), float(table.reward[i]), bool(table.terminated[i])
        merged[key] += float(table.probability[i])
    return dict(merged)


def values_of(env, random=False, gamma=None, sweeps=1000):
    """Iterate the Bellman equations of the best policy, or of the uniformly random one."""
    table, gamma = env.outcomes, env.gamma if gamma is None else gamma
    pairs = np.arange(env.legal.size).repeat(np.diff(table.offsets))
    v = np.zeros(env.n_states)
    for _ in range(sweeps):
        target = table.reward + gamma * v[table.next_state] * ~table.terminated
        q = np.bincount(pairs, table.probability * target, env.legal.size).reshape(env.legal.shape)
        v = q.mean(axis=1) if random else np.where(env.legal, q, -np.inf).max(axis=1)
        v[~env.legal.any(axis=1)] = 0
    return v
