"""However a learner is spelled, it traces to the same recipe or is refused. Nothing is compiled."""

import dataclasses
import inspect
import random  # noqa: F401  A local variable of this name must not be taken for it.
from functools import reduce

import numpy as np
import pytest
from plain_learner import random_mdp

import fasttd as td
from fasttd.learners.algorithm import built_in_names, read_algorithm
from fasttd.learners.control.double_q import DoubleQ
from fasttd.learners.control.q_learning import QLearning

ENV = random_mdp(0)


def recipe(algorithm, predicts=False, **cell):
    algorithm = read_algorithm(algorithm, predicts)
    defaults = {name: setting.default for name, setting in algorithm.settings.items()}
    return algorithm.recipe({"env": ENV, **defaults, **cell}, predicts, predicts, None)


def learner(base=td.Learner, **members):
    return type("Mine", (base,), members)


@pytest.mark.parametrize("predicts", [False, True])
def test_a_built_in_copied_under_another_name_with_no_file_is_the_same(predicts):
    for name in built_in_names(predicts):
        original, names = read_algorithm(name, predicts).learner, {}
        source = inspect.getsource(inspect.getmodule(original)).replace(original.__name__, "Copy")
        exec(f"from __future__ import annotations\n{source}", names)
        for cell in {}, {"n_step": 3}, {"trace_decay": 0.5}:
            assert recipe(names["Copy"], predicts, **cell) == recipe(name, predicts, **cell)


@pytest.mark.parametrize(
    "values",
    [
        lambda self, state: self.tables[:, state].min(axis=0),
        lambda self, state: np.min(self.tables[:, state, :], 0),
        lambda self, state: np.amin(np.stack([table[state] for table in self.tables]), axis=0),
        lambda self, state: reduce(np.minimum, self.tables[:, state]),
        lambda self, state: reduce(np.minimum, [each[state, ...][:] for each in self.tables]),
    ],
)
@pytest.mark.parametrize("n_tables", [1, 3])
def test_the_least_of_the_copies(values, n_tables):
    mine = recipe(
        learner(read_algorithm("maxmin_q", False).learner, values=values), n_tables=n_tables
    )
    assert mine.values == recipe("maxmin_q", n_tables=n_tables).values


@pytest.mark.parametrize("frozen", [False, True])
def test_a_dataclass_takes_its_settings_from_the_run(frozen):
    @dataclasses.dataclass(frozen=frozen)
    class Mine(td.Learner):
        eta: float = 0.5
        average: float = td.table()

        def next_value(self, step):
            return self.eta * self.average

    assert "eta" in recipe(Mine).uses


@pytest.mark.parametrize("name", ["target", "correction", "online", "ratio", "v"])
@pytest.mark.parametrize("member", [lambda: td.table("state"), lambda: lambda self: 0, lambda: 0.5])
def test_a_table_a_helper_or_a_constant_may_take_the_name_of_a_class_attribute(name, member):
    for base in QLearning, read_algorithm("expected_sarsa", False).learner:
        mine = recipe(learner(base, **{name: member()}), trace_decay=0.5)
        assert mine.trace == recipe(base, trace_decay=0.5).trace


def test_a_slice_of_no_copies_is_empty():
    def next_value(self, step):
        return sum(table[step.next_state] for table in self.one[1:])

    mine = learner(one=td.table(1, "state"), next_value=next_value)
    assert "one" not in recipe(mine).details("read")


def test_a_variable_called_random_is_no_generator():
    def next_value(self, step):
        random = self.random()  # noqa: F811
        return sum(random * share for share in (1, 2)) + (later if False else 0)

    recipe(learner(next_value=next_value))
    later = 0


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"alpha": 0.1}, "defines alpha"),
        ({"gamma": property(lambda self: 0.5)}, "defines gamma"),
        ({"policy": lambda self, state: 0}, "defines policy"),
        ({"target_policy": lambda self, state: 0}, "defines target_policy"),
        ({"target": "gredy"}, "Mine.target"),
        ({"correction": "retrce"}, "Mine.correction"),
        ({"epsilon": 0.3}, "Mine.epsilon would have no effect; give epsilon="),
        ({"update": lambda self, step: None}, "no effect; the methods to override"),
        ({"next_values": lambda self, step: 0}, "no effect; the methods to override"),
        ({"choose_action": lambda self, state: 0}, "no effect; the methods to override"),
    ],
)
def test_what_would_be_ignored_is_refused(members, message):
    with pytest.raises((TypeError, ValueError), match=message):
        td.sweep(ENV, algorithm=learner(**members), episodes=1)


@pytest.mark.parametrize(
    ("algorithm", "settings", "message"),
    [
        (
            learner(DoubleQ, learn=lambda self, step: None),
            {"network": td.Network(target_every=5)},
            "it defines `learn`",
        ),
        (
            learner(preferences=lambda self, state: self.q[state] * self.alpha),
            {"alpha": td.schedules.visit_count()},
            "self.alpha outside `learn`",
        ),
        (learner(visits=td.table("state")), {"record": "visits"}, "rename the table"),
        (learner(v=td.table("state")), {"record": "v_over_time"}, "rename the table"),
    ],
)
def test_what_has_no_one_meaning_is_refused(algorithm, settings, message):
    with pytest.raises(ValueError, match=message):
        td.sweep(ENV, algorithm=algorithm, episodes=1, **settings)


def test_prediction_has_no_greedy_action_to_cut_at():
    with pytest.raises(ValueError, match="needs a greedy action"):
        td.predict(
            ENV, ENV.legal / ENV.legal.sum(1)[:, None], n_step=2, correction="watkins", episodes=1
        )
