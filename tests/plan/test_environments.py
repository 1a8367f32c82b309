"""Environments as an axis."""

import re

import numpy as np
import pytest
import xarray as xr
from plain_learner import random_mdp

import fasttd as td

CLIFF, WALK = td.envs.cliff_walking(), td.envs.random_walk()
MIXED = {"cliff": CLIFF, "random": random_mdp(0), "short": td.envs.cliff_walking(max_steps=20)}


def assert_padded(part, alone):
    """`part` holds `alone` in the corner of each table, and NaN in the rest."""
    for name in alone:
        expected = np.full(part[name].shape, np.nan)
        expected[*map(slice, alone[name].shape)] = alone[name]
        np.testing.assert_array_equal(part[name], expected, err_msg=name)


@pytest.mark.parametrize("budget", [{"episodes": 12}, {"steps": 120}], ids=str)
def test_each_environment_has_the_runs_that_it_has_alone(budget):
    record = ["returns", "q", "visits", "regret", "q_error", "greedy_return"]
    settings = {"alpha": [0.2, 0.5], "seeds": 5, "window": 4, "record": record, **budget}
    result = td.sweep(MIXED, **settings)
    assert result.q.dims == ("env", "alpha", "seed", "state", "action")
    for label, env in MIXED.items():
        assert_padded(result.sel(env=label), td.sweep(env, **settings))
        assert result.environment.sel(env=label) == env.digest
        assert result.gamma.sel(env=label) == env.gamma
    assert result.max_steps.sel(env="short") == 20
    assert result.max_steps.sel(env="cliff").isnull()


def test_environments_of_one_shape_are_told_apart():
    envs = [td.envs.cliff_walking(slip=slip) for slip in (0, 0.1, 0.2)]
    settings = {"episodes": 10, "seeds": 3, "record": ["returns", "visits", "regret", "q_error"]}
    result = td.sweep(envs, gamma=[0.9, 0.99], **settings)
    assert result.env.values.tolist() == [0, 1, 2]
    assert result.visits.dtype == int
    assert result.action.values.tolist() == CLIFF.coords["action"].tolist()
    for label, env in enumerate(envs):
        assert_padded(result.sel(env=label), td.sweep(env, gamma=[0.9, 0.99], **settings))


def test_a_trial_without_a_discount_takes_each_environments_own():
    envs = [td.envs.cliff_walking(gamma=gamma) for gamma in (0.8, 0.9)]
    result = td.sweep(envs, trials=[{"gamma": 0.5}, {"alpha": 1}], episodes=3, record="q")
    assert result.gamma.transpose("env", "trial").values.tolist() == [[0.5, 0.8], [0.5, 0.9]]
    assert_padded(result.sel(env=1, trial=1), td.sweep(envs[1], alpha=1, episodes=3, record="q"))


def test_a_function_gives_each_environment_its_own_table():
    walks = {n: td.envs.random_walk(n) for n in (5, 9)}
    result = td.predict(
        walks,
        lambda env: [0] * env.n_states,
        initial_v=lambda env: np.linspace(0, 1, env.n_states),
        episodes=5,
        seeds=4,
    )
    for n, walk in walks.items():
        initial = xr.DataArray(np.linspace(0, 1, n), dims="state")
        alone = td.predict(walk, [0] * n, initial_v=initial, episodes=5, seeds=4)
        assert_padded(result.sel(env=n), alone)


def test_environments_that_share_lanes_keep_their_own_policies_and_features():
    def drawn(env, *shape):
        return np.random.default_rng(int(env.digest, 16)).random(shape)

    def predict(envs):
        return td.predict(
            envs,
            lambda env: (drawn(env, *env.legal.shape) * env.legal).argmax(1),
            behaviour_policy=lambda env: env.legal / env.legal.sum(1, keepdims=True),
            features=lambda env: drawn(env, env.n_states, 3),
            initial_weights=lambda env: drawn(env, 3),
            episodes=8,
            seeds=4,
            threads=1,
            record=["weights", "rms_error", "projected_error"],
        )

    envs = [random_mdp(0), random_mdp(1, gamma=0.5), random_mdp(2)]
    result = predict(envs)
    for label, env in enumerate(envs):
        assert_padded(result.sel(env=label), predict(env))


@pytest.mark.parametrize("keys", [np.linspace(0, 0.3, 4), [(1, "a"), (2, "b")], ["a", 1, None]])
def test_an_environment_is_selected_by_its_key(keys, tmp_path):
    result = td.sweep({key: random_mdp(i) for i, key in enumerate(keys)}, episodes=1)
    result.to_netcdf(tmp_path / "result.nc")
    for found in result, td.load(tmp_path / "result.nc"):
        assert found.environment.sel(env=keys[1]) == random_mdp(1).digest


@pytest.mark.parametrize(
    ("envs", "arguments", "message"),
    [
        ([], {}, "env is empty"),
        ({}, {}, "env is empty"),
        ([CLIFF, "maze"], {}, "env[1] must be a fasttd.MDP, not 'maze'"),
        ({1: CLIFF, "1": WALK}, {}, "env has '1' twice"),
        ({"ends": CLIFF, "loop": td.MDP([[0]], 1)}, {}, "for env['loop'], episodes=1 can never"),
        ([CLIFF, WALK], {"initial_q": np.zeros((48, 4))}, "for env[1], a table for initial_q must"),
        ([CLIFF, WALK], {"behaviour_policy": [0] * 48}, "for env[1], behaviour_policy"),
        (MIXED, {"algorithm": "monte_carlo"}, "needs max_steps"),
        (
            [CLIFF, td.MDP([[0, 0]], 1, terminated=[[False, True]])],
            {"record": "q_error"},
            "for env[1], q_error needs q*",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_names_its_environment(envs, arguments, message, no_kernels):
    with pytest.raises((TypeError, ValueError), match=re.escape(message)):
        td.sweep(envs, episodes=1, **arguments)
