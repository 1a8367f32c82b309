"""Sutton and Barto's experiments (2nd edition), against independent reproductions of them."""

import numpy as np
import pytest

import fasttd as td

RULES = ["q_learning", "sarsa", "expected_sarsa"]
CLIFF = td.envs.cliff_walking()


def assert_near(per_seed, expected, their_error):
    """Within four of the standard error of the difference."""
    error = np.hypot(per_seed.std("seed") / np.sqrt(per_seed.seed.size), their_error)
    np.testing.assert_array_less(abs(per_seed.mean("seed") - np.array(expected)) / error, 4)


@pytest.mark.parametrize(
    ("episodes", "means", "sds"),
    [
        (slice(1, 50), [-112.08, -109.43, -89.64], [10.1, 9.4, 5.8]),
        (slice(101, 500), [-49.82, -27.70, -21.01], [3.6, 3.7, 1.0]),
    ],
)
def test_cliff_walking(episodes, means, sds):
    result = td.sweep(CLIFF, algorithm=RULES, alpha=0.5, episodes=500, seeds=2000, window=50)
    scores = result.returns.sel(episode=episodes).mean("episode")
    assert_near(scores, means, np.array(sds) / np.sqrt(20_000))
    np.testing.assert_allclose(scores.std("seed"), sds, rtol=0.1)


def test_figure_6_3_interim():
    alpha = [0.1, 0.5, 0.9, 1.0]
    result = td.sweep(CLIFF, algorithm=RULES, alpha=alpha, episodes=100, window=100, seeds=1000)
    expected = [
        [-150.0, -80.5, -73.3, -74.7],
        [-139.3, -71.3, -68.8, -72.2],
        [-134.0, -56.2, -45.5, -44.2],
    ]
    assert_near(result.returns.squeeze("episode"), expected, 0.1)


def test_figure_6_3_asymptotic():
    result = td.sweep(
        CLIFF, algorithm=RULES, alpha=[0.5, 0.9], episodes=100_000, window=100_000, seeds=10
    )
    scores = result.returns.mean(["seed", "episode"])
    np.testing.assert_allclose(scores, [[-51, -51], [-27, -85], [-21, -21]], rtol=0.05)


def test_sarsa_after_every_step_and_after_the_episode():
    settings = {
        "algorithm": "sarsa",
        "alpha": [0.5, 0.1],
        "episodes": 500,
        "window": 100,
        "seeds": 1000,
    }
    stepwise = td.sweep(CLIFF, **settings).returns[..., 1:].mean("episode")
    assert_near(stepwise, [-27.7, -29.4], 0.05)
    deferred = td.sweep(CLIFF, update="episode", max_steps=500, **settings)
    assert_near(deferred.returns[..., 1:].mean("episode"), [-57.3, -24.8], 0.5)


def test_windy_gridworld():
    env = td.envs.windy_gridworld()
    result = td.sweep(env, algorithm="sarsa", alpha=0.5, steps=8000, window=8000, seeds=500)
    episodes = result.episodes.squeeze("step")
    assert_near(episodes, 160, 0.5)
    assert episodes.std() == pytest.approx(10, rel=0.15)


def test_maximisation_bias():
    env = td.envs.maximisation_bias()
    result = td.sweep(env, algorithm=["q_learning", "double_q"], episodes=300, seeds=40_000)
    left = result.lengths - 1
    assert_near(left.sel(episode=slice(291, 300)).mean("episode"), [0.1193, 0.0685], 0.0005)
    assert left[0].mean("seed").max() == pytest.approx(0.94, abs=0.02)


def test_five_state_walk():
    env = td.envs.random_walk()
    result = td.predict(
        env, [0] * 5, alpha=[0.05, 0.1, 0.15], initial_v=0.5, episodes=100, seeds=1000
    )
    # Read off the book's figure, of 100 runs.
    assert_near(result.rms_error.sel(episode=100), [0.035, 0.055, 0.07], 0.002)


def test_figure_7_2():
    env, alpha = td.envs.random_walk(19, -1), np.linspace(0.05, 1, 20)
    result = td.predict(
        env, [0] * 19, alpha=alpha, n_step=[1, 2, 4, 8], episodes=10, window=10, seeds=400
    )
    error = result.rms_error.mean(["seed", "episode"])
    np.testing.assert_allclose(error.min("alpha"), [0.35, 0.28, 0.27, 0.28], atol=0.015)
    np.testing.assert_allclose(error.idxmin("alpha"), [0.8, 0.6, 0.38, 0.22], atol=0.08)


def test_dyna_maze():
    result = td.sweep(td.envs.dyna_maze(), planning_steps=[0, 5, 50], episodes=50, seeds=400)
    first = result.lengths.sel(episode=1)
    assert_near(first, 868.7, 0)  # The exact hitting time of a random walk.
    assert (first == first[0]).all()  # Planning leaves the stream that acts alone.
    settled = (result.lengths.median("seed") <= 25).idxmax("episode")
    np.testing.assert_allclose(settled, [25, 5, 3], rtol=0.25)
