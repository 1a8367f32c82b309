"""One label is one state, in whatever form a log has it."""

import re

import numpy as np
import pandas as pd
import pytest
from small_log import learn, table

import fasttd as td


def trap(state, next_state):
    """From the first state, a step pays 1 and ends, or leads to the second, which costs 100."""
    return pd.DataFrame(
        {
            "state": state,
            "action": "go",
            "reward": [1, 0, -100],
            "next_state": next_state,
            "terminated": [True, False, True],
        }
    )


@pytest.mark.parametrize(
    ("state", "next_state"),
    [
        (["A", "A", "B"], ["A", "B ", "B"]),
        ([" A", "A\t", "B\N{NO-BREAK SPACE}"], ["A", " B", None]),
        ([0, 0, 1], ["end", "1", "end"]),
        ([0, 0, 1], [np.nan, 1.0, np.inf]),
        ([0, "0", " 1"], [0.5, 1, {"any": "thing"}]),
        (["0", "0", "1"], [0, 1, -1]),
        (["0", "0", "1"], ["", "1.0", ""]),
        ([1, 1, 10], ["won", "010", "lost"]),
        ([False, False, True], ["end", "TRUE", "end"]),
        (np.float32([0.1, 0.1, 0.2]), [0.1, 0.2, 0.3]),
        (pd.Categorical([0, 0, 1]), pd.array([None, 1, None], "Int64")),
        ([b"A", b"A", b"B"], ["A", "B", "B"]),
        ([(0, 0), (0, 0), (0, 1)], ["", "(0,1)", ""]),
        (["(0, 0)", "(0,0)", "(0, 1)"], [None, np.array([0, 1]), {1}]),
        ([[0, 0], [0, 0], [0, 1]], ["", "(np.int64(0), np.True_)", ""]),
    ],
    ids=str,
)
def test_one_label_is_one_state_however_it_is_written(state, next_state):
    for rows in trap(state, next_state), trap(state, next_state).iloc[1:]:
        result = learn(rows)
        assert list(table(result).values()) == [-100, -100]
        assert result.skipped == 0


def test_a_mark_on_a_terminal_row_leaves_the_labels_and_the_environment_alone():
    rows = trap([0, 0, 1], ["end", "1", "end"]).assign(action=0, next_action=["-", "0", "-"])
    for env in None, td.MDP([[1], [1]], reward=0):
        assert table(learn(rows, env=env, algorithm="sarsa")) == {(0, 0): -100, (1, 0): -100}


def test_text_that_looks_like_one_number_stays_two_labels():
    assert table(learn(trap(["010", "010", "10"], ["", "10", ""]))) == {
        ("010", "go"): -100,
        ("10", "go"): -100,
    }


@pytest.mark.parametrize(
    ("state", "next_state", "message"),
    [
        (["010", "010", "10"], [0, 10, 0], "next_state is 10 at row 1; it may be '010' or '10'"),
        ([0, 0, 2**60 + 1], [np.nan, 2**60 + 1, 0], "at row 1; a float has lost digits"),
        (["X O ", "X O ", " X O"], ["", " X O", ""], "' X O' at row 2; its spaces seem to be"),
        ([0, 0, 1], [0, {1}, 0], "next_state is {1} at row 1; it must be a label"),
    ],
)
def test_labels_that_cannot_be_told_apart_are_refused(state, next_state, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        learn(trap(state, next_state))
