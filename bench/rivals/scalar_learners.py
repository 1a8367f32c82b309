"""The later algorithms, each by hand in scalar Numba, with its settings compiled in.

Each keeps whatever saves it work, such as the least of its tables or its last softmax.
"""

import numpy as np
from numba import uint64

from .scalar_frame import episodes_of
from .scalar_numba import LOW_HALF, ONE, ZERO, inlined, row_tools


def on_the_first_table(env, epsilon):
    n_actions, (largest, choose) = uint64(env.n_actions), row_tools(env.n_actions, epsilon)
    act = inlined(lambda q, _, state, bits: choose(q, state * n_actions, bits))
    return n_actions, largest, act


def maxmin_q(env, alpha, epsilon, n_tables, **budget):
    """The least of the tables comes first, and then each pair's copies side by side."""
    n_actions, largest, act = on_the_first_table(env, epsilon)
    gamma, size, n_tables = env.gamma, uint64(env.legal.size), uint64(n_tables)

    @inlined
    def learn(q, _, state, action, reward, ahead, chosen, bits, kept):
        pair = state * n_actions + action
        target = reward if ahead < 0 else reward + gamma * largest(q, uint64(ahead) * n_actions)
        copies = size + pair * n_tables
        # The choice of action hardly depends on these low bits.
        cell = copies + ((bits & uint64(0xFFFF)) * n_tables >> uint64(16))
        q[cell] += alpha * (target - q[cell])
        least = q[copies]
        for k in range(ONE, n_tables):
            least = q[copies + k] if q[copies + k] < least else least
        q[pair] = least
        return kept

    return episodes_of(env, np.zeros(size * (ONE + n_tables)), act, learn, **budget)


def q_sigma(env, alpha, epsilon, sigma, **budget):
    (n_actions, largest, act), gamma = on_the_first_table(env, epsilon), env.gamma
    of_best, of_each = (1 - sigma) * (1 - epsilon), (1 - sigma) * epsilon / env.n_actions

    @inlined
    def learn(q, _, state, action, reward, ahead, chosen, bits, kept):
        pair, target = state * n_actions + action, reward
        if ahead >= 0:
            row = uint64(ahead) * n_actions
            total = q[row]
            for a in range(ONE, n_actions):
                total += q[row + a]
            target += gamma * (
                sigma * q[row + chosen] + of_best * largest(q, row) + of_each * total
            )
        q[pair] += alpha * (target - q[pair])
        return kept

    return episodes_of(env, np.zeros(env.legal.size), act, learn, chooses_first=True, **budget)


def ucb_q(env, alpha, epsilon, bonus, **budget):
    """A state's block holds Q, the bounds, 1/√N(s, a), N(s, a) and N(s): an update redoes one."""
    n_actions, (largest, choose) = uint64(env.n_actions), row_tools(env.n_actions, epsilon)
    bounds, doubts, counts, visits = (uint64(k) * n_actions for k in (1, 2, 3, 4))
    gamma, block = env.gamma, visits + ONE
    act = inlined(lambda q, _, state, bits: choose(q, state * block + bounds, bits))

    @inlined
    def learn(q, _, state, action, reward, ahead, chosen, bits, kept):
        row = state * block
        target = reward if ahead < 0 else reward + gamma * largest(q, uint64(ahead) * block)
        q[row + action] += alpha * (target - q[row + action])
        q[row + counts + action] += 1
        q[row + doubts + action] = 1 / np.sqrt(q[row + counts + action])
        q[row + visits] += 1
        scale = bonus * np.sqrt(np.log(q[row + visits] + 1))
        for a in range(n_actions):
            q[row + bounds + a] = q[row + a] + scale * q[row + doubts + a]
        return kept

    initial = np.zeros((env.n_states, block))
    initial[:, bounds:counts] = np.inf
    return episodes_of(env, initial.ravel(), act, learn, **budget)


def differential_q(env, alpha, epsilon, eta, on_policy=False, **budget):
    n_actions, largest, act = on_the_first_table(env, epsilon)

    @inlined
    def learn(q, _, state, action, reward, ahead, chosen, bits, average):
        pair, value = state * n_actions + action, 0.0
        if ahead >= 0:
            row = uint64(ahead) * n_actions
            value = q[row + chosen] if on_policy else largest(q, row)
        step = alpha * (reward - q[pair] + value - average)
        q[pair] += step
        return average + eta * step

    return episodes_of(env, np.zeros(env.legal.size), act, learn, chooses_first=on_policy, **budget)


def differential_sarsa(env, **settings):
    return differential_q(env, on_policy=True, **settings)


def actor_critic(env, alpha, actor_alpha, **budget):
    """A state's block holds the preferences, their softmax and V. One softmax serves each step."""
    n_actions, (largest, _) = uint64(env.n_actions), row_tools(env.n_actions, 0)
    gamma, critic = env.gamma, n_actions + n_actions
    block = critic + ONE

    @inlined
    def act(q, _, state, bits):
        policy, point = state * block + n_actions, np.float64(np.int64(bits & LOW_HALF)) / 2**32
        action, total = ZERO, 0.0
        for a in range(n_actions - ONE):
            total += q[policy + a]
            action += uint64(point >= total)
        return action

    @inlined
    def learn(q, _, state, action, reward, ahead, chosen, bits, kept):
        row = state * block
        target = reward if ahead < 0 else reward + gamma * q[uint64(ahead) * block + critic]
        error = target - q[row + critic]
        q[row + critic] += alpha * error
        for a in range(n_actions):
            q[row + a] += actor_alpha * error * ((a == action) - q[row + n_actions + a])
        best, total = largest(q, row), 0.0
        for a in range(n_actions):
            weight = np.exp(q[row + a] - best)
            q[row + n_actions + a], total = weight, total + weight
        for a in range(n_actions):
            q[row + n_actions + a] *= 1 / total
        return kept

    initial = np.zeros((env.n_states, block))
    initial[:, n_actions:critic] = 1 / env.n_actions
    return episodes_of(env, initial.ravel(), act, learn, **budget)
