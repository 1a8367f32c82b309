import enum
import itertools
import pickle
from fractions import Fraction

import numpy as np
import pytest
from plain_mdp import outcomes_of, values_of

import fasttd as td


def test_the_gambler_has_sorted_labels_and_the_values_of_bold_play():
    def bet(capital, stake):
        yield 0.4, capital + stake, capital + stake == 100, capital + stake == 100
        yield Fraction(3, 5), capital - stake, 0, capital == stake

    env = td.MDP.from_function(bet, start=50, actions=lambda s: range(min(s, 100 - s), 0, -1))
    assert env.coords["state"].tolist() == list(range(101))
    assert env.action_labels == tuple(range(1, 51))
    assert env.start[50] == 1
    assert env.legal.sum(axis=1)[[0, 3, 50, 100]].tolist() == [0, 3, 50, 0]
    assert values_of(env, sweeps=60)[[25, 50, 75]] == pytest.approx([0.16, 0.4, 0.64])


def test_states_and_actions_of_any_hashable_kind_become_labels():
    def walk(state, action):
        return [(1, None if action == "stop" else (state[0] ^ 1, "x"), 2, action == "stop")]

    env = td.MDP.from_function(walk, {(1, "x"): 0.25, (0, "x"): 0.75}, ["stop", "go"])
    env = pickle.loads(pickle.dumps(env))
    assert env.state_labels == ((1, "x"), (0, "x"), None)
    assert env.coords["state"].tolist() == ["(1, 'x')", "(0, 'x')", "None"]
    assert env.action_labels == ("stop", "go")
    assert env.start.tolist() == [0.25, 0.75, 0]
    assert outcomes_of(env, 1, 1) == {(0, 2, False): 1}


def test_an_enum_lists_the_actions():
    moves = enum.Enum("Move", ["UP", "DOWN"])
    env = td.MDP.from_function(lambda s, a: [(1, 0, a.value, True)], 0, moves)
    assert env.coords["action"].tolist() == ["Move.UP", "Move.DOWN"]


def test_only_states_in_which_an_episode_acts_are_asked_about():
    table = {
        "a": [(0.5, "c", 0, True), (0.25, "end", 0, True), (0.25, "b", 0, False), (0, "no", 0, 0)],
        "b": [(1, "c", 0, False)],
        "c": [(1, "end", 8, True)],
    }
    env = td.MDP.from_function(lambda state, _: table[state], "a", [0])
    assert env.state_labels == ("a", "b", "c", "end")
    assert values_of(env).tolist() == [2, 8, 8, 0]


def test_the_search_stops_past_max_states():
    def count(state, _):
        yield 1, state + 1, 0, state == 8

    assert td.MDP.from_function(count, 0, [0], max_states=10).n_states == 10
    with pytest.raises(ValueError, match="passed max_states=9 at state 9"):
        td.MDP.from_function(count, 0, [0], max_states=9)
    endless = ((0.5**n, n, 0, False) for n in itertools.count(1))
    with pytest.raises(ValueError, match="passed max_states=50"):
        td.MDP.from_function(lambda *_: endless, 0, [0], max_states=50)


def test_an_endless_search_stops_before_it_fills_the_memory(monkeypatch):
    def with_a_megabyte(what, size, advice):
        if size > 1e6:
            raise ValueError(f"{what}; {advice}")

    monkeypatch.setattr("fasttd.checks.fits_in_memory", with_a_megabyte)
    with pytest.raises(ValueError, match="outcomes; bound its states"):
        td.MDP.from_function(lambda state, _: [(1, state + 1, 0, False)], 0, range(1000))


@pytest.mark.parametrize(
    ("outcomes", "error", "message"),
    [
        ([(0.5, "s", 0, False), (0.575, "s", 1, False)], ValueError, "totals 1.075"),
        ([(1.5, "s", 0, False), (-0.5, "s", 0, False)], ValueError, "is -0.5"),
        ([(1, "s", np.nan, False)], ValueError, "reward is nan"),
        ([], ValueError, "totals 0"),
        (None, TypeError, "must give a list"),
        ((1, "s", 0, False), TypeError, "has the outcome 1;"),
        ([(1, "s", 0)], TypeError, "each must be"),
        ([("s", 1, 0, False)], TypeError, "each must be"),
        ([(1, "s", False, -1)], TypeError, "each must be"),
        ([(1, ["s"], 0, False)], TypeError, "hashable state"),
    ],
)
def test_bad_outcomes_are_named_by_their_labels(outcomes, error, message):
    with pytest.raises(error, match=message) as caught:
        td.MDP.from_function(lambda *_: outcomes, "s", ["go"])
    assert "state 's', action 'go'" in str(caught.value)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"actions": lambda s: [] if s else [0]}, ValueError, "state 1 has no legal action"),
        ({"actions": []}, ValueError, "state 0 has no legal action"),
        ({"actions": [1, 1]}, ValueError, "lists an action twice"),
        ({"actions": 4}, TypeError, "actions must list"),
        ({"actions": "left"}, TypeError, "actions must list"),
        ({"actions": lambda s: None}, TypeError, r"actions\(0\) must list"),
        ({"start": [0, 1]}, TypeError, "start must be a hashable state"),
        ({"start": {0: 0.5}}, ValueError, "start totals 0.5"),
        ({"start": {}}, ValueError, "start totals 0"),
        ({"start": "1"}, ValueError, "would both be labelled '1'"),
        ({"outcomes": {}}, TypeError, "outcomes must be a function"),
        ({"outcomes": lambda s, a: (1 / s for _ in "x")}, ZeroDivisionError, "division"),
    ],
)
def test_bad_arguments_are_refused(changes, error, message):
    given = {"outcomes": lambda s, a: [(1, 1, 0, False)], "start": 0, "actions": [0]}
    with pytest.raises(error, match=message):
        td.MDP.from_function(**given | changes)
