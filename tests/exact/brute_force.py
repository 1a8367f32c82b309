"""Dense textbook answers for tiny problems, sharing nothing with the solvers."""

from itertools import product

import numpy as np

import fasttd as td

METHODS = [
    "auto",
    "policy_iteration",
    "value_iteration",
    "modified_policy_iteration",
    "linear_program",
]


def tiny_mdp(seed, rewards=(-2, -1, 0, 0, 0, 1), n_states=4, n_actions=3):
    """Rich in ties, loops that pay nothing, illegal actions and states that cannot end."""
    rng = np.random.default_rng(seed)
    shape = (n_states, n_actions, 2)
    chance = rng.choice([1, 1, 0.5, 0.25], shape[:2])
    legal = rng.random(shape[:2]) < 0.7
    legal[np.arange(n_states), rng.integers(n_actions, size=n_states)] = True
    terminated = rng.random(shape) < 0.15
    reward = rng.choice(rewards, shape[:2])[..., None] + terminated * rng.integers(-2, 3, shape)
    return td.MDP(
        rng.integers(n_states, size=shape),
        reward,
        probability=np.stack([chance, 1 - chance], axis=-1),
        terminated=terminated,
        legal=legal,
    )


def dense(env):
    """P as (state, action, next state) without the outcomes that end, and the mean rewards."""
    offsets, next_state, probability, reward, terminated, _ = env.outcomes
    pair = np.repeat(np.arange(env.legal.size), np.diff(offsets))
    moves = np.zeros((env.legal.size, env.n_states))
    np.add.at(moves, (pair, next_state), probability * ~terminated)
    mean_reward = np.bincount(pair, probability * reward, env.legal.size)
    return moves.reshape(*env.legal.shape, -1), mean_reward.reshape(env.legal.shape)


def chain(env, policy):
    moves, reward = dense(env)
    return np.einsum("sa,san->sn", policy, moves), (policy * reward).sum(axis=1)


def reaches(moves):
    return np.linalg.matrix_power(np.eye(len(moves)) + (moves > 0), len(moves)) > 0


def recurrent(moves):
    reach, leaks = reaches(moves), moves.sum(axis=1) < 1 - 1e-12
    return ~(reach & (~reach.T | leaks)).any(axis=1)


def may_never_end(env, policy):
    moves, _ = chain(env, policy)
    return (reaches(moves) & recurrent(moves)).any(axis=1)


def policy_value(env, policy, gamma, horizon=None):
    moves, reward = chain(env, policy)
    n = len(reward)
    if horizon is not None:
        step = np.block([[gamma * moves, reward[:, None]], [np.zeros(n), 1]])
        return np.linalg.matrix_power(step, horizon)[:n, n]
    if gamma < 1:
        return np.linalg.solve(np.eye(n) - gamma * moves, reward)
    reach, stays = reaches(moves), recurrent(moves)
    v = np.zeros(n)
    passing = np.ix_(~stays, ~stays)
    v[~stays] = np.linalg.solve((np.eye(n) - moves)[passing], reward[~stays])
    long_run = np.linalg.matrix_power((np.eye(n) + moves) / 2, 2**14) @ reward
    for state in np.flatnonzero(stays):
        if (abs(reward[reach[state]]) > 1e-12).any():
            gain = long_run[state]
            with np.errstate(invalid="ignore"):
                v[reach[:, state]] += np.copysign(np.inf, gain) if abs(gain) > 1e-9 else np.nan
    return v


def every_policy(env, epsilon=0):
    """Each deterministic policy, made ε-greedy."""
    uniform = env.legal / env.legal.sum(axis=1, keepdims=True)
    for actions in product(*map(np.flatnonzero, env.legal)):
        yield (1 - epsilon) * np.eye(env.n_actions)[list(actions)] + epsilon * uniform


def best_within(env, gamma, horizon, epsilon=0):
    moves, reward = dense(env)
    v = np.zeros(env.n_states)
    for _ in range(horizon):
        q = np.where(env.legal, reward + gamma * moves @ v, np.nan)
        v = (1 - epsilon) * np.nanmax(q, axis=1) + epsilon * np.nanmean(q, axis=1)
    return v, q


def restarted(env):
    """P and the mean rewards, with every end leading to the start."""
    moves, reward = dense(env)
    ending = 1 - moves.sum(axis=2, keepdims=True)
    return moves + ending * (ending > 1e-12) * env.start, reward


def gain_and_bias(env, policy):
    """By the limiting matrix P* and the deviation matrix (Puterman 1994, appendix A)."""
    moves, reward = restarted(env)
    moves, reward = np.einsum("sa,san->sn", policy, moves), (policy * reward).sum(axis=1)
    limit = (np.eye(len(moves)) + moves) / 2
    for _ in range(40):
        limit = limit @ limit
        limit /= limit.sum(axis=1, keepdims=True)
    gain = limit @ reward
    return gain, np.linalg.solve(np.eye(len(moves)) - moves + limit, reward - gain)
