"""What one run does must not depend on its neighbours, nor on whether its steps are logged."""

import numpy as np
import pytest
import xarray as xr
from plain_learner import random_mdp

import fasttd as td

ENV = random_mdp(0)


class Jittery(td.Learner):
    """It draws both when it chooses and within a return."""

    correction = "tree"

    def preferences(self, state):
        return self.q[state] * self.random()

    def next_value(self, step):
        return self.q[step.next_state].max() * self.random()


def test_draws_within_a_return_are_a_runs_own():
    settings = {"algorithm": Jittery, "n_step": 3, "episodes": 40}
    kept = {"record": ["q", "lengths"], "threads": 1}
    together = td.sweep(ENV, seeds=21, **settings, **kept).sel(seed=[7])
    xr.testing.assert_equal(td.sweep(ENV, seeds=[7], **settings, **kept), together)
    steps = td.history(ENV, seed=7, **settings)
    assert steps.truncated.any()
    np.testing.assert_array_equal(steps.groupby("episode").size(), together.lengths[0])


def test_replacing_traces_refuse_features_that_would_leave_lambda_no_effect():
    features = np.random.default_rng(0).random((ENV.n_states, 3))
    with pytest.raises(ValueError, match="either on or off"):
        td.sweep(ENV, features=features, trace_decay=0.5, trace="replacing", episodes=1)
