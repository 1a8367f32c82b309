"""`td.solve` beside QuantEcon's best method, modified policy iteration, on one thread.

    OMP_NUM_THREADS=1 python -m pytest bench/test_solvers.py --benchmark-only

Both get a problem that is already built, and both must come within the same error of v*.
"""

import numpy as np
import pytest
from scipy import sparse, stats

import fasttd as td
from fasttd.exact.regret import GreedyRegret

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


@pytest.fixture(scope="module", params=PROBLEMS)
def problem(request):
    env = PROBLEMS[request.param]()
    return request.param, env, td.solve(env, GAMMA, tolerance=1e-9).v.values


def test_fasttd(benchmark, problem):
    benchmark.group, env, optimum = problem
    result = benchmark(td.solve, env, GAMMA, tolerance=ERROR)
    assert abs(result.v.values - optimum).max() <= ERROR


def test_quantecon(benchmark, problem):
    benchmark.group, env, optimum = problem
    rival = discrete_dp(env)
    # Its values are within epsilon / 2.
    settings = {"method": "modified_policy_iteration", "epsilon": 2 * ERROR, "max_iter": 10_000}
    rival.solve(**settings)
    result = benchmark(rival.solve, **settings)
    assert abs(result.v[: env.n_states] - optimum).max() <= ERROR


@pytest.mark.benchmark(group="build and solve")
@pytest.mark.parametrize("n_states", [10_000, 100_000, 1_000_000])
def test_scaling(benchmark, n_states):
    def build_and_solve():
        return td.solve(td.envs.garnet(n_states, 4, 5), GAMMA, tolerance=ERROR)

    result = benchmark.pedantic(build_and_solve, rounds=2)
    assert np.isfinite(result.v).all()


@pytest.mark.benchmark(group="10,000 policies on the cliff")
def test_evaluate(benchmark):
    env = td.envs.cliff_walking()
    policies = td.epsilon_greedy(np.random.default_rng(0).random((10_000, 48, 4)), 0.5)
    assert (benchmark(td.evaluate, env, policies).start_value < -13).all()


@pytest.mark.benchmark(group="10,000 policies on the cliff")
@pytest.mark.parametrize("horizon", [None, 500, 1_000_000])
def test_regret(benchmark, horizon):
    env = td.envs.cliff_walking()
    q = td.solve(env).q.values + np.random.default_rng(0).normal(0, 0.5, (10_000, 48, 4))
    regret, _ = benchmark(GreedyRegret(env, 1.0, horizon), q)
    assert regret.min() == 0
