"""Linear values: control against the plain learner, and prediction against the exact answers."""

import numpy as np
import pytest
from plain_learner import random_mdp
from replaying import (
    assert_near,
    binary_features,
    check_control,
    dense_features,
    even_features,
    named,
    random_policy,
    scaled_groups,
    sparse_features,
)
from scipy import sparse

import fasttd as td

SARSA = {"algorithm": "sarsa"}
ENV = random_mdp(3)


@pytest.mark.parametrize(
    "settings",
    [
        {"features": binary_features, "trace_decay": 0.8, "trace": "replacing"} | SARSA,
        {"features": dense_features, "trace_decay": 0.8, "algorithm": "expected_sarsa"},
        {"features": sparse_features, "trace_decay": 0.8, "trace": "dutch"} | SARSA,
        {"features": scaled_groups, "n_step": 3},
        {"features": sparse_features, "algorithm": "monte_carlo"},
        {"features": sparse_features, "planning_steps": 2},
        {"features": sparse_features, "update": "episode"} | SARSA,
        {"features": sparse_features, "algorithm": "double_q"},
        {"features": dense_features, "algorithm": "differential_sarsa", "eta": 0.2},
    ],
    ids=named,
)
def test_control_with_every_kind_of_credit(settings):
    for seed in range(3):
        env = random_mdp(seed)
        check_control(env, behaviour_policy=random_policy(env), alpha=0.1, **settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"features": even_features, "epsilon": 0},
        {"features": dense_features, "algorithm": "actor_critic", "actor_alpha": 0.1},
    ],
    ids=named,
)
def test_a_learner_acts_on_its_linear_values(settings):
    for seed in range(3):
        plain = check_control(random_mdp(seed), alpha=0.1, **settings)
        assert all(probabilities[action] > 0 for action, probabilities in plain.choices)


def test_one_hot_features_give_the_tables_results():
    settings = {"episodes": 40, "seeds": 11, "record": ["q", "returns"], "threads": 1}
    table, linear = td.sweep(ENV, **settings), td.sweep(ENV, features=sparse.eye(6), **settings)
    np.testing.assert_array_equal(linear.returns, table.returns)
    np.testing.assert_allclose(linear.q, table.q, rtol=1e-12)


def test_features_can_be_an_axis_and_each_run_keeps_its_bits():
    choices = {"dense": dense_features(ENV), "sparse": sparse.csr_array(sparse_features(ENV))}
    settings = {"episodes": 40, "seeds": 11, "record": ["q", "weights"], "threads": 1}
    both = td.sweep(ENV, features=choices, **settings)
    for label, features in choices.items():
        alone, among = td.sweep(ENV, features=features, **settings), both.sel(features=label)
        np.testing.assert_array_equal(among.q, alone.q)
        np.testing.assert_array_equal(among.weights.dropna("feature"), alone.weights)


@pytest.mark.parametrize("credit", [{}, {"n_step": 3}, {"trace_decay": 0.8}], ids=named)
@pytest.mark.parametrize("behaviour_seed", [0, 1], ids=["on policy", "off policy"])
def test_mean_weights_reach_the_fixed_point(behaviour_seed, credit):
    policy = random_policy(ENV)
    task = {"features": dense_features(ENV), "behaviour_policy": random_policy(ENV, behaviour_seed)}
    alpha = td.schedules.exponential(0.05, 0.9998)
    result = td.predict(
        ENV, policy, alpha=alpha, episodes=30_000, seeds=24, record="weights", **task, **credit
    )
    assert_near(result.weights, td.fixed_point(ENV, policy, **task, **credit).weights)
    with pytest.raises(AssertionError):  # The runs are precise enough to tell the two apart.
        assert_near(result.weights, td.best_fit(ENV, policy, **task).weights)


def test_recorded_errors_are_those_of_the_values():
    """The distribution and the projection are worked out here from the definitions."""
    env, settings = td.envs.baird(max_steps=20), td.envs.baird_settings()
    record = ["v", "value_error", "projected_error"]
    result = td.predict(env, **settings, alpha=0.01, episodes=5, seeds=3, record=record)
    v, last = result.v.values, result.sel(episode=5)
    np.testing.assert_allclose(last.value_error, np.sqrt(np.mean(v**2, 1)))
    bellman = 0.99 * v[:, 6:] - v  # The features span everything, so projecting changes nothing.
    np.testing.assert_allclose(last.projected_error, np.sqrt(np.mean(bellman**2, 1)))


def test_on_bairds_problem_td_diverges_and_tdc_does_not():
    env, settings = td.envs.baird(), td.envs.baird_settings()
    settings |= {"steps": 200_000, "window": 20_000, "seeds": 11, "record": "projected_error"}
    assert td.predict(env, **settings, alpha=0.01).diverged.all()
    tdc = td.predict(env, **settings, algorithm="tdc", alpha=0.005, beta=0.05)
    assert not tdc.diverged.any()
    assert tdc.projected_error.sel(step=200_000).max() < 0.01  # It starts at 8.2.


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"features": np.eye(5)}, r"features has shape \(5, 5\)"),
        ({"features": {"a": np.eye(6), "b": np.full((6, 1), np.nan)}}, "'b'.* nan at state 0"),
        ({"features": np.eye(6), "initial_weights": np.ones(4)}, "initial_weights.*4"),
        ({"features": np.eye(6), "initial_weights": [0, 0, np.inf, 0, 0, 0]}, "initial_weights"),
        ({"initial_weights": 1}, "initial_weights"),
        ({"record": "weights"}, "weights"),
    ],
)
def test_bad_features_and_weights_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        td.sweep(ENV, episodes=1, **arguments)
    with pytest.raises(ValueError, match=message):
        td.predict(ENV, random_policy(ENV), episodes=1, **arguments)
