from fractions import Fraction

import numpy as np
import pytest
import xarray as xr
from brute_force import dense, every_policy, policy_value, tiny_mdp
from numpy.testing import assert_allclose, assert_array_equal

import fasttd as td

METHODS = ["auto", "linear_solve", "iteration"]
INF, NAN = np.inf, np.nan


def uniform(env):
    return env.legal / np.maximum(env.legal.sum(axis=1, keepdims=True), 1)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("gamma", [0, 0.9, 1])
def test_every_policy_of_small_problems(method, gamma):
    for seed in range(12):
        env = tiny_mdp(seed)
        policies = [*every_policy(env), uniform(env)]
        expected = [policy_value(env, policy, gamma) for policy in policies]
        assert_allclose(td.evaluate(env, policies, gamma, method=method).v, expected, atol=1e-8)


@pytest.mark.parametrize("gamma", [0.9, 1])
@pytest.mark.parametrize("horizon", [1, 2, 9, 100, 100_001])
def test_a_horizon_matches_matrix_powers(gamma, horizon):
    for seed in range(5):
        env = tiny_mdp(seed)
        policies = [*every_policy(env), uniform(env)]
        found = td.evaluate(env, policies, gamma, horizon=horizon)
        v, before = ([policy_value(env, p, gamma, horizon - k) for p in policies] for k in (0, 1))
        moves, reward = dense(env)
        q = reward + gamma * np.einsum("san,pn->psa", moves, before)
        assert_allclose(found.v, v, rtol=1e-9, atol=1e-9)
        assert_allclose(found.q, np.where(env.legal, q, NAN), rtol=1e-9, atol=1e-9)


def test_a_vast_horizon_costs_little():
    cycle = td.MDP([[1], [2], [0]], [[1], [2], [4]])
    assert td.evaluate(cycle, [0] * 3, horizon=3 * 10**12 + 1).start_value == 7 * 10**12 + 1
    garnet = td.envs.garnet(20, 1)
    moves, reward = dense(garnet)
    gain = np.linalg.matrix_power(moves[:, 0], 256)[0] @ reward[:, 0]
    assert_allclose(td.evaluate(garnet, [0] * 20, 1, horizon=10**15).v, gain * 1e15, rtol=1e-11)


@pytest.mark.parametrize("horizon", [10**4, 10**5, 3 * 10**5, 10**6, 10**7])
def test_a_long_horizon_still_cuts_longer_episodes(horizon):
    env = td.envs.cliff_walking()
    expected = policy_value(env, uniform(env), 1, horizon)
    assert_allclose(td.evaluate(env, uniform(env), horizon=horizon).v, expected, rtol=1e-10)


def test_a_horizon_on_more_states_than_a_dense_matrix_takes():
    env = td.envs.garnet(700)
    policy = uniform(env)
    expected = policy_value(env, policy, 0.9)
    assert_allclose(td.evaluate(env, policy, 0.9, horizon=10**9).v, expected, atol=1e-12)
    walk = td.evaluate(td.envs.random_walk(601, gamma=0.999), [0] * 601, horizon=10**9)
    assert_allclose(walk.v, td.evaluate(td.envs.random_walk(601), [0] * 601, 0.999).v, atol=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_only_the_states_that_reach_an_endless_loop_are_infinite_or_undefined(method):
    #        gain    loss    swing   free    ends    gain or loss, loss or end, net gain
    moves = [[0, 0], [1, 1], [3, 3], [2, 2], [4, 4], [5, 5], [0, 1], [1, 5], [9, 9], [8, 8]]
    reward = [1, -1, 1, -1, 0, 7, 0, 0, 3, -2]
    env = td.MDP(
        np.array(moves)[:, None],
        np.array(reward)[:, None],
        probability=0.5,
        terminated=np.arange(10)[:, None] == 5,
        start=5,
    )
    found = td.evaluate(env, [0] * 10, method=method)
    expected = [INF, -INF, NAN, NAN, 0, 7, NAN, -INF, INF, INF]
    assert_array_equal(found.v, expected)
    assert_array_equal(found.q[:, 0], expected)
    assert found.start_value == 7


def test_an_infinite_value_does_not_leak_through_dense_rows():
    moves = np.full((40, 1, 40), 1 / 38)
    moves[:, :, -2:] = 0
    moves[:-2, :, 0], moves[:-2, :, -2] = 0, 1 / 38
    moves[-1, 0] = np.eye(40)[-1]
    found = td.evaluate(td.MDP.from_matrices(moves, -np.ones((40, 1)), terminal=[38]), [0] * 40)
    assert_allclose(found.q[[0, -1], 0], [-38, -INF])


def test_rewards_that_cancel_but_for_rounding_are_zero():
    env = td.MDP([[[0, 0, 0]]], [[[0.1, 0.2, -0.3]]], probability=1 / 3)
    assert td.evaluate(env, [0]).start_value == 0


@pytest.mark.parametrize("method", ["auto", "linear_solve"])
def test_an_end_that_takes_1e40_steps_keeps_its_digits(method):
    """A walk that drifts away from its end, against the birth-death recurrence in fractions."""
    n = 85
    state = np.arange(n)[:, None, None]
    env = td.MDP(
        np.clip(state + np.array([1, -1]), 0, n - 1),
        -1,
        probability=[0.25, 0.75],
        terminated=state + np.array([1, -1]) == n,
    )
    step, total = Fraction(0), Fraction(0)
    for _ in range(n):
        step = 4 + 3 * step
        total += step
    assert total > 1e40
    assert_allclose(td.evaluate(env, [0] * n, method=method).start_value, -float(total), 1e-12)


@pytest.mark.parametrize("gamma", [0.99, 1])
@pytest.mark.parametrize("method", ["auto", "linear_solve"])
def test_large_chains_satisfy_their_equations(method, gamma):
    """One mixes fast and one slowly, and both are too large to eliminate in a kernel."""
    rng, shape = np.random.default_rng(0), (1500, 2, 4)
    mixing = td.MDP(
        rng.integers(1500, size=shape),
        rng.normal(size=shape),
        probability=0.25,
        terminated=rng.random(shape) < 0.002,
    )
    grid = td.MDP.from_grid(["S" + "." * 199, *["." * 200] * 38, "." * 199 + "G"])
    for env in (mixing, grid):
        found = td.evaluate(env, uniform(env), gamma, method=method)
        assert_allclose(found.q.mean("action"), found.v, rtol=1e-12, atol=1e-11)


def test_iteration_stops_on_the_error_and_not_on_the_change():
    env = td.envs.random_walk(101)
    exact = np.arange(1, 102) / 102
    for tolerance in (1e-2, 1e-6):
        v = td.evaluate(env, [0] * 101, method="iteration", tolerance=tolerance).v.values
        assert 1e-12 < abs(v - exact).max() <= tolerance
    with pytest.raises(ValueError, match="tolerance=1e-20 cannot be met"):
        td.evaluate(env, [0] * 101, method="iteration", tolerance=1e-20)


def test_a_batch_keeps_its_labels_and_each_policy_its_own_values():
    env = td.envs.cliff_walking()
    epsilon = xr.DataArray([0.1, 0.5], {"epsilon": [0.1, 0.5]})
    noise = xr.DataArray(np.random.default_rng(0).random((3000, 48, 4)), dims=["seed", *env.coords])
    policies = td.epsilon_greedy(td.solve(env).q + noise, epsilon)
    found = td.evaluate(env, policies)
    assert found.q.dims == ("seed", "epsilon", "state", "action")
    alone = td.evaluate(env, policies.sel(epsilon=0.5, seed=2999))
    xr.testing.assert_identical(found.sel(epsilon=0.5, seed=2999), alone)


def test_an_unlabelled_batch_gets_dimensions_of_its_own():
    env = td.envs.gridworld_5x5()
    assert td.evaluate(env, np.zeros((0, 25), int)).start_value.sizes == {"policy": 0}
    assert td.evaluate(env, np.zeros((2, 3, 25), int)).v.dims == ("policy_0", "policy_1", "state")
