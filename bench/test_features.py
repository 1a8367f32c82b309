"""What each feature costs, beside the plain one-step sweep on the same problem."""

from functools import partial

import numpy as np
import pytest

import fasttd as td
from fasttd import schedules

from .problems import CLIFF, random_mdp, steps_of

BUDGET = {"alpha": 0.5, "seeds": 1024, "episodes": 500}
SARSA, EXPECTED = {"algorithm": "sarsa"}, {"algorithm": "expected_sarsa"}


def own_rule(values, probabilities, action):
    return 0.5 * (values.max() + values[action])


FEATURES = {
    "ε and α by episode": {
        "epsilon": schedules.linear(0.2, 0.05, 400),
        "alpha": schedules.exponential(0.5, 0.999),
    },
    "ε by step": {"epsilon": schedules.polynomial(0.5, 0.2, by="step")},
    "α by visit count": {"alpha": schedules.visit_count(0.2)},
    "Double Q": {"algorithm": "double_q"},
    "Boltzmann": {"temperature": 0.5},
    "Boltzmann, Expected SARSA": EXPECTED | {"temperature": 0.5},
    "update by episode": SARSA | {"update": "episode", "max_steps": 500},
    "update by episode, Q-learning": {"update": "episode", "max_steps": 500},
    "4-step SARSA": SARSA | {"n_step": 4},
    "64-step SARSA": SARSA | {"n_step": 64, "alpha": 0.05, "max_steps": 200},
    "4-step tree backup": {"n_step": 4},
    "Monte Carlo": {"algorithm": "monte_carlo", "alpha": 0.05, "max_steps": 100},
    "SARSA(0.9)": SARSA | {"trace_decay": 0.9, "trace": "replacing", "seeds": 256},
    "a user's rule": {"algorithm": own_rule},
    "Dyna, 5 planning steps, in updates": {"planning_steps": 5, "seeds": 512},
    "Dyna, 50 planning steps, in updates": {"planning_steps": 50, "seeds": 64},
    "record q and visits": {"record": ["returns", "q", "visits"]},
    "record q_error": {"record": "q_error"},
    "record regret, window 50": {"record": "regret", "window": 50},
    "steps, window 100": {"episodes": None, "steps": 10_000, "window": 100},
}

pytestmark = pytest.mark.benchmark(group="Features on the cliff, million steps/s on one core")
NAMES = "with it", "plain"


@pytest.mark.parametrize("feature", FEATURES)
def test_feature(race, feature):
    settings = BUDGET | FEATURES[feature]
    steps, updates_per_step = steps_of(CLIFF, **settings), 1 + settings.get("planning_steps", 0)
    rule = settings.get("algorithm")
    plain = BUDGET | ({"algorithm": rule} if rule in ("sarsa", "expected_sarsa") else {})
    race(lambda: steps() * updates_per_step, steps_of(CLIFF, **plain), NAMES)


@pytest.mark.parametrize(
    "record", [["v"], ["v", "rms_error"]], ids=["predict, v alone", "predict, with rms_error"]
)
def test_predict(race, record):
    predict = partial(td.predict, policy=td.solve(CLIFF).policy, epsilon=0.1, record=record)
    race(steps_of(CLIFF, predict, **BUDGET), steps_of(CLIFF, **BUDGET), NAMES)


@pytest.mark.benchmark(group="SARSA(0.5) on more states, million steps/s on one core")
@pytest.mark.parametrize("n_states", [10_000, 100_000], ids="{:,} states".format)
def test_traces(race, n_states):
    settings = SARSA | {"trace_decay": 0.5, "seeds": 16, "episodes": 2000}
    many, few = (steps_of(random_mdp(n, 4, 1), **settings) for n in (n_states, 1000))
    race(many, few, ("this many", "1,000 states"), turns=3)


@pytest.mark.benchmark(group="learn_from, ten million rows")
@pytest.mark.parametrize("algorithm", ["q_learning", "sarsa", "expected_sarsa"])
@pytest.mark.parametrize("order", ["in turn", "interleaved"])
def test_learn_from(benchmark, order, algorithm):
    log = td.history(random_mdp(500, 6, 3), steps=10**7, max_steps=100)
    if order == "interleaved":  # As 20 copies of a vector environment log them.
        log = log.drop(columns="next_action").take(np.arange(10**7).reshape(20, -1).T.ravel())
    result = benchmark.pedantic(
        td.learn_from, (log,), {"algorithm": algorithm, "gamma": 0.95, "progress": False}, rounds=3
    )
    assert np.isfinite(result.q).all()
