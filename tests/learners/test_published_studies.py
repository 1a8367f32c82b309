"""The later learners on their papers' problems, against independent reproductions."""

import numpy as np
from replaying import assert_near

import fasttd as td


def test_maxmin_q_learning_has_less_maximisation_bias():
    env = td.envs.maximisation_bias()
    result = td.sweep(
        env, algorithm="maxmin_q", n_tables=[2, 4], episodes=300, window=10, seeds=20_000
    )
    assert_near(result.lengths.sel(episode=300) - 1, [0.0699, 0.0514], 0.0005)


def test_q_sigma_on_the_stochastic_windy_grid():
    settings = {"sigma": [0, 0.5, 1], "n_step": 5, "alpha": 0.4, "episodes": 100, "window": 100}
    result = td.sweep(td.envs.windy_gridworld(slip=0.1), algorithm="q_sigma", seeds=500, **settings)
    errors = np.array([6.8, 6.9, 11.2]) / np.sqrt(1500)
    assert_near(result.returns.squeeze("episode"), [-78.7, -72.3, -81.5], errors)


def test_differential_q_learning_finds_the_best_gain_of_access_control():
    result = td.sweep(
        td.envs.access_control(),
        algorithm="differential_q",
        alpha=td.schedules.exponential(0.1, 1 - 2.5e-6, by="step"),
        eta=0.1,
        epsilon=0.5,
        steps=2_000_000,
        seeds=16,
        record="average",
    )
    assert_near(result.average, 2.747642)
    assert result.average.std() < 0.03


def rewards_after(env, steps, **settings):
    """The reward per step in the last 1,000, without and with Dyna-Q+'s bonus."""
    settings |= {"alpha": 1, "planning_steps": 50, "steps": steps, "window": 1000, "seeds": 32}
    result = td.sweep(env, record="rewards", **settings)
    return result.rewards.sel(step=steps).transpose("planning_bonus", "seed").values


def test_only_dyna_q_plus_finds_the_shortcut():
    """The old way takes 16 steps, and the new one 10."""
    plain, plus = rewards_after(td.envs.shortcut_maze(), 6000, planning_bonus=[0, 1e-3])
    assert np.median(plain) < 1 / 16 < plus.min()


def test_dyna_q_plus_gets_round_a_new_wall():
    """The way round takes 16 steps, and exploring costs a few more."""
    plain, plus = rewards_after(td.envs.blocking_maze(), 3000, planning_bonus=[0, 1e-3])
    assert 1 / 25 < plus.mean() < 1 / 16
    assert plain.mean() < plus.mean() - 4 * plain.std() / np.sqrt(32)


def test_monte_carlo_with_exploring_starts_solves_blackjack():
    env = td.envs.blackjack(max_steps=30)
    result = td.sweep(
        env,
        algorithm="monte_carlo",
        first_visit=True,
        exploring_starts=True,
        epsilon=0,
        alpha=td.schedules.visit_count(),
        episodes=2_000_000,
        record="q",
    )
    learned = td.evaluate(env, td.epsilon_greedy(result.q.sel(seed=0), 0)).start_value
    assert abs(learned - td.solve(env).start_value) < 0.002
