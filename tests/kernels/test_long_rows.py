"""Rows of more than 24 actions, which are scanned along one run or not at all."""

import numpy as np
import pytest
import xarray as xr
from plain_learner import PlainLearner, random_mdp

import fasttd as td


class Scanning(td.Learner):
    """Q-learning that never takes the maximum of a table's own row, so that no leaders are kept."""

    def values(self, state):
        return self.q[state] * 1


@pytest.mark.parametrize(("n_actions", "masked"), [(25, False), (200, True)])
def test_leaders_give_the_bits_of_a_scan(n_actions, masked):
    env = random_mdp(1, n_states=3, n_actions=n_actions, masked=masked)
    settings = {"alpha": [1, 0.3], "initial_q": [0, 5, -5], "episodes": 400, "seeds": 3}
    result = td.sweep(env, algorithm=["q_learning", Scanning], record=["q", "returns"], **settings)
    xr.testing.assert_equal(*(result.isel(algorithm=i, drop=True) for i in (0, 1)))


@pytest.mark.parametrize(
    "settings", [{"epsilon": 0.3}, {"temperature": 0.4}, {"trace_decay": 0.8}], ids=str
)
def test_sums_agree_with_the_plain_learner(settings):
    env = random_mdp(2, n_states=3, n_actions=141)
    settings = {"algorithm": "expected_sarsa", "alpha": 0.3, **settings}
    plain = PlainLearner(env, 4, **settings).replay(td.history(env, 4, episodes=150, **settings))
    result = td.sweep(env, episodes=150, seeds=6, record="q", threads=1, **settings)
    np.testing.assert_allclose(result.q.sel(seed=4), plain.q, atol=1e-9)


def test_draws_follow_their_weights():
    rng = np.random.default_rng(0)
    policy = rng.dirichlet(np.ones(77) * 3, size=1) * (rng.random(77) < 0.7)
    policy /= policy.sum()
    env = td.MDP(np.zeros((1, 77), int), reward=0)
    settings = {"steps": 20_000, "window": 20_000, "seeds": 10, "record": "visits"}
    counts = td.sweep(env, behaviour_policy=policy, **settings).visits.sum("seed").values
    expected = policy * counts.sum()
    assert (abs(counts - expected) <= 4.5 * np.sqrt(expected)).all()
