"""What a call makes of the settings and tables that learners declare. Nothing here compiles."""

import re

import numpy as np
import pytest

import fasttd as td
from fasttd.calls.sweep import plan_control
from fasttd.learners.control.double_q import DoubleQ
from fasttd.learners.control.sarsa import Sarsa
from fasttd.run.streams import streams_version
from fasttd.schedules import linear

CLIFF = td.envs.cliff_walking()
UNIFORM = np.full((48, 4), 0.25)


class Scaled(td.Learner):
    weight: float = 0.5
    rounds: int = 1
    mode: str = "max"
    negated: bool = False

    def next_value(self, step):
        return self.weight * getattr(self.q[step.next_state], self.mode)() / self.rounds


class Counter(td.Learner):
    """It has no estimate."""

    count = td.table("state", "action")

    def values(self, state):
        return self.count[state]

    def learn(self, step):
        self.count[step.state, step.action] += 1


def learner(name="Mine", base=td.Learner, **members):
    """A pair stands for a setting's type and default."""
    hints = {key: value[0] for key, value in members.items() if isinstance(value, tuple)}
    members = {key: value[1] if key in hints else value for key, value in members.items()}
    return type(name, (base,), {"__annotations__": hints, **members})


def plan(env=CLIFF, **arguments):
    return plan_control(env, episodes=4, max_steps=50, **arguments)


def test_a_float_shares_its_code_and_the_other_types_shape_it():
    swept = plan(algorithm=Scaled, weight=[0.1, -2], rounds=[1, 2], mode=["max", "min"])
    assert [len(cells) for _, cells in swept.groups] == [2] * 4
    assert len({recipe for _, recipe in swept.traced()}) == 4
    assert plan(algorithm=Scaled, weight=linear(1, 0, 3)).traced()[0][1] == swept.traced()[0][1]


def test_a_trial_has_only_the_settings_of_its_own_algorithm():
    design = plan(trials=[{"algorithm": Scaled}, {"algorithm": "differential_q"}, {}]).design
    assert design["weight"] == [0.5, None, None]
    assert design["eta"] == [None, 0.5, None]


@pytest.mark.parametrize(
    ("arguments", "temperatures", "epsilons"),
    [
        ({}, [1, None], [None, 0.1]),
        ({"epsilon": 0.3}, [None, None], [0.3, 0.3]),
        ({"temperature": 2}, [2, 2], [None, None]),
        ({"behaviour_policy": UNIFORM}, [None, None], [0, 0]),
    ],
)
def test_an_algorithms_default_exploration_gives_way(arguments, temperatures, epsilons):
    cells = [*map(plan(algorithm=["actor_critic", "sarsa"], **arguments).design.cell, (0, 1))]
    assert [cell.get("temperature") for cell in cells] == temperatures
    assert [cell.get("epsilon") for cell in cells] == epsilons


def test_a_learners_tables_have_the_shapes_that_it_declares():
    record = ["tables", "average", "average_over_time"]
    outputs = plan(algorithm=["maxmin_q", "differential_q"], n_tables=[2, 3], record=record).outputs
    assert outputs["tables"][:2] == (("tables_copy", "state", "action"), (3, 48, 4))
    assert outputs["average"][:2] == ((), ())
    assert outputs["average_over_time"][:2] == (("episode",), (4,))


def test_a_learner_is_described_by_what_it_does():
    level = 1.0

    class Constant(td.Learner):
        def next_value(self, step):
            return level

    first, again = plan(algorithm=Constant).describe(), plan(algorithm=Constant).describe()
    level = 2.0
    assert first == again != plan(algorithm=Constant).describe()
    assert plan(algorithm=learner("sarsa")).describe() != plan(algorithm="sarsa").describe()


def test_a_built_in_algorithms_setting_is_described_only_if_it_is_given():
    assert "first_visit" not in plan(algorithm="monte_carlo").describe()
    assert plan(algorithm="monte_carlo", first_visit=True).describe()["first_visit"]


WIDE = td.MDP(np.zeros((1, 25), int), -1)


@pytest.mark.parametrize(
    ("arguments", "version"),
    [
        ({"algorithm": "expected_sarsa", "n_step": 3, "temperature": 1}, 1),
        ({"trace_decay": [0, 0.5]}, 2),
        ({"env": WIDE, "algorithm": ["q_learning", "sarsa", "double_q"]}, 1),
        ({"env": [CLIFF, WIDE], "algorithm": "expected_sarsa"}, 2),
        ({"env": WIDE, "temperature": 1}, 2),
        ({"env": WIDE, "behaviour_policy": [0]}, 2),
    ],
)
def test_only_runs_that_round_differently_have_new_streams(arguments, version):
    assert streams_version(plan(**arguments)) == version


@pytest.mark.parametrize(
    ("algorithm", "arguments", "message"),
    [
        (Scaled, {"weight": "high"}, "weight must be a number, not 'high'"),
        (Scaled, {"rounds": [1, 1.5]}, "rounds[1] must be a whole number, not 1.5"),
        (Scaled, {"mode": 1}, "mode must be a str, not 1"),
        (Scaled, {"negated": "no"}, "negated must be True or False"),
        (Scaled, {"wieght": 1}, "did you mean weight?"),
        (Scaled(), {}, "the class Scaled, not an instance"),
        ("sarsa", {"eta": 1}, "no setting or option called eta"),
        (learner(k=(float, None)), {}, "Mine has a setting k; give it a value with k="),
        (learner(k=(int, 0.5)), {}, "the default k of Mine must be a whole number"),
        (learner(window=(int, 2)), {}, "Mine has a setting window, a name that fasttd uses"),
        (learner(target=(float, 2)), {}, "Mine has a setting target, a name that fasttd uses"),
        ([Scaled, learner(weight=(int, 1))], {}, "type float in Scaled and int in Mine"),
        (learner(regret=td.table()), {}, "Mine has a table regret, a name that fasttd uses"),
        (learner(trace=td.table()), {"record": "trace"}, "record='trace' has a name that results"),
        ("double_q", {"features": np.eye(48), "record": "weights"}, "double_q does not use"),
        ("sarsa", {"record": "average"}, "not 'average'"),
        ([Counter, learner(count=td.table())], {"record": "count"}, "record it in a sweep for"),
        (Counter, {"n_step": 2}, "algorithm=Counter does not combine with n_step=2"),
        (Counter, {"trace_decay": 0.5}, "algorithm=Counter does not combine with trace_decay"),
        (Counter, {"network": td.Network()}, "algorithm=Counter does not combine with network"),
        (learner(base=Counter, whole_episodes=True), {}, "cannot set whole_episodes"),
        (Counter, {"initial_q": 1}, "initial_q does not combine with algorithm=Counter"),
        (Counter, {"features": np.eye(48)}, "features does not combine with algorithm=Counter"),
        (Counter, {"target_policy": UNIFORM}, "target_policy does not combine with algorithm="),
        (Scaled, {"n_step": 2}, "algorithm=Scaled looks several steps ahead"),
        (lambda v, p, a: v.max(), {"trace_decay": 0.5}, "looks several steps ahead"),
        ("sarsa", {"correction": "tree"}, "correction has no effect without n_step or trace"),
        ("q_sigma", {"correction": "tree", "n_step": 2}, "it defines `carry`"),
        (learner(base=Sarsa), {"planning_steps": 1}, "a planned step has no next action"),
        (learner(base=DoubleQ), {"network": td.Network(target_every=None)}, "set target_every"),
        ("double_q", {"network": td.Network(target_every=9), "record": "tables"}, "a network"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_named(algorithm, arguments, message, no_kernels):
    with pytest.raises((TypeError, ValueError), match=re.escape(message)):
        td.sweep(CLIFF, algorithm=algorithm, episodes=4, max_steps=50, **arguments)
