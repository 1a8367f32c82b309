"""`td.solve` beside QuantEcon's best method, modified policy iteration, on one thread.

Both get a problem that is already built, and both must come within the same error of v*.
"""

import numpy as np
import pytest
from scipy import sparse, stats

import fasttd as td

GAMMA, ERROR = 0.99, 1e-6


def lake(size, holes):
    """FrozenLake's rules on a random map: two moves in three slip, and the goal pays 1."""
    cells = np.random.default_rng(0).choice(["F", "H"], (size, size), p=[1 - holes, holes])
    cells[0, 0], cells[-1, -1] = "S", "G"
    rewards = {".": 0, "H": 0, "G": 1}
    return td.MDP.from_grid(["".join(row) for row in cells], slip=2 / 3, rewards=rewards)


def car_rental():
    """Sutton and Barto's Example 4.2: 441 states, 11 actions, and every row dense."""
    cars = np.arange(21)

    def site(requests, returns):
        rented = stats.poisson.pmf(cars, requests) * (cars < cars[:, None])
        rented += np.diag(1 - rented.sum(axis=1))
        left = np.array([np.bincount(abs(n - cars), rented[n], 21) for n in cars])
        arrive = stats.poisson.pmf(cars - cars[:, None], returns)
        arrive[:, -1] = stats.poisson.sf(19 - cars, returns)
        return left @ arrive, 10 * rented @ cars

    (first, first_pay), (second, second_pay) = site(3, 3), site(4, 2)
    here, there, moved = np.meshgrid(cars, cars, np.arange(-5, 6), indexing="ij")
    i, j = np.clip(here - moved, 0, 20), np.clip(there + moved, 0, 20)
    moves = first[i][..., :, None] * second[j][..., None, :]
    reward = first_pay[i] + second_pay[j] - 2 * abs(moved)
    reward[(moved > here) | (-moved > there)] = -np.inf
    return td.MDP.from_matrices(moves.reshape(441, 11, 441), reward.reshape(441, 11))


PROBLEMS = {
    "random 10,000": lambda: td.envs.garnet(10_000, 4, 5),
    "random 100,000": lambda: td.envs.garnet(100_000, 4, 5),
    "lake 100 x 100": lambda: lake(100, holes=0.1),
    "dense 441": car_rental,
}


def discrete_dp(env):
    """The problem in QuantEcon's fastest form: legal pairs, and sparse unless the rows are full."""
    markov = pytest.importorskip("quantecon.markov")
    offsets, next_state, probability, reward, terminated, _ = env.outcomes
    pair = np.repeat(np.arange(env.legal.size), np.diff(offsets))
    shape = env.legal.size, env.n_states
    moves = sparse.csr_matrix((probability * ~terminated, (pair, next_state.copy())), shape)
    moves.eliminate_zeros()
    legal = env.legal.ravel()
    moves, mean_reward = moves[legal], np.bincount(pair, probability * reward, shape[0])[legal]
    states, actions = np.nonzero(env.legal)
    if terminated.any():  # It needs rows that total one, so episodes end in an absorbing state.
        ending = np.bincount(pair, probability * terminated, shape[0])[legal, None]
        moves = sparse.bmat([[moves, sparse.csr_matrix(ending)], [None, [[1.0]]]], "csr")
        mean_reward = np.append(mean_reward, 0)
        states, actions = np.append(states, env.n_states), np.append(actions, 0)
    if moves.nnz > np.prod(moves.shape) / 4:
        moves = moves.toarray()
    return markov.DiscreteDP(mean_reward, moves, GAMMA, states, actions)


@pytest.mark.benchmark(group="Solving, milliseconds on one core")
@pytest.mark.parametrize("problem", PROBLEMS)
def test_solve(benchmark, in_turns, one_core, problem):
    env = PROBLEMS[problem]()
    rival, optimum = discrete_dp(env), td.solve(env, GAMMA, tolerance=1e-9).v.values
    with pytest.importorskip("threadpoolctl").threadpool_limits(1):
        (ours, seconds), (theirs, their_seconds) = in_turns(
            lambda: td.solve(env, GAMMA, tolerance=ERROR).v.values,
            # Its values are within epsilon / 2.
            lambda: rival.solve("modified_policy_iteration", epsilon=2 * ERROR, max_iter=10_000).v,
            turns=7,
        )
    assert abs(np.array([ours, theirs[: env.n_states]]) - optimum).max() <= ERROR
    times = {"fasttd": 1e3 * seconds, "QuantEcon": 1e3 * their_seconds}
    benchmark.extra_info |= times | {"ratio": their_seconds / seconds}
