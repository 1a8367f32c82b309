"""Bad arguments are named before anything compiles."""

import re

import numpy as np
import pytest

import fasttd as td
from fasttd.plan.plan import Plan
from fasttd.schedules import exponential, linear, sequence, visit_count

CLIFF = td.envs.cliff_walking()
UP = np.zeros(48, int)
ONES = np.ones((48, 2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"alpha": 1.5}, "alpha must be a finite number from 0 to 1, not 1.5"),
        ({"alpha": [0.1, float("nan")]}, "alpha[1] must be a finite number"),
        ({"alpha": "0.1"}, "alpha must be a number, not '0.1'"),
        ({"alpha": []}, "alpha is empty"),
        ({"alpha": [0.3, 0.1 + 0.2]}, "alpha has 0.3 twice, at positions 0 and 1"),
        ({"alpha": np.ones((2, 2))}, "alpha must be a number"),
        ({"alpha": linear(2, 0, 5)}, "linear(2, 0, over=5) reaches 2"),
        ({"epsilon": -0.1}, "epsilon must be a finite number from 0 to 1, not -0.1"),
        ({"epsilon": True}, "epsilon must be a number, not True"),
        ({"gamma": [1, 1.01]}, "gamma[1] must be a finite number from 0 to 1, not 1.01"),
        ({"algorithm": "qlearning"}, "'ucb_q', not 'qlearning'"),
        ({"initial_q": np.inf}, "initial_q must be a finite number, not inf"),
        ({"initial_q": np.zeros((4, 48))}, "must have shape (48, 4), not (4, 48)"),
        ({"initial_q": np.full((48, 4), np.nan)}, "initial_q is nan at state 0, action 0"),
        ({"episodes": 0}, "episodes must be at least 1, not 0"),
        ({"episodes": 2.5}, "episodes must be a whole number, not 2.5"),
        ({"episodes": None}, "exactly one of episodes and steps"),
        ({"steps": 5}, "exactly one of episodes and steps"),
        ({"max_steps": -1}, "max_steps must be at least 1, not -1"),
        ({"window": 3}, "window=3 must divide episodes=10"),
        ({"seeds": 0}, "seeds must be at least 1, not 0"),
        ({"seeds": []}, "seeds must be a count or a flat list"),
        ({"seeds": [1, -2]}, "seeds[1] must be at least 0, not -2"),
        ({"seeds": [1, 2**70]}, "seeds[1] must be at most"),
        ({"seeds": [1, 2, 1]}, "seeds has 1 more than once"),
        ({"seeds": 10**13}, "use fewer seeds"),
        ({"record": ["returns", "v"]}, "not 'v'"),
        ({"threads": 0}, "threads must be at least 1, not 0"),
        ({"progress": "no"}, "progress must be True or False, not 'no'"),
        ({"epsilonn": 0.1}, "called epsilonn; did you mean epsilon?"),
        ({"seed": 3}, "called seed; did you mean seeds?"),
        ({"learning_rate": 0.1}, "called learning_rate; did you mean alpha?"),
        ({"lambda_": 0.9}, "called lambda_; did you mean trace_decay?"),
        ({"trace": "accumulating"}, "trace has no effect without trace_decay"),
        ({"initial_q": 0, "network": td.Network()}, "initial_q=0.0 does not combine with network="),
        (
            {"algorithm": "monte_carlo", "update": ["step", "episode"], "max_steps": 9},
            "update='step' is not possible",
        ),
        (
            {"network": td.Network(episodes_per_update=2), "update": "step", "max_steps": 9},
            "update='step' is not possible",
        ),
        (
            {"algorithm": lambda values, p, a: values.max(), "target_policy": "greedy"},
            "target_policy does not combine with algorithm=<lambda>",
        ),
        ({"episodes": 10**7, "seeds": 10**6}, "160,000.0 GB of memory"),
        ({"episodes": 10**7, "seeds": 10**6}, "window="),
        ({"epsilon": 0.1, "temperature": 1}, "temperature does not combine with epsilon"),
        ({"temperature": 1, "behaviour_policy": UP}, "does not combine with behaviour_policy"),
        ({"behaviour_policy": UP}, "the policy ends no episode"),
        ({"behaviour_policy": UP + 4}, "behaviour_policy is 4 at state 0"),
        ({"target_policy": "greedy"}, "target_policy does not combine with algorithm='q_learning'"),
        ({"episodes": 10**9, "record": "q_over_time"}, "1,536.0 GB of memory"),
        ({"correction": "trees", "n_step": 2}, "'watkins', not 'trees'"),
        ({"planning_bonus": 0.1}, "planning_bonus has no effect without planning_steps"),
        ({"planning_bonus": -1, "planning_steps": 1}, "planning_bonus must be a finite number of"),
        ({"exploring_starts": 1}, "exploring_starts must be True or False, not 1"),
        ({"features": np.ones((47, 2))}, "features has shape (47, 2); it must have a row"),
        ({"features": {"a": np.full((48, 2), np.inf)}}, "features['a'] is inf at state 0"),
        ({"features": {}}, "features is empty"),
        ({"features": ONES, "initial_q": 1}, "their values come from initial_weights"),
        ({"features": ONES, "alpha": visit_count()}, "an update moves many values at once"),
        ({"features": ONES, "network": td.Network()}, "give the features to the Network"),
        ({"features": ONES, "initial_weights": [1, 2, 3]}, "shape (3,), and there are 2 features"),
        ({"features": ONES, "initial_weights": [1, np.nan]}, "initial_weights is nan at feature 1"),
        ({"initial_weights": 1}, "initial_weights has no effect without features"),
        ({"update": "episode"}, "update='episode' needs max_steps"),
        ({"algorithm": "monte_carlo"}, "algorithm='monte_carlo' needs max_steps"),
        ({"n_step": [1, 2], "trace_decay": 0.5}, "n_step=2 does not combine with trace_decay=0.5"),
        ({"algorithm": "sarsa", "planning_steps": 1}, "does not combine with algorithm='sarsa'"),
        (
            {"algorithm": "double_q", "n_step": 2},
            "algorithm='double_q' does not combine with n_step",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_sweep_names_the_mistake(arguments, message, no_kernels):
    with pytest.raises((TypeError, ValueError), match=re.escape(message)):
        td.sweep(CLIFF, **{"episodes": 10} | arguments)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: td.sweep("cliff", episodes=1), "env must be a fasttd.MDP, not 'cliff'"),
        (lambda: td.sweep(td.MDP([[0]], 1), episodes=1), "no episode of this environment can end"),
        (lambda: td.history(CLIFF, alpha=[0.1, 0.2], episodes=1), "alpha must be one value"),
        (lambda: td.history(CLIFF, seed=-1, episodes=1), "seed must be at least 0"),
        (lambda: td.predict(CLIFF, UP, episodes=1), "the policy ends no episode"),
        (
            lambda: td.predict(CLIFF, UP, algorithm="sarsa", episodes=1),
            "'tdc', not 'sarsa'",
        ),
        (
            lambda: td.predict(CLIFF, UP, behaviour_policy=UP + 1, steps=1),
            "state 36",
        ),
        (lambda: td.policy_iteration(CLIFF, episodes=1), "needs max_steps"),
        (lambda: td.history(CLIFF, episodes=2, window=2), "takes no window"),
        (lambda: td.history(CLIFF, episodes=2, record="q"), "takes no record"),
        (lambda: td.history(CLIFF, episodes=2, seeds=2), "did you mean seed?"),
        (lambda: td.predict(CLIFF, UP, episodes=1, trace="replacing"), "without trace_decay"),
        (lambda: td.predict(CLIFF, UP, episodes=1, initial_q=1), "did you mean initial_v?"),
        (lambda: td.policy_iteration(CLIFF, episodes=1, step_size=1), "did you mean alpha?"),
        (lambda: td.Network(batch=32, episodes_per_update=2), "does not combine with batch=32"),
        (lambda: td.Network(replay=32, episodes_per_update=2), "does not combine with replay=32"),
        (lambda: linear(1, 0, 0), "over must be at least 1"),
        (lambda: linear(1, 0, 5, by="epoch"), "by must be one of"),
        (lambda: exponential(1, 1.1), "rate must be a finite number from 0 to 1"),
        (lambda: sequence([0.1, -1]), "values is -1.0 at position 1"),
        (lambda: td.distributions.uniform(1, 0), "high must be a finite number of at least 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_calls_name_the_mistake(call, message, no_kernels):
    with pytest.raises((TypeError, ValueError), match=re.escape(message)):
        call()


@pytest.mark.parametrize("name", ["beta", "sigma", "batch_size", "verbose", "training_steps"])
def test_no_setting_is_suggested_unless_it_is_likely(name):
    with pytest.raises(TypeError, match=f"called {name}$"):
        td.sweep(CLIFF, episodes=1, **{name: 1})


def test_an_episode_that_outlasts_the_guard_names_its_run(monkeypatch):
    monkeypatch.setattr(Plan, "guard", 5000)
    with pytest.raises(
        ValueError, match=r"with alpha=0.0, seed=\d+ has not ended after 5,000.*max_steps"
    ):
        td.sweep(CLIFF, alpha=[0.5, 0], episodes=50, seeds=10)
    long = td.sweep(CLIFF, alpha=0, episodes=50, seeds=10, max_steps=10**9)
    assert long.lengths.max() > 5000
    assert not long.truncations.any()
