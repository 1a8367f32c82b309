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
from fasttd.exact.model import Tolerance, model_of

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
    reward = rng.normal(size=(37, 3))
    reward[terminal or []] = 0
    return td.MDP.from_matrices(moves, reward, terminal=terminal)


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
        known = np.fmax.reduce(values)
        if known[0] == -np.inf or not (known < np.inf).all():
            with pytest.raises(ValueError, match=r"optimal value of state \d is"):
                td.solve(env, gamma, epsilon=epsilon)
        elif not np.isnan(best).any():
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
    proposal = methods.METHODS[method](model_of(env, 0.99)[0], Tolerance(1e-7))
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
        (td.MDP([[0], [1]], [[0], [-1]], start=1), "state 1 is -inf: .* no way to end"),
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
        td.solve(td.MDP.from_grid("G#S", gamma=0.9), 1)


def pit_or_home(scale=1):
    """From 0, jump into a pit that costs 1 for ever, or walk home for 5."""
    ends = [[False, True], [False, False]]
    return td.MDP([[1, 0], [1, 1]], scale * np.array([[0, -5], [-1, -1]]), terminated=ends)


@every_method
def test_a_dead_end_that_can_be_avoided_is_worth_minus_infinity(method):
    best = td.solve(pit_or_home(), method=method)
    assert_array_equal(best.q, [[-np.inf, -5], [-np.inf, -np.inf]])
    assert_array_equal(best.v, [-5, -np.inf])
    assert (best.start_value, best.policy[0, 1]) == (-5, 1)
    assert_array_equal(td.evaluate(pit_or_home(), best.policy).q, best.q)
    with pytest.raises(ValueError, match="state 0 is -inf"):  # Exploring falls in some day.
        td.solve(pit_or_home(), method=method, epsilon=0.1)


def test_a_dead_end_does_not_leak_through_dense_rows():
    moves = np.zeros((40, 2, 40))
    moves[:38, 0, 1:39], moves[:38, 1, 2:], moves[39, :, 39] = 1 / 38, 1 / 38, 1
    best = td.solve(td.MDP.from_matrices(moves, -np.ones((40, 2)), terminal=[38]))
    assert_allclose(best.q[0], [-38, -np.inf])


@pytest.mark.parametrize("scale", [1, 1e12])
def test_regret_and_q_error_leave_a_dead_end_out(scale):
    """With q = 0 the only finite error is that of walking home, and ties may jump."""
    settings = {"alpha": 0, "episodes": 1, "max_steps": 7, "record": ["q_error", "regret"]}
    result = td.sweep(pit_or_home(scale), **settings)
    assert_allclose(result.q_error, 5 * scale)
    assert_allclose(result.regret, ((6 + 5) / 2 - 5) * scale)


@every_method
@pytest.mark.parametrize("scale", [1e6, 1e9, 1e40])
def test_the_default_tolerance_takes_rewards_in_any_unit(method, scale):
    for env, gamma in [(td.envs.garnet(40), 0.999), (lake(6, 0.1), 1)]:
        offsets, next_state, probability, reward, terminated, _ = env.outcomes
        shape = (*env.legal.shape, offsets[1])
        dollars = td.MDP(
            next_state.reshape(shape),
            scale * reward.reshape(shape),
            probability=probability.reshape(shape),
            terminated=terminated.reshape(shape),
        )
        exact = textbook_policy_iteration(env, min(gamma, 1 - 1e-13))
        best = td.solve(dollars, gamma, method=method)
        assert_allclose(best.v / scale, exact, rtol=1e-9, atol=1e-9)
        followed = td.evaluate(dollars, best.policy, gamma, method="iteration")
        assert_allclose(followed.v / scale, exact, rtol=1e-9, atol=1e-9)


def large_random(shift, ending, n=12_000):
    rng, shape = np.random.default_rng(0), (n, 3, 3)
    return td.MDP(
        rng.integers(n, size=shape),
        rng.normal(shift, size=shape[:2]),
        probability=rng.dirichlet(np.ones(3), shape[:2]),
        terminated=ending(rng, shape),
    )


@pytest.mark.parametrize(
    ("shift", "ending"),
    [
        (-1.2, lambda rng, shape: rng.random(shape) < 0.02),
        (0, lambda _, shape: np.indices(shape)[2] == 0),
    ],
)
def test_a_large_undiscounted_problem_with_gains_and_losses_agrees_with_plain_sweeps(shift, ending):
    env = large_random(shift, ending)
    _, next_state, probability, reward, terminated, _ = env.outcomes
    v, change = np.zeros(env.n_states), np.inf
    while change > 1e-12:
        outcomes = probability * (reward + np.where(terminated, 0, v[next_state]))
        swept = outcomes.reshape(-1, 3, 3).sum(axis=2).max(axis=1)
        v, change = swept, abs(swept - v).max()
    assert_allclose(td.solve(env).v, v, rtol=0, atol=1e-8)


def test_a_large_problem_whose_loops_gain_is_refused():
    with pytest.raises(ValueError, match=r"\+inf"):
        td.solve(large_random(0, lambda rng, shape: rng.random(shape) < 0.02))


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_default_tolerance_suits_rewards_in_any_unit(unit):
    env = td.MDP([[0, 1], [1, 0]], unit * np.array([[1, 0], [3, 0]]), gamma=0.9)
    assert_allclose(td.solve(env).v / unit, [27, 30], rtol=1e-8)
