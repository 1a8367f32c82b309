"""The 1,000-state walk, Baird's counterexample and Mountain Car, against their definitions."""

import gymnasium
import numpy as np
import pytest
from plain_mdp import outcomes_of

import fasttd as td


def test_the_long_walk_ends_as_the_book_says():
    """S&B: state 1 ends on the left with probability 0.5, and state 950 on the right with 0.25."""
    env = td.envs.long_walk()
    assert outcomes_of(env, 0, 0)[0, -1, True] == pytest.approx(0.5)
    assert outcomes_of(env, 949, 0)[999, 1, True] == pytest.approx(0.25)
    around = {(state, 0, False): 0.005 for state in range(399, 600) if state != 499}
    assert outcomes_of(env, env.start.argmax(), 0) == pytest.approx(around)


def test_bairds_mean_update_grows_though_the_features_can_express_any_values():
    env, settings = td.envs.baird(), td.envs.baird_settings()
    assert outcomes_of(env, 6, 0) == pytest.approx({(s, 0, False): 1 / 6 for s in range(6)})
    assert outcomes_of(env, 2, 1) == pytest.approx({(6, 0, False): 1})
    x = settings["features"]
    assert (x @ settings["initial_weights"]).tolist() == [3] * 6 + [12]
    assert np.linalg.matrix_rank(x) == 7
    assert np.linalg.eigvals(x.T @ (0.99 * x[6] - x)).real.max() > 0.1


def test_the_cars_mean_step_is_gymnasiums():
    env, real = td.envs.mountain_car(41), gymnasium.make("MountainCar-v0").unwrapped
    points, ends = np.array(env.state_labels), 0
    for state in range(env.n_states - 41):  # The last position is the goal.
        for action in range(3):
            real.state = points[state]
            after, reward, terminated, *_ = real.step(action)
            outcomes = outcomes_of(env, state, action)
            assert {key[1:] for key in outcomes} == {(reward, terminated)}
            mean = sum(chance * points[key[0]] for key, chance in outcomes.items())
            assert terminated or np.abs(mean - after).max() < 1e-6
            ends += terminated
    assert ends > 0
    assert env.start @ points == pytest.approx([-0.5, 0], abs=1e-4)
