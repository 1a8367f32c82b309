"""A learner that cannot be traced is refused with its own line and the form that works."""

import inspect
import itertools
import math
import random

import numpy as np
import pytest
from numpy.random import rand
from plain_learner import random_mdp

import fasttd as td

ENV = random_mdp(0)
RNG = np.random.default_rng(0)
COUNTER = itertools.count()
KEPT = []


def chance():
    return random.random()  # !


def case(advice, method="learn"):
    def register(function):
        CASES.append(pytest.param(method, function, advice, id=function.__name__))
        return function

    return register


CASES = []


@case("np.where")
def python_if(self, step):
    if step.reward > 0:  # !
        self.q[step.state, step.action] += 1


@case("np.maximum")
def python_max(self, step):
    self.q[step.state, step.action] = max(step.reward, 0)  # !


@case(r"row.max\(\)")
def max_of_a_row(self, step):
    self.q[step.state, step.action] = max(self.q[step.next_state])  # !


@case("np.sqrt")
def math_module(self, step):
    self.q[step.state, step.action] = math.sqrt(step.reward)  # !


@case(r"self.random\(\)")
def rare_branch_on_numpys_generator(self, step):
    if np.random.random() < 1e-9:  # !  # noqa: NPY002
        self.q[step.state, step.action] = 1


@case(r"self.random\(\)")
def imported_draw(self, step):
    self.q[step.state, step.action] = rand() < 1e-9  # !  # noqa: NPY002


@case(r"self.random\(\)")
def own_generator(self, step):
    self.q[step.state, step.action] = RNG.random() < 1e-9  # !


@case("self.steps")
def outside_counter(self, step):
    self.q[step.state, step.action] = step.reward * next(COUNTER)  # !


@case(r"td.table\(\)")
def undeclared_attribute(self, step):
    self.total = step.reward  # !


@case(r"td.table\(\)")
def value_from_another_call(self, step):
    KEPT.append(step.reward)
    self.q[step.state, step.action] = KEPT[0] + step.reward  # !


@case("td.table")
def array_as_memory(self, step):
    np.zeros(9)[step.state] += 1  # !


@case("td.table")
def dict_as_memory(self, step):
    {}.get(step.state)  # !


@case("not a state")
def number_as_state(self, step):
    self.q[0, step.action] = 1  # !


@case("not a state")
def arithmetic_on_a_state(self, step):
    self.q[step.state + 1, step.action] = 1  # !


@case("not a state")
def swapped_indices(self, step):
    self.q[step.action, step.state] = 1  # !


@case("not an action")
def number_as_action(self, step):
    self.q[step.state, 7] = 1  # !


@case("one of the 2 copies")
def copy_out_of_range(self, step):
    self.pair[2, step.state] = 1  # !


@case("one of the 2 copies")
def copy_that_may_be_out_of_range(self, step):
    self.pair[self.random(2) + 1, step.state] = 1  # !


@case("actions of two states")
def action_of_another_state(self, step):
    self.q[step.next_state, step.action] = 1  # !


@case(r"row\[action\]")
def row_into_an_entry(self, step):
    self.q[step.state, step.action] = self.q[step.state]  # !


@case("np.sort cannot")
def unknown_function(self, step):
    np.sort(self.q[step.state])  # !


@case("only `learn`", "preferences")
def write_while_choosing(self, state):
    self.pair[0, state] += 1  # !
    return self.q[state]


@case("must not be random", "values")
def random_values(self, state):
    return self.q[state] + self.random()  # !


@case(r"table\[state\] \+= x .* or row = row \+ x")
def row_changed_in_place(self, step):
    row = self.q[step.state]
    row += step.reward  # !
    self.pair[0, step.state] = row.max()


@case("row = row", "preferences")
def row_changed_in_place_while_choosing(self, state):
    row = self.q[state]
    row -= row.max()  # !
    return row


@case("row = row")
def copies_changed_in_place(self, step):
    both = self.pair[:, step.state]
    both *= 2  # !


@case(r"self.q\[step.state, step.action\]")
def whole_table_in_arithmetic(self, step):
    self.q *= self.gamma  # !


@case(r"self.pair\[:, step.state\]")
def whole_table_in_a_function(self, step):
    np.mean(self.pair, axis=0)  # !


@case("np.stack")
def rows_in_a_list(self, step):
    np.min([self.q[step.state], self.q[step.state]], axis=0)  # !


@case("np.maximum")
def max_for_maximum(self, step):
    np.max(self.q[step.state], step.reward)  # !


@case("only a table's entries")
def entry_of_a_copy(self, step):
    np.zeros_like(self.q[step.state])[step.action] = 1  # !


@case(r"calls is not a table.*td.table\(\)")
def list_in_the_class_as_memory(self, step):
    self.calls.append(1)  # !
    if len(self.calls) > 100:
        super(type(self), self).learn(step)


@case("those cannot use it", "preferences")
def preferences_from_the_policy(self, state):
    return self.policy(state)  # !


@case("AttributeError")
def misspelling(self, step):
    self.q[step.state, step.action] = step.rewards  # !


def refusal(method, function):
    members = {method: function, "pair": td.table(2, "state"), "calls": []}
    learner = type("Mine", (td.Learner,), members)
    with pytest.raises(TypeError, match="algorithm Mine cannot be traced") as caught:
        td.sweep(ENV, algorithm=learner, episodes=1)
    return caught


def marked_line(function):
    lines, first = inspect.getsourcelines(function)
    ((offset, line),) = ((i, line) for i, line in enumerate(lines) if "# !" in line)
    return f"line {first + offset}\n    {line.strip()}"


@pytest.mark.parametrize(("method", "function", "advice"), CASES)
def test_a_mistake_is_shown_with_its_line_and_its_remedy(method, function, advice):
    caught = refusal(method, function)
    caught.match(advice)
    assert str(caught.value).endswith(marked_line(function))


def test_a_draw_in_a_helper_is_found():
    caught = refusal("next_value", lambda self, step: chance() < 1e-9)
    assert str(caught.value).endswith(marked_line(chance))


@pytest.mark.parametrize(
    ("method", "function", "message"),
    [
        ("next_value", lambda self, step: self.q[step.next_state], "must return one number"),
        ("next_value", lambda self, step: None, "must return one number"),
        ("preferences", lambda self, state: self.q[state].max(), "must return a row"),
        ("learn", lambda self, step: step.reward, "returns nothing"),
    ],
)
def test_a_wrong_result_is_explained(method, function, message):
    refusal(method, function).match(message)
