"""A run has the same bits at every vector width, beside idle lanes and after other runs."""

import pytest
import xarray as xr
from plain_learner import random_mdp
from replaying import (
    check_control,
    dense_features,
    named,
    random_policy,
    sparse_features,
    with_features,
)

import fasttd as td
from fasttd.run.binding import layout

SARSA = {"algorithm": "sarsa"}


def assert_same_at_every_width(monkeypatch, run):
    """Eleven runs leave lanes idle, and with four lanes some take over another's memory."""
    results = []
    for width_and_capacity in (1, 1), (4, 4), (8, 64):
        with monkeypatch.context() as patch:
            patch.setattr(layout, "_width_and_capacity", lambda _, given=width_and_capacity: given)
            results.append(run(episodes=40, seeds=11, threads=1))
    assert not results[0].diverged.any()
    for result in results[1:]:
        xr.testing.assert_equal(result, results[0])


@pytest.mark.parametrize(
    "settings",
    [
        {"algorithm": "q_sigma", "n_step": 3, "temperature": 0.5},
        {"algorithm": "maxmin_q", "planning_steps": 3, "planning_bonus": 0.05},
        {"features": sparse_features, "trace_decay": 0.8, "trace": "dutch"} | SARSA,
    ],
    ids=named,
)
def test_control(monkeypatch, settings):
    env = random_mdp(9)
    settings = with_features(env, settings) | {"record": ["q", "returns"]}
    assert_same_at_every_width(monkeypatch, lambda **runs: td.sweep(env, **settings, **runs))


def test_long_rows(monkeypatch):
    env, settings = random_mdp(9, n_actions=29), {"algorithm": "ucb_q", "bonus": 0.7}
    assert_same_at_every_width(
        monkeypatch, lambda **runs: td.sweep(env, record=["q", "returns"], **settings, **runs)
    )
    check_control(env, **settings)


def test_prediction(monkeypatch):
    env = random_mdp(9)
    task = {"features": dense_features(env), "behaviour_policy": random_policy(env, 1)}
    task |= {"policy": random_policy(env), "algorithm": "tdc", "record": ["v", "value_error"]}
    assert_same_at_every_width(monkeypatch, lambda **runs: td.predict(env, **task, **runs))
