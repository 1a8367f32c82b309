"""Measures that hold a run against exact answers."""

import re

import numpy as np
import pytest
from plain_learner import random_mdp

import fasttd as td

ENV = random_mdp(3)
UNIFORM = ENV.legal / ENV.legal.sum(1, keepdims=True)


def test_greedy_return_is_undiscounted_and_leaves_training_alone():
    settings = {"episodes": 8, "window": 4, "seeds": 6, "alpha": 0.5}
    result = td.sweep(ENV, record=["greedy_return", "q"], eval_steps=5, **settings)
    np.testing.assert_array_equal(result.q, td.sweep(ENV, record="q", **settings).q)
    exact = td.evaluate(ENV, td.epsilon_greedy(result.q, 0), gamma=1, horizon=5).start_value
    np.testing.assert_allclose(result.greedy_return.sel(episode=8), exact)


@pytest.mark.parametrize(("max_steps", "expected"), [(None, -100), (30, -30)])
def test_greedy_return_of_a_policy_that_never_ends_is_finite(max_steps, expected):
    cliff = td.envs.cliff_walking(max_steps=max_steps)
    always_up = np.tile([1, 0, 0, 0], (48, 1))
    result = td.sweep(cliff, initial_q=always_up, alpha=0, steps=5, record="greedy_return")
    np.testing.assert_allclose(result.greedy_return, expected)


def test_greedy_return_of_state_values_looks_one_step_ahead():
    corridor = td.envs.slippery_corridor()
    result = td.predict(
        corridor,
        [0] * corridor.n_states,
        initial_v=td.solve(corridor).v,
        alpha=0,
        steps=4,
        record="greedy_return",
        eval_steps=500,
    )
    np.testing.assert_allclose(result.greedy_return, td.solve(corridor).start_value)


@pytest.mark.parametrize("window", [1, 5])
def test_online_regret_by_episode_is_the_optimum_less_what_was_earned(window):
    cliff, settings = td.envs.cliff_walking(gamma=0.5), {"episodes": 10, "seeds": 3}
    result = td.sweep(cliff, record="online_regret", window=window, **settings)
    assert "returns" not in result
    lost = (-13 - td.sweep(cliff, **settings).returns).cumsum("episode")
    np.testing.assert_allclose(result.online_regret, lost.sel(episode=result.episode))


def test_online_regret_allows_for_the_step_limit():
    """Within five steps nothing beats walking for five steps, and a fall costs 99 more."""
    result = td.sweep(
        td.envs.cliff_walking(),
        max_steps=5,
        episodes=9,
        seeds=4,
        record=["online_regret", "returns"],
    )
    np.testing.assert_allclose(result.online_regret, (-5 - result.returns).cumsum("episode"))


# Action 0 pays 1 and stays. Action 1 pays nothing, and leads to a state that pays 3 for ever.
INVEST = td.MDP([[0, 1], [1, 1]], [[1, 0], [3, 3]], gamma=0.9)
# Ending at once pays 2 in a step; the long way pays 0 and then 6.
DETOUR = td.MDP([[0, 1], [0, 0]], [[2, 0], [6, 6]], terminated=[[True, False], [True, True]])


@pytest.mark.parametrize(
    ("env", "max_steps", "gain"),
    [
        (INVEST, None, 3),
        (INVEST, 4, 9 / 4),
        (INVEST, 1, 1),
        (DETOUR, None, 3),
        (DETOUR, 5, 3),
        (DETOUR, 1, 2),
    ],
)
def test_online_regret_by_step_is_against_the_best_gain(env, max_steps, gain):
    settings = {"steps": 40, "max_steps": max_steps, "epsilon": 0.5}
    result = td.sweep(env, record="online_regret", window=4, seeds=[3], **settings)
    lost = (gain - td.history(env, seed=3, **settings).reward).cumsum()
    np.testing.assert_allclose(result.online_regret[0], lost[3::4], atol=1e-6)


def test_rms_error_of_a_sweep_is_from_the_target_policys_action_values():
    settings = {"algorithm": "expected_sarsa", "target_policy": UNIFORM, "episodes": 6, "seeds": 5}
    result = td.sweep(ENV, gamma=[0.5, 0.9], record=["rms_error", "q_error", "q"], **settings)
    for gamma in 0.5, 0.9:
        part = result.sel(gamma=gamma, episode=6)
        for name, exact in [
            ("rms_error", td.evaluate(ENV, UNIFORM, gamma)),
            ("q_error", td.solve(ENV, gamma)),
        ]:
            expected = np.sqrt(((part.q - exact.q) ** 2).mean(["state", "action"]))
            np.testing.assert_allclose(part[name], expected)


def test_weighted_errors_of_a_table():
    """Two states swap with chances 1/2 and 1, so they are visited 2 : 1. Only the first pays."""
    env = td.MDP([[[0, 1]], [[0, 0]]], [[1], [0]], probability=np.full((2, 1, 2), 0.5), gamma=0.5)
    record = ["v", "value_error", "projected_error", "rms_error"]
    result = td.predict(env, [0, 0], steps=6, seeds=5, record=record).sel(step=6)
    v, shares = result.v.to_numpy(), np.array([2, 1]) / 3
    gaps = v - [1.6, 0.8]
    np.testing.assert_allclose(result.value_error, np.sqrt(gaps**2 @ shares))
    np.testing.assert_allclose(result.rms_error, np.sqrt((gaps**2).mean(1)))
    bellman = [1, 0] + 0.5 * v @ np.array([[0.5, 0.5], [1, 0]]).T - v
    np.testing.assert_allclose(result.projected_error, np.sqrt(bellman**2 @ shares))


@pytest.mark.parametrize(
    ("env", "arguments", "message"),
    [
        (ENV, {"record": "rms_error"}, "record='rms_error' needs a target_policy"),
        (ENV, {"eval_steps": 5}, "eval_steps has no effect unless record has 'greedy_return'"),
        (ENV, {"eval_steps": 0, "record": "greedy_return"}, "eval_steps must be at least 1"),
        (ENV, {"record": "value_error"}, "not 'value_error'"),
        (ENV, {"record": "weights_over_time"}, "needs a network or features"),
        (ENV, {"record": "online_regret", "exploring_starts": True}, "environment's own starts"),
        (
            td.MDP([[0, 0]], 1, terminated=[[False, True]], gamma=0.9),
            {"record": "online_regret"},
            "online_regret needs a finite optimum",
        ),
        (td.envs.blocking_maze(), {"record": "online_regret", "window": 2}, "use window=1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_measure_that_cannot_be_taken_is_refused(env, arguments, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        td.sweep(env, episodes=2, **arguments)
