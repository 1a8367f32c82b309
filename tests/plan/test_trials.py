"""A list of trials gives each run the bits that it has alone."""

import re

import numpy as np
import pandas as pd
import pytest
from plain_learner import random_mdp

import fasttd as td
from fasttd.schedules import linear

ENV = random_mdp(0)
SHARED = {"episodes": 20, "seeds": 5, "threads": 1, "record": ["returns", "q"]}


def scaled_max(values, probabilities, action, scale=0.5):
    return scale * values.max()


def scaled_min(values, probabilities, action, scale=0.25):
    return scale * values.min()


def assert_same_runs(part, alone):
    for name in alone:
        np.testing.assert_array_equal(part[name], alone[name], err_msg=name)


def test_each_trial_is_the_sweep_of_its_own_settings():
    rows = [
        {"alpha": 0.5, "epsilon": 0.3},
        {"algorithm": "sarsa", "n_step": 3, "gamma": 0.5},
        {"temperature": 2.0, "alpha": linear(1, 0, 10)},
        {"algorithm": scaled_max, "scale": 0.9},
        {"algorithm": scaled_min},
        {"alpha": 0.5, "epsilon": 0.3},
    ]
    result = td.sweep(ENV, trials=rows, initial_q=[0, 2], **SHARED)
    assert result.returns.dims == ("trial", "initial_q", "seed", "episode")
    for trial, row in enumerate(rows):
        assert_same_runs(result.sel(trial=trial), td.sweep(ENV, initial_q=[0, 2], **row, **SHARED))
    assert result.n_step.values.tolist() == [1, 3, 1, 1, 1, 1]
    assert result.gamma.values.tolist() == [ENV.gamma, 0.5, *[ENV.gamma] * 4]
    assert result.scale.values[3:5].tolist() == [0.9, 0.25]
    np.testing.assert_array_equal(result.epsilon, [0.3, 0.1, np.nan, 0.1, 0.1, 0.3])
    assert result.algorithm.sel(trial=3) == "scaled_max"


def test_a_frame_keeps_its_index_and_its_gaps_take_defaults():
    frame = pd.DataFrame({"alpha": [0.2, np.nan], "n_step": [np.nan, 4]}, index=[7, 3])
    result = td.predict(ENV, ENV.legal.argmax(1), trials=frame, steps=50, seeds=3)
    assert result.trial.values.tolist() == [7, 3]
    alone = td.predict(ENV, ENV.legal.argmax(1), alpha=0.1, n_step=4, steps=50, seeds=3)
    assert_same_runs(result.sel(trial=3), alone)


def test_a_log_is_learned_by_each_trial():
    log = td.history(ENV, episodes=5)
    rows = [{"algorithm": "sarsa", "gamma": 0.5}, {"alpha": 1, "gamma": 0.9}]
    result = td.learn_from(log, trials=rows)
    for trial, row in enumerate(rows):
        assert_same_runs(result.sel(trial=trial), td.learn_from(log, **row))
    with pytest.raises(TypeError, match="needs gamma"):
        td.learn_from(log, trials=[*rows, {"alpha": 0.5}])


def test_algorithms_keep_their_own_defaults_for_a_shared_setting():
    result = td.sweep(ENV, algorithm=[scaled_max, scaled_min], **SHARED)
    assert result.scale.to_series().to_dict() == {"scaled_max": 0.5, "scaled_min": 0.25}
    alone = td.sweep(ENV, algorithm=scaled_min, **SHARED)
    assert_same_runs(result.sel(algorithm=scaled_min), alone)


def test_only_the_combinations_that_are_listed_must_combine():
    rows = [{"n_step": 2}, {"trace_decay": 0.5}, {"planning_steps": 2}]
    assert td.sweep(ENV, trials=rows, episodes=1).sizes["trial"] == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"trials": []}, "trials is empty"),
        ({"trials": pd.DataFrame({"alpha": []})}, "trials is empty"),
        ({"trials": [{}]}, "trials has no columns"),
        ({"trials": {"alpha": [0.1]}}, "trials must be a DataFrame or a list of dicts"),
        ({"trials": [{"alpha": 1}, 0.5]}, "trials[1] must be a dict of settings, not 0.5"),
        ({"trials": [{"lr": 1}]}, "column 'lr', which is not a setting"),
        ({"trials": [{"lr": 1}]}, "did you mean alpha?"),
        ({"trials": [{3: 1}]}, "column 3, which is not a setting"),
        ({"trials": [{"episodes": 5}]}, "column 'episodes', which cannot differ between trials"),
        ({"trials": [{"env": ENV}]}, "column 'env', which cannot differ between trials"),
        ({"trials": [{"n_step": 2}], "n_step": 1}, "n_step is both an argument and a column"),
        ({"trials": [{"alpha": 1}, {"alpha": 2}]}, "alpha of trial 1 must be a finite number"),
        ({"trials": [{"alpha": [0.1, 0.2]}]}, "alpha of trial 0 must be a number"),
        ({"trials": pd.DataFrame([[1, 1]], columns=["alpha"] * 2)}, "two columns called 'alpha'"),
        ({"trials": [{"n_step": 2}], "trace_decay": 0.5}, "n_step=2 does not combine"),
        ({"trials": [{"temperature": 1, "epsilon": 0}]}, "does not combine with epsilon"),
        (
            {"trials": [{"algorithm": lambda v, p, a: 0.0}, {"algorithm": lambda v, p, a: 1.0}]},
            "two algorithms called <lambda>",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_trials_are_named(arguments, message, no_kernels):
    with pytest.raises((TypeError, ValueError), match=re.escape(message)):
        td.sweep(ENV, episodes=1, **arguments)
