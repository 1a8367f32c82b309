"""Learning from logs."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from plain_learner import random_mdp

import fasttd as td
from fasttd.schedules import linear, polynomial, visit_count

RULES = ["q_learning", "sarsa", "expected_sarsa"]
CSV = """state,action,reward,next_state,terminated
a,go,-1,b,False
b,go,-2,end,True
a,wait,-4,a,False
a,go,-1,b,False
"""


def log(text=CSV, **options):
    return pd.read_csv(io.StringIO(text), **options)


def table(result):
    return result.q.to_series().dropna().to_dict()


@pytest.mark.parametrize(
    "settings",
    [
        *({"algorithm": rule, "alpha": 0.3, "epsilon": 0.2} for rule in RULES),
        {
            "algorithm": "expected_sarsa",
            "alpha": polynomial(1, 0.3, by="step"),
            "epsilon": visit_count(0.5),
        },
        {
            "algorithm": "expected_sarsa",
            "temperature": linear(2, 0.1, 20),
            "initial_q": td.distributions.normal(),
        },
    ],
    ids=str,
)
def test_a_history_gives_back_its_runs_table(settings):
    env = random_mdp(2)
    history = td.history(env, seed=3, episodes=40, **settings)
    run = td.sweep(env, seeds=[3], episodes=40, record="q", **settings)
    np.testing.assert_array_equal(td.learn_from(history, env=env, seed=3, **settings).q, run.q[0])


def test_a_saved_history_with_labels_over_a_grid():
    env, settings = td.envs.cliff_walking(), {"algorithm": "sarsa", "gamma": [0.9, 1]}
    history = td.history(env, algorithm="sarsa", alpha=0.5, episodes=20, max_steps=60)
    saved = log(history.to_csv(index=False))
    alphas = np.arange(1, 41) / 40
    result = td.learn_from(saved, env=env, alpha=alphas, threads=1, **settings)
    run = td.sweep(env, algorithm="sarsa", alpha=0.5, episodes=20, max_steps=60, record="q")
    np.testing.assert_array_equal(result.q.sel(alpha=0.5, gamma=1), run.q[0])
    alone = td.learn_from(history, env=env, algorithm="sarsa", alpha=0.05, gamma=0.9)
    np.testing.assert_array_equal(result.q.sel(alpha=0.05, gamma=0.9), alone.q)


def test_by_hand_without_an_environment():
    result = td.learn_from(log(), algorithm=["q_learning", "sarsa"], alpha=1, gamma=0.5)
    # "wait" was never logged in b, so its initial 0 must not beat the -2 of "go".
    assert table(result.sel(algorithm="q_learning")) == {
        ("a", "go"): -2,
        ("a", "wait"): -4,
        ("b", "go"): -2,
    }
    # The last row has no next action, so SARSA takes nothing from it.
    assert table(result.sel(algorithm="sarsa")) == {
        ("a", "go"): -1,
        ("a", "wait"): -4.5,
        ("b", "go"): -2,
    }
    assert result.visits.values.tolist() == [[2, 1], [1, 0], [0, 0]]


def test_passes_repeat_the_log():
    twice = pd.concat([log(), log()], ignore_index=True)
    assert table(td.learn_from(log(), alpha=0.5, gamma=1, passes=2)) == table(
        td.learn_from(twice, alpha=0.5, gamma=1)
    )


@pytest.mark.parametrize("boundary", [{"episode": [1, 2]}, {"truncated": [True, False]}], ids=str)
def test_the_next_action_is_not_taken_from_another_episode(boundary):
    rows = {"state": [0, 1], "action": 0, "reward": 1, "next_state": [1, 1], "terminated": [0, 1]}
    assert table(td.learn_from(rows, algorithm="sarsa", alpha=1, gamma=1)) == {(0, 0): 1, (1, 0): 1}
    assert table(td.learn_from(rows | boundary, algorithm="sarsa", alpha=1, gamma=1)) == {(1, 0): 1}


def test_a_step_into_the_unknown_is_not_passed_off_as_learned():
    rows = log(CSV + "b,jump,-9,elsewhere,False\na,go,-1,b,False\n")
    assert table(td.learn_from(rows, alpha=1, gamma=0.5)) == table(
        td.learn_from(log(), alpha=1, gamma=0.5)
    )


def test_logs_as_people_save_them():
    expected = table(td.learn_from(log(), gamma=1))
    for text in (
        CSV.replace("False", "0").replace("True", "1"),
        CSV.replace("False", " false").replace("True", "TRUE "),
        CSV.replace("end", "").replace("next_state", " Next_State"),
    ):
        assert table(td.learn_from(log(text), gamma=1)) == expected
        assert (
            table(td.learn_from(log(text, dtype=str, keep_default_na=False), gamma=1)) == expected
        )
    renamed = log().rename(columns={"state": "s", "terminated": "done"}).astype({"s": "category"})
    assert (
        table(td.learn_from(renamed, gamma=1, columns={"state": "s", "terminated": "done"}))
        == expected
    )


def test_any_labels():
    env = td.MDP.from_function(
        lambda s, a: [(1, (s[0] + a, "x"), -1, s[0] > 0)], start=(0, "x"), actions=[1, 2]
    )
    rows = {"state": [(0, "x"), (1, "x")], "action": [1, 2], "reward": -1}
    rows |= {"next_state": [(1, "x"), None], "terminated": [False, True]}
    for given in env, None:
        result = td.learn_from(rows, alpha=1, gamma=1, env=given)
        assert result.q.sel(state="(1, 'x')", action=2) == -1
        assert result.visits.sum() == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV.replace("reward", "r"), "no columns called 'reward'"),
        (CSV.replace("-4", ""), "reward is empty at row 2"),
        (CSV.replace("-4", "lots"), "reward is 'lots' at row 2"),
        (CSV.replace("wait", " "), "action is empty at row 2"),
        (CSV.replace("-4,a", "-4,"), "next_state is empty at row 2"),
        (CSV.replace("True", "maybe"), "terminated is 'maybe' at row 1"),
        (CSV.replace("True", ""), "terminated is empty at row 1"),
        (CSV.splitlines()[0], "no rows"),
    ],
    ids=lambda value: value.splitlines()[0][:30],
)
def test_mistakes_are_named_with_their_row(text, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        td.learn_from(log(text), gamma=1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"state": 6}, "state is 6 at row 0; env has no such state"),
        ({"action": 0}, "it is illegal"),
    ],
)
def test_a_log_must_fit_its_environment(change, message):
    rows = {"state": [0], "action": 1, "reward": 0, "next_state": 1, "terminated": False}
    with pytest.raises(ValueError, match=message):
        td.learn_from(pd.DataFrame(rows).assign(**change), env=random_mdp(0))
