"""Learning from logs."""

import io
import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from plain_learner import random_mdp
from small_log import learn, table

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


@pytest.mark.parametrize(
    ("algorithm", "own"),
    [("double_q", "tables"), ("differential_sarsa", "average"), ("actor_critic", "critic")],
)
def test_a_history_gives_back_a_learners_tables(algorithm, own):
    env, settings = random_mdp(2), {"algorithm": algorithm, "record": ["q", own]}
    history = td.history(env, seed=3, episodes=40, algorithm=algorithm)
    run = td.sweep(env, seeds=[3], episodes=40, **settings)
    learned = td.learn_from(history, env=env, seed=3, **settings)
    for name in "q", own:
        np.testing.assert_array_equal(learned[name], run[name][0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"algorithm": "monte_carlo"}, "monte_carlo needs whole episodes"),
        ({"record": "returns"}, "record must be one of 'q', not 'returns'"),
        ({"algorithm": "ucb_q", "epsilon": 0.5}, "epsilon has no effect"),
    ],
)
def test_what_a_log_cannot_give_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        td.learn_from(log(), gamma=1, **arguments)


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
    assert result.visits.values.tolist() == [[[2, 1], [1, 0], [0, 0]], [[1, 1], [1, 0], [0, 0]]]
    assert result.skipped.values.tolist() == [0, 1]
    assert result.inferred_ends == 0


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
    result = td.learn_from(rows, alpha=1, gamma=0.5, unknown_states="skip")
    assert table(result) == table(td.learn_from(log(), alpha=1, gamma=0.5))
    assert (result.skipped, result.visits.sum()) == (1, 5)


def test_logs_as_people_save_them():
    expected = table(td.learn_from(log(), gamma=1))
    for text in (
        CSV.replace("False", "0").replace("True", "1"),
        CSV.replace("False", " false").replace("True", "TRUE "),
        CSV.replace(",", " , "),
        CSV.replace("next_state", "NextState").replace("False", "no").replace("True", "Yes"),
        CSV.replace("end", "").replace("next_state", " Next_State"),
    ):
        assert table(td.learn_from(log(text), gamma=1)) == expected
        assert (
            table(td.learn_from(log(text, dtype=str, keep_default_na=False), gamma=1)) == expected
        )
    assert table(td.learn_from(log(CSV.replace("a,wait", ",,,,\na,wait")), gamma=1)) == expected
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
        (CSV.replace("terminated", "Done"), "columns={'terminated': 'Done'}"),
        (CSV.replace(",", ";"), "check the separator"),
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


@pytest.mark.parametrize("algorithm", RULES)
@pytest.mark.parametrize(
    "text", ["a,go,0,b\nb,go,1,won", "0,go,0,1\n1,go,1,won", "0,0,0,1\n1,0,1,"]
)
def test_without_the_column_a_state_that_no_row_leaves_is_an_end(text, algorithm):
    result = learn(log("state,action,reward,next_state\n" + text), algorithm=algorithm, initial_q=9)
    assert list(table(result).values()) == [1, 1]
    assert (result.inferred_ends, result.skipped, result.visits.sum()) == (1, 0, 2)


def test_a_cut_episode_is_no_evidence_of_an_end():
    rows = {"state": "a", "action": [0, 1, 2], "reward": 1, "next_state": ["won", "won", "far"]}
    result = learn(rows | {"truncated": [False, True, True]})
    assert table(result) == {("a", 0): 1, ("a", 1): 1}
    assert (result.inferred_ends, result.skipped) == (2, 1)


@pytest.mark.parametrize("env", [td.envs.random_walk(), td.envs.cliff_walking()])
def test_an_environment_knows_its_ends(env):
    settings = {"initial_q": 3, "alpha": 0.5}
    history = td.history(env, steps=3000, **settings)
    result = td.learn_from(history.drop(columns=["terminated", "truncated"]), env=env, **settings)
    np.testing.assert_array_equal(result.q, td.sweep(env, steps=3000, record="q", **settings).q[0])
    assert result.inferred_ends == history.terminated.sum() > 0


def test_an_end_that_the_environment_leaves_open_is_not_guessed():
    env = td.MDP([[[0, 0]]], reward=0, probability=0.5, terminated=[[[False, True]]])
    with pytest.raises(ValueError, match="env can end there or go on"):
        learn({"state": [0], "action": 0, "reward": 0, "next_state": 0}, env=env)


STRAYS = """state,action,reward,next_state,terminated
hall,go,0,kitchen,False
hall,run,1,kitchn,False
kitchen,go,5,garden,False
hall,go,0,kitchen,False
"""


def test_rows_that_lead_nowhere_are_refused_until_their_meaning_is_given():
    with pytest.raises(ValueError, match=r"^2 rows .* 'kitchn' at row 1.* is 'kitchen'\. .*'skip'"):
        learn(log(STRAYS))
    ended = learn(log(STRAYS), unknown_states="end")
    assert table(ended) == {("hall", "go"): 5, ("hall", "run"): 1, ("kitchen", "go"): 5}
    assert (ended.inferred_ends, ended.skipped) == (2, 0)
    skipped = learn(log(STRAYS).drop(columns="terminated"), unknown_states="skip")
    assert (skipped.inferred_ends, skipped.skipped, skipped.visits.sum()) == (0, 2, 2)


def test_the_last_row_of_an_episode_or_a_log_may_lead_anywhere():
    rows = log(STRAYS)
    assert learn(rows.assign(episode=[0, 1, 0, 2])).skipped == 2
    assert learn(rows.assign(truncated=[0, 1, 1, 0])).skipped == 2
    assert learn(rows.iloc[[0, 2]]).skipped == 1
    with pytest.raises(ValueError, match=r"^1 row leads .* 'garden' at row 2"):
        learn(rows.assign(episode=[0, 1, 0, 0]))


def test_with_an_environment_an_unknown_state_has_its_initial_value_unless_told_otherwise():
    rows = {"state": [2], "action": 0, "reward": 1, "next_state": 3, "terminated": False}
    for choice, value in {None: 8, "end": 1, "skip": 7}.items():
        result = learn(rows, env=td.envs.random_walk(), initial_q=7, unknown_states=choice)
        assert result.q[2, 0] == value


def vector_log(env, n_copies):
    """A step of each copy of `env` in turn, with the episodes numbered as they begin."""
    runs = [td.history(env, seed, steps=100, max_steps=7) for seed in range(n_copies)]
    rows = pd.concat(runs, keys=range(n_copies), names=["copy", "step"])
    rows = rows.sort_index(level="step").reset_index()
    return rows.assign(episode=rows.groupby(["copy", "episode"], sort=False).ngroup())


@pytest.mark.parametrize("label", ["episode", "copy"])
@pytest.mark.parametrize("by", ["episode", "step"])
def test_interleaved_episodes_against_a_plain_loop(label, by):
    env = random_mdp(2)
    rows = vector_log(env, n_copies=20)
    cut = rows.truncated | ((rows.step == rows.step.max()) & ~rows.terminated)
    q, n_episodes = np.where(env.legal, 0, np.nan), rows.episode.nunique()
    for turn in range(2):
        for row in rows[~cut].itertuples():
            t = turn * n_episodes + row.episode if by == "episode" else turn * len(rows) + row.Index
            ahead = 0 if row.terminated else q[row.next_state, row.next_action]
            error = row.reward + env.gamma * ahead - q[row.state, row.action]
            q[row.state, row.action] += error / np.sqrt(t + 1)
    result = td.learn_from(
        rows.drop(columns="next_action").assign(episode=rows[label]),
        env=env,
        algorithm="sarsa",
        alpha=polynomial(1, 0.5, by=by),
        passes=2,
    )
    np.testing.assert_allclose(result.q, q)
    assert result.skipped == cut.sum() > 0


@pytest.mark.parametrize(
    ("episode", "alphas"), [([7, 7, 8], [1, 1, 0.5]), ([7, 8, 7], [1, 0.5, 1 / 3])], ids=str
)
def test_a_gap_stays_in_its_episode_and_a_label_may_be_used_again(episode, alphas):
    rows = {"state": 0, "action": [0, 1, 2], "reward": 1, "next_state": 1, "terminated": False}
    env = td.MDP([[1, 1, 1]] * 2, reward=0)
    result = td.learn_from(rows | {"episode": episode}, env=env, alpha=polynomial(1))
    np.testing.assert_allclose(result.q[0], alphas)


def test_interleaving_counts_each_visit_once():
    """Copies with states of their own learn alike, in whatever order their steps are logged."""
    rows = vector_log(random_mdp(2), n_copies=3)
    rows = rows.assign(**{name: rows[name] + 10 * rows["copy"] for name in ("state", "next_state")})
    settings = {"algorithm": "expected_sarsa", "epsilon": visit_count(0.5), "gamma": 0.9}
    in_turn = rows.sort_values(["copy", "step"])
    xr.testing.assert_equal(td.learn_from(rows, **settings), td.learn_from(in_turn, **settings))


def test_a_way_to_act_is_given_only_to_a_rule_that_uses_it():
    env = random_mdp(2)
    history = td.history(env, episodes=3)
    for settings in (
        {"epsilon": 0.2},
        {"temperature": 1, "algorithm": "sarsa"},
        {"epsilon": 0.2, "algorithm": "expected_sarsa", "target_policy": "greedy"},
        {"epsilon": [0.1, 0.2], "env": env},
    ):
        with pytest.raises(ValueError, match="has no effect"):
            learn(history, **settings)
    assert "epsilon" not in learn(history, env=env, epsilon=0.2).coords
    assert learn(history, algorithm=RULES, epsilon=0.2).epsilon == 0.2
    with pytest.raises(TypeError, match="did you mean passes"):
        learn(history, epochs=2)
