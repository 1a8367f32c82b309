import numpy as np
import pytest
from brute_force import (
    METHODS,
    best_within,
    dense,
    every_policy,
    may_never_end,
    policy_value,
    tiny_mdp,
)
from numpy.testing import assert_allclose, assert_array_equal

import fasttd as td
from fasttd.exact import methods
from fasttd.exact.model import model_of

every_method = pytest.mark.parametrize("method", METHODS)


def lake(size, holes):
    cells = np.random.default_rng(0).choice(["F", "H"], (size, size), p=[1 - holes, holes])
    cells[0, 0], cells[-1, -1] = "S", "G"
    rewards = {".": 0, "H": 0, "G": 1}
    return td.MDP.from_grid(["".join(row) for row in cells], slip=2 / 3, rewards=rewards)


def dense_rows(filled=1.0, terminal=None):
    rng = np.random.default_rng(0)
    moves = rng.random((37, 3, 37)) * np.exp(-abs(np.arange(37) - np.arange(37)[:, None, None]))
    moves *= rng.random(moves.shape) < filled
    moves /= moves.sum(axis=2, keepdims=True)
    return td.MDP.from_matrices(moves, rng.normal(size=(37, 3)), terminal=terminal)


def textbook_policy_iteration(env, gamma):
    moves, reward = dense(env)
    v = np.zeros(env.n_states)
    for _ in range(40):
        actions = np.where(env.legal, reward + gamma * moves @ v, -np.inf).argmax(axis=1)
        v = policy_value(env, np.eye(env.n_actions)[actions], gamma)
    return v


@pytest.mark.parametrize(("gamma", "epsilon"), [(1, 0), (1, 0.25), (0.9, 0), (0.9, 0.25), (0, 1)])
def test_every_method_matches_the_best_of_all_policies(gamma, epsilon):
    for seed in range(40 if (gamma, epsilon) == (1, 0) else 8):
        env = tiny_mdp(seed, rewards=[(-2, -1, 0, 0, 0, 1), (-1, 0, 0)][seed % 2])
        policies = list(every_policy(env, epsilon))
        values = np.array([policy_value(env, policy, gamma) for policy in policies])
        best = values.max(axis=0)
        if not np.isfinite(np.fmax.reduce(values)).all():
            with pytest.raises(ValueError, match=r"optimal value of state \d is"):
                td.solve(env, gamma, epsilon=epsilon)
        elif np.isfinite(best).all():
            endless = np.array([may_never_end(env, policy) for policy in policies])
            can_end = (np.isclose(values, best) & ~endless).any(axis=0)
            for method in METHODS:
                found = td.solve(env, gamma, epsilon=epsilon, method=method)
                assert_allclose(found.v, best, rtol=0, atol=1e-8)
                assert_allclose(policy_value(env, found.policy.values, gamma), best, atol=2e-8)
                if gamma == 1:
                    assert_array_equal(~may_never_end(env, found.policy.values), can_end)


@pytest.mark.parametrize(
    "env",
    [td.envs.garnet(61), lake(9, 0.1), dense_rows(), dense_rows(0.7), dense_rows(terminal=[5])],
    ids=["garnet", "lake", "full rows", "mostly full rows", "full rows that end"],
)
def test_tolerance_bounds_the_error_of_values_and_of_the_policy(env):
    exact = textbook_policy_iteration(env, 0.99)
    for method in METHODS:
        for tolerance in (0.3, 1e-3, 1e-10):
            found = td.solve(env, 0.99, method=method, tolerance=tolerance)
            assert abs(found.v.values - exact).max() <= tolerance
            assert (exact - policy_value(env, found.policy.values, 0.99)).max() <= 2 * tolerance


@pytest.mark.parametrize("goal", [-1, 30])
def test_tolerance_bounds_the_error_without_discount(goal):
    env = td.MDP.from_grid(["S....", ".C.H.", "....G"], 0.6, {"G": goal, "C": -3, "H": -9})
    exact = textbook_policy_iteration(env, 1 - 1e-12)
    for method in METHODS:
        for tolerance in (3, 0.1, 1e-6):
            found = td.solve(env, method=method, tolerance=tolerance)
            assert abs(found.v.values - exact).max() <= tolerance
            assert (exact - policy_value(env, found.policy.values, 1)).max() <= 2 * tolerance


@pytest.mark.parametrize("method", [name for name in METHODS if name != "policy_iteration"])
@pytest.mark.parametrize("env", [td.envs.garnet(61), lake(9, 0.1), dense_rows()])
def test_each_method_gets_there_before_policy_iteration_checks_it(env, method):
    proposal = methods.METHODS[method](model_of(env, 0.99)[0], 1e-7)
    assert_allclose(proposal.v, textbook_policy_iteration(env, 0.99), rtol=0, atol=1e-4)


@every_method
def test_small_changes_are_not_mistaken_for_convergence(method):
    """Waiting pays 2 one time in a million, and so changes values by little in each sweep."""
    env = td.MDP(
        np.zeros((1, 2, 2), int),
        [[[1, 1], [0, 2]]],
        probability=[[[1, 0], [1 - 1e-6, 1e-6]]],
        terminated=[[[True, True], [False, True]]],
    )
    assert_allclose(td.solve(env, method=method, tolerance=1e-4).v, 2, atol=1e-4)


def test_a_gain_too_small_to_show_in_q_still_counts():
    """The second action's gain of 1e-5 comes once in 1e12 steps."""
    rare = 1e-12
    env = td.MDP(
        [[[1, 0], [1, 0]], [[0, 0], [0, 0]]],
        [[[1, 1], [0, 1 + 1e-5]], [[0, 0], [0, 0]]],
        probability=[[[0, 1], [1 - rare, rare]], [[1, 0], [1, 0]]],
        terminated=[[[False, True]] * 2] * 2,
    )
    assert_allclose(td.solve(env).v, 1 + 1e-5, rtol=0, atol=1e-8)


@every_method
def test_a_discount_near_one_keeps_its_digits(method):
    gamma = 1 - 2.0**-20
    v = td.solve(td.MDP([[1], [0]], [[3], [0]]), gamma, method=method).v
    assert_allclose(v[0], 3 * 2.0**20 / (1 + gamma), rtol=0, atol=1e-8)


@every_method
@pytest.mark.parametrize("settings", [{}, {"horizon": 50}])
def test_a_tolerance_below_rounding_raises(method, settings):
    with pytest.raises(ValueError, match="tolerance=1e-18 cannot be met"):
        td.solve(td.envs.garnet(10), 0.9, method=method, tolerance=1e-18, **settings)


def test_a_large_undiscounted_lake_is_optimal_and_ends():
    env = lake(30, 0.1)
    best = td.solve(env)
    assert_allclose(td.evaluate(env, best.policy).v, best.v, rtol=0, atol=1e-8)
    assert_allclose(td.solve(env, method="linear_program").v, best.v, rtol=0, atol=2e-8)
    assert (td.solve(env, horizon=3000).v <= best.v + 1e-8).all()


@pytest.mark.parametrize(
    ("method", "length"),
    [("policy_iteration", 400), ("policy_iteration", 1000), ("auto", 10_000)],
)
def test_a_first_policy_that_drifts_away_from_the_goal_does_no_harm(method, length):
    """Going right from cell k to k + 1 takes 5/3 - (5/12) / 4^k steps. Going left takes ages."""
    best = td.solve(td.envs.slippery_corridor(length), method=method)
    assert_allclose(best.start_value, 5 / 9 - 5 / 3 * (length - 1), rtol=0, atol=1e-8)


def ring(there, back, leave):
    """Two states that lead to each other; the first may also end the episode."""
    return td.MDP(
        [[1, 0], [0, 0]],
        [[there, leave], [back, 0]],
        terminated=[[False, True], [False, False]],
        legal=[[True, True], [True, False]],
        state_labels=["home", "away"],
    )


@every_method
@pytest.mark.parametrize(
    ("env", "message"),
    [
        (ring(2, -1, 100), r"state home is \+inf"),
        (ring(1e-12, 0, 100), r"state home is \+inf"),
        (ring(1, -1, -5), "state home is undefined"),
        (td.MDP([[1], [0]], [[1], [-1]]), "state 0 is undefined"),
        (td.MDP([[0], [1]], [[0], [-1]]), "state 1 is -inf"),
        (td.envs.gridworld_5x5(gamma=1), r"is \+inf"),
    ],
)
def test_a_value_that_is_not_finite_is_named(method, env, message):
    with pytest.raises(ValueError, match=message):
        td.solve(env, method=method)


@every_method
@pytest.mark.parametrize(
    ("env", "v", "leaves"),
    [
        (ring(1, -2, -5), [-5, -7], True),
        (ring(1, -1, 5), [5, 4], True),
        (ring(0.1 + 0.2, -0.3, 5), [5, 4.7], True),
        (ring(-1e-9, 0, -5), [-5, -5], True),
        (ring(0, 0, 0), [0, 0], True),
        (ring(0, 0, -1), [0, 0], False),
    ],
)
def test_a_loop_is_left_unless_staying_is_better(method, env, v, leaves):
    best = td.solve(env, method=method)
    assert_allclose(best.v, v)
    assert best.policy[0, 1] == leaves


@pytest.mark.parametrize(("gamma", "epsilon"), [(1, 0), (0.9, 0), (1, 0.3)])
@pytest.mark.parametrize("horizon", [1, 6, 256, 600])
def test_a_horizon_matches_backward_induction(gamma, epsilon, horizon):
    for seed in range(3):
        env = tiny_mdp(seed)
        v, q = best_within(env, gamma, horizon, epsilon)
        found = td.solve(env, gamma, epsilon=epsilon, horizon=horizon)
        assert_allclose(found.v, v, rtol=0, atol=1e-8)
        assert_allclose(found.q, q, rtol=0, atol=1e-8)
        assert_allclose((found.policy * found.q).sum("action"), v, rtol=0, atol=1e-8)


def test_following_the_plan_earns_the_value_claimed():
    env = td.MDP.from_gymnasium("FrozenLake-v1")
    best, (moves, reward) = td.solve(env, horizon=100), dense(env)
    v = np.zeros(16)
    for actions in best.plan.sel(steps_left=np.arange(1, 101), method="ffill").values:
        v = (reward + moves @ v)[np.arange(16), actions]
    assert_allclose(v, best.v)


def test_a_long_horizon_stops_when_settled_and_gathers_no_rounding():
    assert td.solve(td.envs.cliff_walking(), horizon=10**15).start_value == -13
    v = td.solve(td.MDP([[0]], 0.1), horizon=30_000, tolerance=1e-10).v
    assert_allclose(v, 3000, rtol=0, atol=1e-10)


def test_results_are_labelled_and_states_without_actions_are_worth_nothing():
    env = td.MDP(
        [[1, 1], [1, 1]],
        [[2, 3], [9, 9]],
        terminated=True,
        legal=[[True, True], [False, False]],
        state_labels=["in", "out"],
        action_labels=["low", "high"],
    )
    best = td.solve(env, epsilon=0.5)
    assert_allclose(best.v.sel(state=["in", "out"]), [2.75, 0])
    assert_array_equal(best.q, [[2, 3], [np.nan, np.nan]])
    assert_allclose(best.policy.sel(action="high"), [0.75, 0])


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"env": "cliff"}, TypeError, "env must be"),
        ({"gamma": 1.5}, ValueError, "gamma .* 1.5"),
        ({"gamma": [0.9, 1]}, TypeError, "gamma"),
        ({"epsilon": -0.1}, ValueError, "epsilon .* -0.1"),
        ({"horizon": 0}, ValueError, "horizon .* 0"),
        ({"method": "newton"}, ValueError, "method .* 'newton'"),
        ({"tolerance": 0}, ValueError, "tolerance .* 0"),
        ({"env": td.MDP([[0]], -1e308, gamma=0.9)}, ValueError, "float64"),
        ({"env": td.MDP([[0]], 1e308), "horizon": 300}, ValueError, "float64"),
    ],
)
def test_bad_arguments_are_named(settings, error, message):
    with pytest.raises(error, match=message):
        td.solve(**{"env": td.envs.cliff_walking(), **settings})


@every_method
@pytest.mark.parametrize("epsilon", [0, 0.2])
def test_floor_that_a_map_walls_off_changes_nothing_else(method, epsilon):
    found, clean = (
        td.solve(td.MDP.from_grid(text), method=method, epsilon=epsilon)
        for text in ("S.G#.", "S.G##")
    )
    np.testing.assert_allclose(found.v, [*clean.v[:4], -np.inf])
    np.testing.assert_allclose(found.policy[:2], clean.policy[:2])
    np.testing.assert_allclose(found.policy.sum("action"), 1)


def test_a_start_that_a_map_walls_off_is_named():
    with pytest.raises(ValueError, match="row 1, column 3 of the map"):
        td.solve(td.MDP.from_grid("G#S"))
