import numpy as np
import pytest
import xarray as xr
from brute_force import every_policy, gain_and_bias, restarted, tiny_mdp

import fasttd as td

METHODS = ["auto", "policy_iteration", "value_iteration"]


def solve(env, **settings):
    return td.solve(env, criterion="average", **settings)


def evaluate(env, policy, **settings):
    return td.evaluate(env, policy, criterion="average", **settings)


def close(found, expected, tolerance=1e-8):
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


def split_mdp(seed):
    """Never ends. Moves are mostly certain and upward, which makes periods and several classes."""
    rng, shape = np.random.default_rng(seed), (5, 2, 2)
    lowest = np.array([0, 1, 1, 3, 4 - seed % 2])[:, None, None]
    chance = rng.choice([1, 1, 1, 0.3], shape[:2])
    return td.MDP(
        rng.integers(lowest, np.array([5, 3 + seed % 3, 3, 5, 5])[:, None, None], shape),
        rng.integers(-2, 3, shape[:2]),
        probability=np.stack([chance, 1 - chance], axis=-1),
        start=rng.dirichlet(np.ones(5)),
    )


def check_against_every_policy(env, epsilon, methods):
    gains, biases = np.moveaxis([gain_and_bias(env, p) for p in every_policy(env, epsilon)], 1, 0)
    gain = gains.max(axis=0)
    bias = biases[(gains > gain - 1e-9).all(axis=1)].max(axis=0)
    for method in methods:
        best = solve(env, epsilon=epsilon, method=method)
        close(best.state_gain, gain)
        close(best.gain, gain @ env.start)
        close(best.v, bias)
        close(gain_and_bias(env, best.policy.values), [gain, bias])
        if not epsilon:
            close(best.q.max("action"), bias)


@pytest.mark.parametrize("problem", [tiny_mdp, split_mdp])
@pytest.mark.parametrize("epsilon", [0, 0.2])
def test_the_optimum_is_the_best_of_all_policies(problem, epsilon):
    for seed in range(30):
        check_against_every_policy(problem(seed), epsilon, METHODS[: 3 if seed < 3 else 2])


@pytest.mark.parametrize("problem", [tiny_mdp, split_mdp])
@pytest.mark.parametrize("method", ["auto", "linear_solve", "iteration"])
def test_a_batch_of_policies_has_the_gains_and_biases_of_the_limiting_matrix(problem, method):
    for seed in range(10):
        env = problem(seed)
        policies = np.array([*every_policy(env), *every_policy(env, 0.3)])
        gain, bias = np.moveaxis([gain_and_bias(env, policy) for policy in policies], 1, 0)
        found, (moves, reward) = evaluate(env, policies, method=method), restarted(env)
        close(found.state_gain, gain)
        close(found.gain, gain @ env.start)
        close(found.v, bias)
        q = reward + np.einsum("san,pn->psa", moves, bias - gain)
        close(found.q, np.where(env.legal, q, np.nan))


def test_access_control_has_the_published_gain_and_policy():
    best = solve(td.envs.access_control())
    close(best.gain, 2.747642, 1e-6)
    accepts = best.policy.sel(action="accept")
    assert [int(accepts.sel(state=(free, 2))) for free in range(1, 11)] == [0] * 3 + [1] * 7
    assert not any(accepts.sel(state=(free, 1)) for free in range(1, 11))


def test_a_long_cycle_has_a_sawtooth_of_values():
    n = 5000
    state = np.arange(n)
    best = solve(td.MDP((state[:, None] + 1) % n, (state == n - 1)[:, None]))
    close(best.gain, 1 / n, 1e-15)
    close(best.v, (state - (n - 1) / 2) / n)


def test_episodes_start_again_at_no_cost_in_time():
    maze = td.envs.dyna_maze()
    best = solve(maze)
    close(best.gain, 1 / 14)
    assert (best.v[~maze.legal.any(axis=1)] == 0).all()
    bandit = td.MDP([[0, 0], [0, 0]], [[1, 2], [6, 3]], terminated=True, start=[0.25, 0.75])
    close(solve(bandit).gain, 0.25 * 2 + 0.75 * 6)


def test_a_prize_never_makes_up_for_a_lower_gain():
    best = solve(td.MDP([[0, 1], [1, 1]], [[1, 1000], [0, 0]]))
    assert best.state_gain.values.tolist() == [1, 0]
    assert best.q.values.tolist() == [[0, -np.inf], [0, 0]]


def test_a_huge_penalty_costs_no_accuracy():
    env = td.MDP([[1, 0], [0, 1]], [[0.1, -1e30], [0.4, 0.2]])
    for method in METHODS:
        best = solve(env, method=method)
        close(best.gain, 0.25)
        close(best.v, [-0.075, 0.075])


def test_a_long_river_is_swum_although_its_source_is_almost_never_seen():
    env = td.envs.river_swim(3000)
    best, (offsets, next_state, probability, reward, *_) = solve(env), env.outcomes
    assert (best.policy[:, 1] == 1).all()
    pair = np.repeat(np.arange(env.legal.size), np.diff(offsets))
    up, down = (
        np.bincount(pair, probability * (next_state - pair // 2 == step))[1::2] for step in (1, -1)
    )
    shares = np.cumprod(np.append(1, (down[1:] / up[:-1])[::-1]))[::-1]  # Detailed balance.
    close(best.gain, shares @ np.bincount(pair, probability * reward)[1::2] / shares.sum())


def test_a_rarely_seen_state_that_looks_busy_is_not_trusted_as_home():
    # States 1 to 50 all lead to state 0, but the chain drifts away from them up a long ladder.
    n, state = 1000, np.arange(1000)
    moves = np.stack([np.minimum(state + 1, n - 1), state - 1], axis=-1)
    moves[0], moves[1:51] = [0, 51], 0
    moves[51, 1] = 1
    env = td.MDP(moves[:, None], (state == n - 1)[:, None], probability=[0.9, 0.1])
    close(evaluate(env, np.zeros(n, int)).gain, 8 / 9)


@pytest.mark.parametrize("method", METHODS[:2])
def test_the_optimality_equations_hold_on_ladders_with_many_classes(method):
    for seed in range(40):
        rng, shape = np.random.default_rng(seed), (40, 2, 2)
        next_state = (np.arange(40)[:, None, None] + rng.integers(-1, 2, shape)).clip(0, 39)
        chances = rng.dirichlet([3, 3], shape[:2])
        env = td.MDP(next_state, rng.normal(size=shape[:2]), probability=chances)
        best, (moves, reward) = solve(env, method=method), restarted(env)
        gain, bias = gain_and_bias(env, best.policy.values)
        close(best.state_gain, gain)
        close((moves @ gain).max(axis=1), gain)
        q = np.where(moves @ gain > gain[:, None] - 1e-12, reward + moves @ bias, -np.inf)
        close(q.max(axis=1), gain + bias, 1e-6)


@pytest.mark.parametrize("tolerance", [1e-2, 1e-11])
def test_tolerance_bounds_the_error_on_a_larger_problem(tolerance):
    env = td.envs.garnet(150, 3, 2)
    best, (moves, reward) = solve(env, tolerance=tolerance), restarted(env)
    gain, bias = gain_and_bias(env, best.policy.values)
    close(best.state_gain, gain, tolerance)
    close(best.v, bias, tolerance)
    close((reward + moves @ bias).max(axis=1), gain + bias, tolerance)


def test_a_batch_keeps_its_labels():
    env = td.envs.river_swim()
    epsilon = xr.DataArray([0.0, 0.5], coords={"epsilon": [0.0, 0.5]})
    best = solve(env)
    found = evaluate(env, td.epsilon_greedy(best.q, epsilon))
    close(found.gain.sel(epsilon=0), best.gain)
    assert found.gain.sel(epsilon=0.5) < best.gain


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gamma": 0.9}, "leave out gamma"),
        ({"horizon": 5}, "leave out horizon"),
        ({"method": "linear_program"}, "method under criterion='average'"),
        ({"tolerance": 1e-30}, "cannot be met"),
        ({"criterion": "mean"}, "criterion"),
    ],
)
def test_what_cannot_be_done_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        td.solve(td.envs.river_swim(), **{"criterion": "average"} | settings)
