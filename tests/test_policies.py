import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

import fasttd as td
from fasttd.policies import as_probabilities

NAN, INF = np.nan, np.inf
RULES = [td.epsilon_greedy, td.boltzmann]


@pytest.fixture
def env():
    """Three states and two actions: state 1 has one legal action, and state 2 none."""
    return td.MDP(
        [[1, 2], [2, 2], [2, 2]],
        np.zeros((3, 2)),
        terminated=[[False, True], [True, True], [True, True]],
        legal=[[True, True], [False, True], [False, False]],
    )


def test_epsilon_greedy_explores_every_legal_action_and_shares_ties():
    assert_allclose(td.epsilon_greedy([0.2, 0.9, 0.4], 0.3), [0.1, 0.8, 0.1])
    assert_allclose(td.epsilon_greedy([2, 2, 1, NAN], 0.3), [0.45, 0.45, 0.1, 0])


def test_boltzmann_is_the_softmax():
    q = np.random.default_rng(0).normal(size=(2, 5, 3))
    assert_allclose(td.boltzmann(q, 0.7), softmax(q / 0.7, axis=-1))


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("setting", [0, 1e-3, 0.3, 1])
def test_nan_is_illegal(rule, setting):
    q = [[NAN, 1, 1], [NAN, NAN, NAN], [NAN, -INF, -INF]]
    assert_allclose(rule(q, setting), [[0, 0.5, 0.5], [0, 0, 0], [0, 0.5, 0.5]])


def test_boltzmann_does_not_overflow():
    assert_allclose(td.boltzmann([1e4, 1e4 - 1e-3, -1e4], 1e-3), softmax([0, -1, -INF]), 1e-8)
    assert_array_equal(td.boltzmann([INF, 1e308, -1e308], 1e-300), [1, 0, 0])


@pytest.mark.parametrize("rule", RULES)
def test_labels_are_kept_and_a_swept_setting_is_aligned(rule):
    q = xr.DataArray(
        np.random.default_rng(0).normal(size=(3, 2, 4)),
        {"action": list("abc"), "epsilon": [0.1, 0.5], "state": range(4)},
    )
    policy = rule(q, q.epsilon).sel(epsilon=0.5)
    assert policy.dims == ("state", "action")
    assert list(policy.action) == list("abc")
    assert_array_equal(policy, rule(q.values[:, 1].T, 0.5))


@pytest.mark.parametrize(
    ("rule", "q", "setting", "message"),
    [
        (td.epsilon_greedy, [1, 2], 1.5, "epsilon .* 1.5"),
        (td.boltzmann, [1, 2], -1, "temperature .* -1"),
        (td.boltzmann, 3.0, 1, "q must have actions"),
        (td.epsilon_greedy, xr.DataArray([1, 2]), xr.DataArray([0, 2], dims="e"), "epsilon .* 2"),
    ],
)
def test_bad_arguments_are_named(rule, q, setting, message):
    with pytest.raises(ValueError, match=message):
        rule(q, setting)


@pytest.mark.parametrize(
    "policy",
    [
        [0, 1, -7],
        np.array([0.0, 1.0, NAN]),
        [[1, 0], [0, 1], [0, 0]],
        np.float32([[1, 0], [NAN, 1], [0.5, 0.5]]),
        xr.DataArray([[1.0, 0, 0], [0, 1, 0]], dims=["action", "state"]),
    ],
)
def test_every_spelling_of_a_policy_gives_one_table(env, policy):
    table = as_probabilities(env, policy)
    assert_array_equal(table, [[1, 0], [0, 1], [0, 0]])
    assert table.dtype == float
    assert table.flags.c_contiguous


def test_a_policy_is_matched_to_the_problem_by_its_labels():
    env = td.envs.cliff_walking()
    table = np.random.default_rng(0).dirichlet(np.ones(4), 48)
    shuffled = xr.DataArray(table, env.coords).sortby("action").sortby("state", ascending=False)
    assert_allclose(as_probabilities(env, shuffled), table)


def test_leading_dimensions_are_a_batch(env):
    assert as_probabilities(env, np.ones((5, 4, 3), int)).shape == (5, 4, 3, 2)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ([0, 1], r"target has shape \(2,\)"),
        ([2, 1, 0], "target is 2 at state 0"),
        ([0.5, 1, 0], "target is 0.5 at state 0"),
        ([[0, 1, 0], [0, 0, 0]], "target is 0 at batch index 1, state 1"),
        ([[0.5, 0.575], [0, 1], [0, 0]], "total of target is 1.075 at state 0"),
        ([[1.5, -0.5], [0, 1], [0, 0]], "target is -0.5 at state 0, action 1"),
        ([[NAN, 1], [0, 1], [0, 0]], "target is nan at state 0, action 0"),
        ([[0, 1], [0.5, 0.5], [0, 0]], "target is 0.5 at state 1, action 0.*illegal"),
    ],
)
def test_a_bad_policy_is_refused_with_its_place_and_figure(env, policy, message):
    with pytest.raises(ValueError, match=message):
        as_probabilities(env, policy, "target")


def test_importing_policies_loads_neither_scipy_nor_xarray():
    code = "import sys, fasttd.policies; assert not {'scipy', 'xarray'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
