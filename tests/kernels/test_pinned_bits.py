"""A seed keeps its bits from release to release, in every feature that draws or rounds.

Stores resume across releases, so a digest may change only with a new version of the streams.
"""

import hashlib

import numpy as np
import pytest
from plain_learner import random_mdp

import fasttd as td
from fasttd.distributions import normal, uniform
from fasttd.schedules import exponential, linear, polynomial, sequence, visit_count

ENV = random_mdp(0)
SINGLE = random_mdp(1, n_actions=4, n_outcomes=1, masked=False)
NOISY = random_mdp(2, n_outcomes=2, reward_sd=0.5)
RAGGED = td.MDP(
    np.random.default_rng(0).integers(5, size=(5, 2, 8)),
    np.random.default_rng(1).integers(-3, 3, size=(5, 2, 8)),
    probability=np.where(np.arange(10).reshape(5, 2, 1) > 0, np.arange(8) == 0, 1 / 8),
    gamma=0.9,
    max_steps=12,
)
WIDE, LONG = (random_mdp(3, n_states=3, n_actions=size) for size in (24, 70))
SHARES = np.arange(1, 19).reshape(6, 3) * ENV.legal
POLICY = SHARES / SHARES.sum(1, keepdims=True)
UNIFORM = ENV.legal / ENV.legal.sum(1, keepdims=True)
ONE_STEP = ["q_learning", "sarsa", "expected_sarsa"]
DQN = td.Network(hidden=(8,), batch=4, replay=50, target_every=5)


def blend(values, probabilities, action, kappa=0.3):
    expected = 0.0
    for a in range(len(values)):
        expected += probabilities[a] * values[a]
    return kappa * values[action] + (1 - kappa) * expected


def sweep(env=ENV, **settings):
    usual = {"alpha": 0.3, "seeds": 11, "threads": 1, "record": ["returns", "lengths", "q"]}
    budget = {} if "steps" in settings else {"episodes": 30}
    return lambda: td.sweep(env, **usual | budget | settings)


def predict(**settings):
    usual = {"alpha": 0.3, "seeds": 11, "threads": 1, "episodes": 30, "epsilon": 0.1}
    return lambda: td.predict(ENV, POLICY, **usual | settings)


def from_log():
    log = td.history(ENV, seed=4, episodes=30, epsilon=0.3)
    rates = {"alpha": visit_count(0.6), "epsilon": linear(0.5, 0.1, 100, "step")}
    return td.learn_from(log, env=ENV, algorithm=ONE_STEP, passes=2, **rates)[["q"]]


CALLS = {
    "one step": sweep(algorithm=ONE_STEP),
    "one outcome": sweep(SINGLE, algorithm=ONE_STEP),
    "noisy rewards": sweep(NOISY),
    "uneven outcomes": sweep(RAGGED),
    "24 actions": sweep(WIDE, algorithm="expected_sarsa"),
    "70 actions": sweep(LONG, algorithm=["q_learning", "sarsa", "double_q"]),
    "double": sweep(algorithm="double_q", alpha=visit_count(0.7), initial_q=normal(0, 1)),
    "uniform start": sweep(initial_q=uniform(-1, 2)),
    "boltzmann": sweep(algorithm=["sarsa", "expected_sarsa"], temperature=0.7),
    "by episode": sweep(alpha=exponential(0.9, 0.9), epsilon=sequence([1, 0.5, 0.2])),
    "by step": sweep(
        algorithm="expected_sarsa",
        alpha=polynomial(0.9, 0.3, by="step"),
        epsilon=linear(0.9, 0.1, 100, by="step"),
    ),
    "by visit": sweep(algorithm="expected_sarsa", temperature=visit_count(0.5)),
    "given policies": sweep(
        algorithm="expected_sarsa",
        behaviour_policy=UNIFORM,
        target_policy=POLICY,
        epsilon=0.2,
        n_step=[1, 3],
    ),
    "n steps": sweep(algorithm=ONE_STEP, n_step=3),
    "monte carlo": sweep(algorithm="monte_carlo"),
    "after the episode": sweep(algorithm=["q_learning", "sarsa"], update="episode"),
    "planning": sweep(algorithm=["q_learning", "double_q"], planning_steps=3),
    "rule": sweep(algorithm=blend),
    "rule with a target": sweep(algorithm=blend, target_policy=POLICY, n_step=3),
    "steps": sweep(steps=210, window=7, record=["returns", "lengths", "q_error", "visits"]),
    "windows": sweep(window=5, record=["returns", "lengths", "q_error"]),
    "prediction": predict(n_step=[1, 3], window=5, initial_v=normal(0, 1)),
    "prediction by monte carlo": predict(algorithm="monte_carlo"),
    "network": sweep(algorithm=["q_learning", "double_q"], network=DQN, alpha=0.01, seeds=2),
    "network on policy": sweep(
        algorithm="sarsa",
        network=td.Network(hidden=(8,), episodes_per_update=2, optimizer="sgd", loss="squared"),
        alpha=0.01,
        seeds=2,
    ),
    "log": from_log,
    "traces": sweep(algorithm=["q_learning", "sarsa"], trace_decay=0.8, seeds=17),
    "long sums": sweep(LONG, algorithm="expected_sarsa", temperature=0.7),
    "learners": sweep(algorithm=["maxmin_q", "ucb_q", "actor_critic"], temperature=0.7, seeds=17),
    "planning with a bonus": sweep(planning_steps=3, planning_bonus=0.1, exploring_starts=True),
    "dense features": sweep(features=np.cos(np.arange(30).reshape(6, 5) // 2).round(2), alpha=0.05),
    "dutch traces off policy": predict(
        behaviour_policy=UNIFORM,
        features=SHARES % 4 / 4,
        trace_decay=0.7,
        trace="dutch",
        alpha=0.05,
    ),
}

DIGESTS = {
    "one step": "78ad98d988fc",
    "one outcome": "041a8f630d04",
    "noisy rewards": "3d0b3abcd26f",
    "uneven outcomes": "71a9ccae00ee",
    "24 actions": "d1082be8acd9",
    "70 actions": "3f608782e435",
    "double": "e70421b92e6d",
    "uniform start": "951f1a8c71f7",
    "boltzmann": "f4fa8c0019d8",
    "by episode": "087b039ff8a1",
    "by step": "dbab9fc2120f",
    "by visit": "d29a66d56d39",
    "given policies": "46565d488bb5",
    "n steps": "1a9e5ac72453",
    "monte carlo": "f82491a178c7",
    "after the episode": "dfc7dde2e6b9",
    "planning": "b8d6ec556869",
    "rule": "33e9a164d245",
    "rule with a target": "897940e77082",
    "steps": "c0150f2b6066",
    "windows": "e5e61b87faf9",
    "prediction": "267ff97ca2f6",
    "prediction by monte carlo": "afeffba93386",
    "network": "331f01f15c60",
    "network on policy": "afd022975100",
    "log": "b865bc1efda6",
    "traces": "7e93c09c48a5",
    "long sums": "98aee4cd8920",
    "learners": "009aed74cd8a",
    "planning with a bonus": "1809ee187656",
    "dense features": "27a870da9c75",
    "dutch traces off policy": "427cdf2f44ac",
}


def digest(result):
    arrays = [result[name].fillna(0).values.astype(float) for name in sorted(result)]
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:12]


@pytest.mark.parametrize("name", CALLS)
def test_bits_are_pinned(name):
    assert digest(CALLS[name]()) == DIGESTS[name]
