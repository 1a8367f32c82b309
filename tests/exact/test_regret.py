from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from brute_force import best_within, every_policy, may_never_end, policy_value, tiny_mdp
from numpy.testing import assert_allclose, assert_array_equal

import fasttd as td
from fasttd.exact.regret import GreedyRegret, GreedyReturn


def tables(env, count, levels=3):
    """Few levels make many ties, and many tables with one greedy policy."""
    values = np.random.default_rng(0).integers(levels, size=(count, *env.legal.shape))
    return np.where(env.legal, values, np.nan)


@pytest.mark.parametrize(("gamma", "horizon"), [(1, None), (0.9, None), (1, 9), (0.9, 300)])
def test_regret_matches_brute_force(gamma, horizon):
    for seed in range(10):
        env = tiny_mdp(seed, rewards=(-2, -1, 0, 0))
        if horizon is None:
            best = max(policy_value(env, policy, gamma)[0] for policy in every_policy(env))
        else:
            best = best_within(env, gamma, horizon)[0][0]
        if best == -np.inf:
            with pytest.raises(ValueError, match="regret needs a finite optimum"):
                GreedyRegret(env, gamma, horizon)
            continue
        q = tables(env, 30)
        regret, never_ends = GreedyRegret(env, gamma, horizon)(q)
        greedy = td.epsilon_greedy(q, 0)
        expected = [best - policy_value(env, policy, gamma, horizon)[0] for policy in greedy]
        assert_allclose(regret, expected, atol=1e-10)
        assert (regret >= 0).all()
        assert_array_equal(never_ends, [may_never_end(env, policy)[0] for policy in greedy])


@pytest.mark.parametrize(("horizon", "loss"), [(None, np.inf), (5, 0), (10**12, 10**12 - 13)])
def test_on_the_cliff_a_policy_that_walks_into_a_wall_loses_every_step(horizon, loss):
    env = td.envs.cliff_walking()
    q = np.stack([td.solve(env).q.values, np.tile([0.0, 0, 0, 1], (48, 1))])
    regret, never_ends = GreedyRegret(env, 1.0, horizon)(q)
    assert list(regret) == [0, loss]
    assert list(never_ends) == [False, True]


@pytest.mark.parametrize("horizon", [None, 10**6])
def test_an_optimal_table_has_no_regret_at_all(horizon):
    for env in (td.envs.garnet(50), td.envs.gambler(0.25, 10, gamma=0.9), td.envs.dyna_maze()):
        q = td.solve(env, tolerance=1e-11).q.values[None]
        assert GreedyRegret(env, env.gamma, horizon)(q)[0] == 0


def test_states_that_can_be_avoided_or_never_met_may_be_infinite():
    ends = np.array([[True, False], [False, False], [False, False]])
    env = td.MDP([[0, 1], [1, 1], [2, 2]], [[-3, 0], [-1, -1], [1, 1]], terminated=ends)
    q = np.zeros((2, 3, 2))
    q[0, 0, 0] = 1
    assert list(GreedyRegret(env, 1.0, None)(q)[0]) == [0, np.inf]
    with pytest.raises(ValueError, match=r"finite optimum, but .* is \+inf"):
        GreedyRegret(td.envs.gridworld_5x5(), 1.0, None)


def test_a_diverged_table_acts_at_random():
    env = td.envs.gridworld_4x4()
    regret = GreedyRegret(env, 1.0, None)
    assert regret(np.full((1, 16, 4), np.nan))[0] == regret(np.zeros((1, 16, 4)))[0] > 0


@pytest.mark.parametrize("horizon", [None, 50, 10**6])
@pytest.mark.parametrize("env", [td.envs.cliff_walking(), td.envs.garnet(150, gamma=0.95)])
def test_no_bit_depends_on_the_rest_of_the_batch_or_on_threads(env, horizon):
    regret = GreedyRegret(env, env.gamma, horizon)
    q = tables(env, 20, levels=2)
    with ThreadPoolExecutor(2) as pool:
        alone = np.concatenate([loss for loss, _ in pool.map(regret, q[:, None])])
    order = np.random.default_rng(0).integers(20, size=1000)
    assert_array_equal(regret(q[order])[0], alone[order])


def test_one_long_evaluation_can_be_given_up():
    env, polls = td.MDP.from_grid(["S" + "." * 29, *["." * 30] * 28, "." * 29 + "G"]), []

    def poll():
        polls.append(None)
        if len(polls) == 100:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        GreedyRegret(env, 1.0, 50_000)(np.zeros((1, 900, 4)), poll)


@pytest.mark.parametrize("steps", [1, 7, 300, 10**6])
def test_greedy_return_matches_brute_force_and_ignores_the_discount(steps):
    for env in (
        *map(tiny_mdp, range(8)),
        td.envs.cliff_walking(0.1, gamma=0.5),
        td.envs.garnet(30),
    ):
        q = tables(env, 40)
        expected = [
            policy_value(env, each, 1, steps) @ env.start for each in td.epsilon_greedy(q, 0)
        ]
        assert_allclose(GreedyReturn(env, steps)(q), expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("memory", [0, 10**7])
def test_a_score_is_the_same_whether_remembered_or_not(memory, monkeypatch):
    monkeypatch.setattr("fasttd.exact.greedy._MEMORY_BYTES", memory)
    env = td.envs.cliff_walking(0.1)
    q, shared = tables(env, 50), GreedyReturn(env, 100)
    alone = np.concatenate([GreedyReturn(env, 100)(table[None]) for table in q])
    for rows in (slice(10, 30), slice(None), slice(0)):
        assert_array_equal(shared(q[rows]), alone[rows])


def test_nan_loses_even_to_minus_infinity():
    env = td.MDP([[0, 0, 0]], [[1, 10, 100]], terminated=True)
    q = np.array([[np.nan, -np.inf, np.nan], [-np.inf, np.nan, -np.inf], [np.nan, 0, -np.inf]])
    assert list(GreedyReturn(env, 1)(q[:, None])) == [10, 50.5, 10]
