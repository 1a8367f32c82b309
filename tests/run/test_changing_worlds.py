"""Runs on `MDP.switching`, and runs that start anywhere."""

import numpy as np
import pytest
from plain_learner import random_mdp

import fasttd as td

# Two steps make an episode. The first action pays 1 a step, until the second pays 3 instead.
PHASES = [
    td.MDP([[1, 1], [0, 0]], [pay, pay], terminated=[[False] * 2, [True] * 2])
    for pay in ([1, 0], [0, 3])
]
ENV = td.MDP.switching(PHASES, at=7)


def test_the_world_changes_after_that_many_steps_of_each_run():
    steps = td.history(ENV, epsilon=1, steps=20)
    expected = np.where(steps.index < 7, 1 - steps.action, 3 * steps.action)
    np.testing.assert_array_equal(steps.reward, expected)
    assert steps.episode.tolist() == [n // 2 + 1 for n in range(20)]


@pytest.mark.parametrize("settings", [{}, {"planning_steps": 2, "planning_bonus": 0.01}], ids=str)
def test_runs_on_worlds_that_switch_at_other_times_have_their_own_bits(settings):
    first, second = (random_mdp(seed, masked=False) for seed in (0, 1))
    envs = [td.MDP.switching([first, second], at=at) for at in (5, 31, 10**6)]
    envs += [td.MDP.switching([second, first, second], at=[9, 10]), first]
    settings = settings | {"episodes": 12, "seeds": 7, "record": ["returns", "q"]}
    result = td.sweep(envs, **settings)
    for label, env in enumerate(envs):
        np.testing.assert_array_equal(result.q.sel(env=label), td.sweep(env, **settings).q)
    np.testing.assert_array_equal(result.q.sel(env=2), result.q.sel(env=4))
    assert not result.q.sel(env=1).equals(result.q.sel(env=4))


@pytest.mark.parametrize(("budget", "n_early"), [({"steps": 12}, 7), ({"episodes": 6}, 3)])
def test_a_table_is_held_against_the_phase_of_its_last_step(budget, n_early):
    always_first = np.tile([1.0, 0], (2, 1))
    record = ["regret", "greedy_return", "q_error"]
    result = td.sweep(ENV, initial_q=always_first, alpha=0, **budget, seeds=5, record=record)
    is_early = np.arange(*budget.values()) < n_early
    errors = [np.sqrt(((td.solve(phase).q - always_first) ** 2).mean()) for phase in PHASES]
    for name, early, late in [("regret", 0, 6), ("greedy_return", 2, 0), ("q_error", *errors)]:
        expected = np.tile(np.where(is_early, early, late), (5, 1))
        np.testing.assert_allclose(result[name], expected, atol=1e-9, err_msg=name)


def test_online_regret_is_against_the_phase_in_force():
    settings = {"behaviour_policy": [0, 0], "record": "online_regret"}
    by_step = td.sweep(ENV, steps=12, window=2, **settings).online_regret[0]
    np.testing.assert_allclose(by_step, [0, 0, 0, 3, 9, 15], atol=1e-6)
    # The fourth episode begins in the old world, where it could earn 2, and earns 1.
    by_episode = td.sweep(ENV, episodes=6, **settings).online_regret[0]
    np.testing.assert_allclose(by_episode, [0, 0, 0, 1, 7, 13], atol=1e-6)


def test_prediction_follows_the_change():
    result = td.predict(ENV, [0, 0], alpha=1, episodes=6, record=["v_over_time", "rms_error"])
    assert result.v_over_time[0, :, 0].values.tolist() == [1, 2, 2, 2, 0, 0]
    np.testing.assert_allclose(result.rms_error[0], np.sqrt([0.5, 0, 0, 2, 0, 0]))


def test_exploring_starts_are_uniform_over_states_and_then_legal_actions():
    env, n = random_mdp(4), 20_000
    result = td.sweep(env, exploring_starts=True, max_steps=1, episodes=n, record="visits")
    chances = env.legal / env.legal.sum(1, keepdims=True) / env.n_states
    assert (abs(result.visits[0] - n * chances) <= 4 * np.sqrt(n * chances)).all()
