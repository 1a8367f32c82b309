"""One run at a time in tuned Numba: an inlined generator, unsigned indices, a fixed shape."""

import numpy as np
from numba import njit, uint64
from numba.cpython.unsafe.numbers import trailing_zeros

OUTCOME = np.dtype([("reward", "f8"), ("border", "u4"), ("next_state", "i4")])
ZERO, ONE, HALF_WORD, LOW_HALF = uint64(0), uint64(1), uint64(32), uint64(2**32 - 1)

inlined = njit(inline="always")


@inlined
def splitmix(counter):
    counter += uint64(0x9E3779B97F4A7C15)
    z = (counter ^ (counter >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    return counter, z ^ (z >> uint64(31))


def row_tools(n_actions, epsilon):
    """Give `largest` and the ε-greedy `choose`, for the row of `memory` that begins at `row`."""
    n_actions, explore_below = uint64(n_actions), uint64(epsilon * 2**32)

    @inlined
    def largest(memory, row):
        best = memory[row]
        for a in range(ONE, n_actions):
            best = memory[row + a] if memory[row + a] > best else best
        return best

    @inlined
    def choose(memory, row, bits):
        if bits >> HALF_WORD < explore_below:
            return (bits & LOW_HALF) * n_actions >> HALF_WORD
        best, ties = largest(memory, row), ZERO
        for a in range(n_actions):
            ties |= uint64(memory[row + a] == best) << a
        if ties & (ties - ONE):
            count = ZERO
            for a in range(n_actions):
                count += (ties >> a) & ONE
            for _ in range((bits & LOW_HALF) * count >> HALF_WORD):
                ties &= ties - ONE
        return uint64(trailing_zeros(ties))

    return largest, choose


def learner(env, algorithm, alpha, epsilon, seeds, episodes):
    """Give a function that returns (returns, lengths). Every pair needs as many outcomes."""
    n_actions, n_outcomes = uint64(env.n_actions), uint64(env.outcomes.offsets[1])
    is_sarsa, is_expected = algorithm == "sarsa", algorithm == "expected_sarsa"
    (largest, choose), start = row_tools(env.n_actions, epsilon), uint64(env.start.argmax())

    @njit(error_model="numpy", _nrt=False)
    def learn(model, q, gamma, max_steps, returns, lengths):
        for seed in range(returns.shape[0]):
            counter = splitmix(uint64(seed))[1]
            for i in range(len(q)):
                q[i] = 0.0
            for episode in range(returns.shape[1]):
                counter, bits = splitmix(counter)
                row, total, length = start * n_actions, 0.0, 0
                cell = row + choose(q, row, bits)
                while length < max_steps:
                    first = chosen = cell * n_outcomes
                    if n_outcomes > ONE:
                        counter, bits = splitmix(counter)
                        for k in range(n_outcomes - ONE):
                            chosen += uint64(bits >> HALF_WORD >= model[first + k].border)
                    reward, next_state = model[chosen].reward, model[chosen].next_state
                    total, length = total + reward, length + 1
                    if next_state < 0:
                        q[cell] += alpha * (reward - q[cell])
                        break
                    counter, bits = splitmix(counter)
                    row = next_cell = uint64(next_state) * n_actions
                    if is_sarsa:
                        next_cell += choose(q, row, bits)
                        ahead = q[next_cell]
                    else:
                        ahead = largest(q, row)
                    if is_expected:
                        values = 0.0
                        for a in range(n_actions):
                            values += q[row + a]
                        ahead = (1 - epsilon) * ahead + epsilon / n_actions * values
                    q[cell] += alpha * (reward + gamma * ahead - q[cell])
                    cell = next_cell if is_sarsa else row + choose(q, row, bits)
                returns[seed, episode], lengths[seed, episode] = total, length

    _, next_state, probability, reward, terminated, _ = env.outcomes
    model = np.empty(len(reward), OUTCOME)
    model["reward"], model["next_state"] = reward, np.where(terminated, -1, next_state)
    borders = probability.reshape(-1, int(n_outcomes)).cumsum(1).ravel()
    model["border"] = np.minimum(borders * 2**32, 2**32 - 1)

    def run():
        returns, lengths = np.empty((seeds, episodes)), np.empty((seeds, episodes), np.int32)
        learn(model, np.empty(env.legal.size), env.gamma, env.max_steps or 2**62, returns, lengths)
        return returns, lengths

    return run
