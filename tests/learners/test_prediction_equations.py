"""Prediction, on and off policy and on tables and features, against the plain learner."""

import numpy as np
import pytest
from plain_learner import random_mdp
from replaying import (
    binary_features,
    check_prediction,
    dense_features,
    even_features,
    named,
    scaled_groups,
    sparse_features,
)

import fasttd as td

TDC = {"algorithm": "tdc", "beta": 0.2, "tables": ["h"]}
EMPHATIC = {"algorithm": "emphatic_td", "alpha": 0.01}
DUTCH = {"trace_decay": 0.8, "trace": "dutch"}
OFF_POLICY = [{}, {"n_step": 3}, {"trace_decay": 0.8}, TDC, EMPHATIC]


def on_random_problems(**settings):
    for seed in range(4):
        check_prediction(random_mdp(seed, n_states=[6, 2][seed % 2]), seed, **settings)


@pytest.mark.parametrize(
    "settings", [{"trace_decay": 0.8}, {"algorithm": "monte_carlo"}], ids=named
)
def test_off_policy_on_a_table(settings):
    on_random_problems(off_policy=True, initial_v=0.5, **settings)


@pytest.mark.parametrize("settings", OFF_POLICY, ids=named)
def test_off_policy_on_features(settings):
    on_random_problems(off_policy=True, features=sparse_features, **settings)


@pytest.mark.parametrize("features", [dense_features, even_features, scaled_groups])
def test_tdc_on_each_way_of_storing_features(features):
    """It alone writes at the next state, which must change nothing after a terminal outcome."""
    on_random_problems(off_policy=True, features=features, **TDC)


@pytest.mark.parametrize(
    "settings",
    [
        {"algorithm": "monte_carlo", "first_visit": True},
        {"features": binary_features, "trace_decay": 0.8, "trace": "replacing"},
        {"features": dense_features, "n_step": 3},
        {"features": sparse_features} | DUTCH,
    ],
    ids=named,
)
def test_on_policy(settings):
    on_random_problems(**settings)


@pytest.mark.parametrize("settings", OFF_POLICY, ids=named)
def test_a_run_that_takes_over_a_lane_starts_afresh(settings):
    settings = {"off_policy": True, "features": sparse_features} | settings
    check_prediction(random_mdp(5), seed=99, seeds=100, **settings)


def test_long_episodes_outlast_their_traces():
    env = random_mdp(0, max_steps=60)
    endless = td.MDP(
        env.outcomes.next_state[: env.legal.size].reshape(env.legal.shape),
        np.arange(env.legal.size).reshape(env.legal.shape) % 5,
        legal=env.legal,
        gamma=0.9,
        max_steps=60,
    )
    check_prediction(endless, off_policy=True, features=sparse_features, trace_decay=0.5)
    check_prediction(endless, features=sparse_features, **DUTCH | {"trace_decay": 0.3})


def test_a_policy_that_the_behaviour_does_not_cover_is_refused():
    with pytest.raises(ValueError, match="'solid' in state 0"):
        td.predict(td.envs.baird(max_steps=9), [1] * 7, behaviour_policy=[0] * 7, episodes=1)
