"""Q-learning with NumPy arrays that run over seeds, on a deterministic problem."""

import numpy as np


def q_learning(env, alpha, epsilon, seeds, steps):
    """Give each seed's total reward."""
    _, next_states, _, rewards, ends, _ = env.outcomes
    rng, start = np.random.default_rng(0), env.start.argmax()
    q = np.zeros((env.n_actions, seeds * env.n_states))  # Reducing over a first axis is quickest.
    base, state, total = np.arange(seeds) * env.n_states, np.full(seeds, start), np.zeros(seeds)
    for _ in range(steps):
        row, (explore, pick) = q.take(base + state, axis=1), rng.random((2, seeds))
        counts = ((row == row.max(0)) | (explore < epsilon)).cumsum(0, dtype=np.int8)
        action = (counts <= pick * counts[-1]).sum(0)
        pair, cell = state * env.n_actions + action, action * q.shape[1] + base + state
        state, reward, ended = next_states[pair], rewards[pair], ends[pair]
        target = reward + q.take(base + state, axis=1).max(0) * ~ended
        q.ravel()[cell] += alpha * (target - q.take(cell))
        state[ended] = start
        total += reward
    return total
