"""A reward such as -1e30 costs the other values no digits."""

import numpy as np
import pytest
from brute_force import METHODS
from numpy.testing import assert_allclose

import fasttd as td

every_method = pytest.mark.parametrize("method", METHODS)


@every_method
@pytest.mark.parametrize("penalty", [1e9, 1e30, np.finfo(float).max])
@pytest.mark.parametrize("settings", [{"gamma": 0.95}, {"gamma": 1}, {"horizon": 700}])
def test_a_huge_penalty_gives_the_answer_of_a_mask(method, penalty, settings):
    rng = np.random.default_rng(0)
    next_state, reward = rng.integers(30, size=(30, 3, 3)), rng.normal(size=(30, 3))
    given = {"probability": [0.6, 0.39, 0.01], "terminated": [[[False, False, True]]]}
    legal = np.arange(90).reshape(30, 3) % 4 > 0
    masked = td.solve(td.MDP(next_state, reward, legal=legal, **given), **settings)
    env = td.MDP(next_state, np.where(legal, reward, -penalty), **given)
    assert_allclose(td.solve(env, method=method, **settings).v, masked.v, rtol=0, atol=2e-8)


@every_method
@pytest.mark.parametrize("settings", [{"gamma": 0.99}, {"gamma": 1}, {"horizon": 5000}])
def test_a_state_that_must_pay_a_huge_penalty_costs_the_others_no_digits(method, settings):
    """State 0 earns 1 or 2 a step until it ends, once in 100 steps, unless it goes to state 1."""
    env = td.MDP(
        [[[0, 0], [0, 0], [1, 1]], [[1, 1]] * 3],
        [[1, 2, 9], [-1e30] * 3],
        probability=[0.99, 0.01],
        terminated=[[[False, True]] * 3, [[True, True]] * 3],
    )
    expected = 2 / (1 - 0.99 * settings.get("gamma", 1)), -1e30
    assert_allclose(td.solve(env, method=method, **settings).v, expected, rtol=1e-10)
    assert_allclose(td.evaluate(env, [1, 0], **settings).v, expected, rtol=1e-10)


def test_a_huge_penalty_is_paid_where_that_is_best():
    env = td.MDP([[0, 0]], [[-1, -1e7]], terminated=[[False, True]])
    assert td.solve(env).start_value == td.solve(env, 1 - 2.0**-30).start_value == -1e7
