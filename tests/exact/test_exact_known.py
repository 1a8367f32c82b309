"""Published and derived answers, for every method."""

import numpy as np
import pytest
from brute_force import METHODS, may_never_end
from numpy.testing import assert_allclose

import fasttd as td

pytestmark = pytest.mark.parametrize("method", METHODS)


def checked(env, method, **settings):
    """Solve, and confirm that the policy evaluates to the values claimed."""
    best = td.solve(env, method=method, **settings)
    assert_allclose(td.evaluate(env, best.policy, settings.get("gamma")).v, best.v, atol=2e-8)
    return best


def exploring_value(env, best):
    return td.evaluate(env, td.epsilon_greedy(best.q, 0.1)).start_value


def uniform_values(env):
    return td.evaluate(env, np.full(env.legal.shape, 1 / env.n_actions)).v


def test_cliff_walking(method):
    env = td.envs.cliff_walking()
    best = checked(env, method)
    assert best.start_value == -13
    assert_allclose(exploring_value(env, best), -50.8, atol=5e-5)
    assert_allclose(checked(env, method, epsilon=0.1).start_value, -20.7077, atol=5e-5)


def test_gridworld_5x5(method):
    env = td.envs.gridworld_5x5()
    v = checked(env, method).v
    assert_allclose(v[:5], [22.0, 24.4, 22.0, 19.4, 17.5], atol=0.05)
    assert_allclose(v[1], 10 / (1 - 0.9**5), rtol=0, atol=1e-8)
    assert_allclose(uniform_values(env)[:5], [3.3, 8.8, 4.4, 5.3, 1.5], atol=0.05)


def test_gridworld_4x4(method):
    env = td.envs.gridworld_4x4()
    assert_allclose(checked(env, method).v[:8], [0, -1, -2, -3, -1, -2, -3, -2])
    assert_allclose(uniform_values(env)[:8], [0, -14, -20, -22, -14, -18, -20, -20])


def test_the_gambler_never_stakes_nothing_although_it_ties(method):
    env = td.envs.gambler()
    best = checked(env, method)
    assert_allclose(best.v[[25, 50, 75]], [0.16, 0.4, 0.64])
    assert_allclose(best.q[1:100, 0], best.v[1:100])
    assert not may_never_end(env, best.policy.values).any()


def test_a_favoured_gambler_follows_the_ruin_formula(method):
    best = checked(td.envs.gambler(0.6, 40), method)
    odds = 0.4 / 0.6
    assert_allclose(best.v[:40], (1 - odds ** np.arange(40)) / (1 - odds**40), rtol=0, atol=1e-8)


def test_windy_gridworld(method):
    env = td.envs.windy_gridworld()
    best = checked(env, method)
    assert best.start_value == -15
    assert_allclose(exploring_value(env, best), -17.0533, atol=5e-5)
    assert checked(td.envs.windy_gridworld(king_moves=True), method).start_value == -7


def test_random_walk_and_dyna_maze(method):
    assert_allclose(checked(td.envs.random_walk(), method).v, np.arange(1, 6) / 6)
    assert_allclose(checked(td.envs.dyna_maze(), method).start_value, 0.95**13, rtol=0, atol=1e-8)


def test_pymdptoolbox_forest(method):
    wait, cut = [[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3
    env = td.MDP.from_matrices([wait, cut], [[0, 0], [0, 1], [4, 2]], "ass", gamma=0.9)
    assert_allclose(checked(env, method).v, [26.244, 29.484, 33.484])


def test_putermans_two_states(method):
    moves, reward = [[[0.5, 0.5], [0, 1]], [[0, 1], [0.5, 0.5]]], [[5, 10], [-1, -np.inf]]
    best = checked(td.MDP.from_matrices(moves, reward, "sas", gamma=0.95), method)
    assert_allclose(best.v, [-60 / 7, -20])
    assert_allclose(best.q, [[-60 / 7, -9], [-20, np.nan]])
    assert_allclose(best.policy, [[1, 0], [1, 0]])


def test_frozen_lake(method):
    env = td.MDP.from_gymnasium("FrozenLake-v1")
    best = checked(env, method)
    assert_allclose(best.start_value, 14 / 17, rtol=0, atol=1e-8)
    assert not may_never_end(env, best.policy.values).any()
    assert_allclose(td.solve(env, horizon=100, method=method).start_value, 0.744190, atol=5e-7)
    assert_allclose(checked(env, method, gamma=0.99).start_value, 0.542026, atol=5e-7)


@pytest.mark.parametrize("size", ["4x4", "8x8"])
def test_the_policy_ends_on_a_dry_lake_where_looping_ties(method, size):
    env = td.MDP.from_gymnasium("FrozenLake-v1", is_slippery=False, map_name=size)
    best = checked(env, method)
    assert best.start_value == 1
    assert not may_never_end(env, best.policy.values).any()


def test_taxi(method):
    env = td.MDP.from_gymnasium("Taxi-v4")
    assert_allclose(checked(env, method).start_value, 7.93)
    assert_allclose(checked(env, method, gamma=0.99).start_value, 6.327464, atol=5e-7)
