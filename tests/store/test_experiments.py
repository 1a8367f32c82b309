"""Trials, environments, learners and their outputs, through stores and executors."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from plain_learner import random_mdp
from small_sweep import assert_same, note_runs

import fasttd as td
from fasttd.run import tiles

NOTEBOOK = """
import numpy as np
import fasttd as td

BONUS = 1.0

class Curious(td.Learner):
    power: float = 0.5
    count = td.table("state", "action")

    def preferences(self, state):
        return self.q[state] + BONUS / (self.count[state] + 1) ** self.power

    def learn(self, step):
        self.count[step.state, step.action] += 1
        super().learn(step)
"""
ENVS = {"small": random_mdp(0), "other": random_mdp(1), "large": random_mdp(2, n_states=9)}


@pytest.fixture
def notebook():
    cells = {"__name__": "__main__"}
    exec(NOTEBOOK, cells)
    return cells


@pytest.fixture(scope="module")
def pool():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield pool


def study(learner, **more):
    trials = [
        {"algorithm": learner, "power": 1},
        {"algorithm": "differential_q", "alpha": 0.5},
        {"algorithm": learner, "power": td.schedules.linear(1, 0, 5)},
    ]
    record = ["discounted_returns", "greedy_return", "online_regret", "q_over_time"]
    record += ["count", "average_over_time"]
    return td.sweep(ENVS, trials=trials, episodes=6, window=3, record=record, **more)


def test_a_study_has_the_same_bits_wherever_it_runs(notebook, pool, tmp_path, monkeypatch):
    learner = notebook["Curious"]
    expected = study(learner, seeds=3)
    monkeypatch.setattr(tiles, "_MOST_RUNS", 6)
    assert_same(study(learner, seeds=3, executor=pool), expected)
    study(learner, seeds=[1], store=tmp_path, executor=pool)
    made = note_runs(monkeypatch)
    assert_same(study(learner, seeds=3, store=tmp_path), expected)
    assert sorted(made) == [(cell, seed) for cell in range(9) for seed in (0, 2)]
    assert_same(td.load(tmp_path).sel(seed=[0, 1, 2]), expected)

    alone = td.sweep(ENVS["other"], algorithm=learner, power=1, episodes=6, seeds=3, record="count")
    np.testing.assert_array_equal(
        expected["count"].sel(env="other", trial=0)[:, :6], alone["count"]
    )
    assert expected["count"].sel(trial=1).isnull().all()


def test_a_store_knows_a_learner_by_what_it_does(notebook, tmp_path, monkeypatch):
    def sweep():
        return td.sweep(ENVS["small"], algorithm=notebook["Curious"], episodes=3, store=tmp_path)

    sweep()
    exec(NOTEBOOK.replace("BONUS", "EXTRA"), notebook)
    made = note_runs(monkeypatch)
    assert sweep().returns.notnull().all()
    assert not made
    notebook["EXTRA"] = 2.0
    with pytest.raises(ValueError, match="the code of algorithm Curious, or a value that it uses"):
        sweep()


def test_names_that_some_disks_confuse_are_refused(tmp_path):
    class Shouting(td.Learner):
        Q = td.table()

    with pytest.raises(ValueError, match="both q and Q"):
        td.sweep(ENVS, algorithm=Shouting, episodes=1, record=["q", "Q"], store=tmp_path / "kept")
    assert not (tmp_path / "kept").exists()


def test_linear_prediction_off_policy(pool, tmp_path):
    def predict(**more):
        return td.predict(
            ENVS,
            lambda env: env.legal.argmax(1),
            behaviour_policy=lambda env: env.legal / env.legal.sum(1, keepdims=True),
            features={n: lambda env, n=n: td.features.groups(env.n_states, n) for n in (2, 3)},
            steps=20,
            window=10,
            seeds=2,
            record=["weights", "value_error", "v_over_time"],
            **more,
        )

    assert_same(predict(store=tmp_path, executor=pool), predict())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"env": [ENVS["other"], ENVS["small"]]}, "an environment has other transitions"),
        ({"trials": [{"alpha": 0.5}, {"alpha": 0.3}]}, "alpha was"),
        ({"trials": None, "alpha": [0.5, 0.2]}, "trial was"),
        ({"eval_steps": 4}, "eval_steps was None and is now 4"),
    ],
)
def test_another_study_is_refused(tmp_path, change, message):
    settings = {"env": [ENVS["small"], ENVS["other"]], "trials": [{"alpha": 0.5}, {"alpha": 0.2}]}
    settings |= {"episodes": 2, "record": "greedy_return", "store": tmp_path}
    td.sweep(**settings)
    with pytest.raises(ValueError, match=message):
        td.sweep(**settings | change)
