"""Learners as classes: beside loops written for them by hand, and what a new one costs."""

import time

import numpy as np
import pytest

import fasttd as td

from .problems import CLIFF, assert_learn_alike, steps_of
from .rivals import scalar_learners
from .test_startup import in_new_process

ON_CLIFF = td.envs.cliff_walking(max_steps=1000), {"seeds": 1024, "episodes": 500}
ON_QUEUE = td.envs.access_control(max_steps=1000), {"seeds": 512, "episodes": 20}
RATES = {"alpha": 0.1, "epsilon": 0.1}
LEARNERS = {
    "maxmin_q": (*ON_CLIFF, RATES | {"alpha": 0.5, "n_tables": 2}),
    "q_sigma": (*ON_CLIFF, RATES | {"alpha": 0.5, "sigma": 0.5}),
    "ucb_q": (*ON_CLIFF, {"alpha": 0.5, "epsilon": 0, "bonus": 1.0}),
    "differential_q": (*ON_QUEUE, RATES | {"eta": 0.1}),
    "differential_sarsa": (*ON_QUEUE, RATES | {"eta": 0.1}),
    "actor_critic": (*ON_CLIFF, {"alpha": 0.1, "actor_alpha": 0.1}),
}
NEW_LEARNER = """import time, numpy as np, fasttd as td
class Curious(td.Learner):
    bonus: float = 1.0
    count = td.table("state", "action")
    def preferences(self, state):
        return self.q[state] + self.bonus / np.sqrt(self.count[state] + 1)
    def learn(self, step):
        self.count[step.state, step.action] += 1
        super().learn(step)
env, sweep = td.envs.cliff_walking(), td.sweep
for bonus in 1, 2:
    began = time.perf_counter()
    sweep(env, algorithm=Curious, bonus=bonus, episodes=1, seeds=256, progress=False)
    print(time.perf_counter() - began)
"""


class OwnQLearning(td.Learner):
    def learn(self, step):
        target = step.reward + self.gamma * self.q[step.next_state].max()
        self.q[step.state, step.action] += self.alpha * (target - self.q[step.state, step.action])


@pytest.mark.benchmark(group="Learners, million steps/s on one core")
@pytest.mark.parametrize("algorithm", LEARNERS)
def test_beside_a_loop_by_hand(race, algorithm):
    env, budget, settings = LEARNERS[algorithm]
    rival = getattr(scalar_learners, algorithm)(env, **settings, **budget)
    settings = settings | budget | {"algorithm": algorithm}
    assert_learn_alike(td.sweep(env, **settings).returns, rival()[0])
    race(steps_of(env, **settings), lambda: int(rival()[1].sum()), ("fasttd", "scalar Numba"))


@pytest.mark.benchmark(group="A user's learner, million steps/s on one core")
def test_Q_learning_on_the_cliff(race):
    settings = {"alpha": 0.5, "seeds": 4096, "episodes": 500}
    own, built_in = (steps_of(CLIFF, algorithm=a, **settings) for a in (OwnQLearning, "q_learning"))
    race(own, built_in, ("a user's", "built in"), turns=7)


@pytest.mark.benchmark(group="A new learner's first sweeps, seconds")
@pytest.mark.parametrize("cache", ["cold cache", "warm cache"])
def test_compiling(benchmark, tmp_path, cache):
    printed = []

    def run():
        folder = "kept" if cache == "warm cache" else str(time.time_ns())
        printed.append(in_new_process(NEW_LEARNER, tmp_path, folder).split())

    benchmark.pedantic(run, rounds=3)
    first, second = np.array(printed, float).min(0)
    benchmark.extra_info |= {"first": first, "with another bonus": second}
