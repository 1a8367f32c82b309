"""What a learner may write means what it does in NumPy."""

import numpy as np
import pytest
from plain_learner import random_mdp

import fasttd as td


def shifted_through_another_name(row, shift):
    alias = row
    alias += shift
    return row


# Each takes a state's row, the position of the action in it, and the reward.
EXPRESSIONS = [
    lambda row, a, r: row.max() - row.min() + row.mean() * row.sum(),
    lambda row, a, r: np.max(-row) + np.sum(row * row) + row @ row + np.mean(abs(row)),
    lambda row, a, r: (row > r).sum() + 2 * (row < 0).any() + 4 * np.all(row > -2),
    lambda row, a, r: (2 * row + 1)[a] + row[row.argmax()] - row[np.argmin(row)],
    lambda row, a, r: np.log(np.exp(row / 3).sum()) + np.sqrt(abs(row)).max(),
    lambda row, a, r: np.where(row > 0, row**2, np.sign(row)).sum() + np.minimum(row, r).min(),
    lambda row, a, r: np.clip(r, -1, 0.5) + np.maximum(r, row[a]) + np.clip(row, 0, None).sum(),
    lambda row, a, r: abs(row[a]) ** 1.7 + 2.0**r + row[a] ** -3 + (row[a] ** r),
    lambda row, a, r: r // 0.75 + r % 0.75 + np.floor(row[a]) - np.ceil(row[a]),
    lambda row, a, r: ((r > 0) & ~(row[a] > 0) | (r == -1)) * np.float64(3) + (r != 0),
    lambda row, a, r: np.tanh(9 * row).sum() + np.logaddexp(row, r).max() + np.log2(3 + r),
    lambda row, a, r: np.log1p(1e-12 * row[a]) + np.expm1(1e-12 * r) + np.tanh(1e-12 * row[a]),
    lambda row, a, r: np.expm1(400 * r - 100) + np.log1p(abs(r)) + np.logaddexp(r, -np.inf),
    lambda row, a, r: row.size + row.std() + np.var(row) + np.logaddexp.reduce(row + 900),
    lambda row, a, r: np.isclose(row, row.max()).astype(float) @ np.full_like(row, r) + 7,
    lambda row, a, r: np.stack([row, -row, row * r]).min(axis=0)[a] + np.stack([r, row[a]]).max(),
    lambda row, a, r: np.std(np.stack([row, row * r]) + 1, 0).max() + np.stack([row, -row]).var(),
    lambda row, a, r: (np.stack([row, 2 * row]).max(axis=1) * np.stack([r, 3])).mean() + 9,
    lambda row, a, r: np.clip(0.5, -3, r) + 4,
    lambda row, a, r: shifted_through_another_name(row.copy(), r).sum() + row.sum(),
]


class Calculator(td.Learner):
    answers = td.table(len(EXPRESSIONS), "state", "action")

    def learn(self, step):
        for answers, expression in zip(self.answers, EXPRESSIONS, strict=True):
            answers[step.state][step.action] = expression(
                self.q[step.state], step.action, step.reward
            )


@pytest.mark.parametrize(("n_actions", "seeds"), [(3, 1), (3, 5), (30, 5)])
def test_expressions_agree_with_numpy_on_the_legal_actions(n_actions, seeds):
    rng = np.random.default_rng(1)
    legal = random_mdp(0, n_actions=n_actions).legal
    rewards, q = rng.integers(-2, 3, legal.shape), rng.normal(size=legal.shape)
    env = td.MDP(
        rng.integers(6, size=legal.shape), rewards, legal=legal, start=[1 / 6] * 6, max_steps=2
    )
    settings = {"initial_q": q, "epsilon": 1, "steps": 6000, "window": 6000, "seeds": seeds}
    answers = td.sweep(env, algorithm=Calculator, record="answers", threads=1, **settings).answers
    for state, action in zip(*np.nonzero(legal), strict=True):
        given = q[state, legal[state]], legal[state, :action].sum(), float(rewards[state, action])
        expected = [expression(*given) for expression in EXPRESSIONS]
        np.testing.assert_allclose(answers[-1, :, state, action], expected, rtol=1e-12)
    assert answers.values[..., ~legal].size
    assert np.isnan(answers.values[..., ~legal]).all()


class Scribbler(td.Learner):
    marks = td.table("state", initial=5)
    ahead = td.table()
    stale = td.table()

    def learn(self, step):
        self.marks[step.next_state] += 1
        self.ahead += self.marks[step.next_state] + self.q[step.next_state].max()
        before = self.q[step.state]
        self.q[step.state] += 1
        self.q[step.next_state] += 10
        self.stale = before.max()


@pytest.mark.parametrize(("n_actions", "seeds"), [(2, 1), (2, 5), (30, 5)])
def test_the_end_reads_as_zero_and_takes_no_writes_and_a_row_is_a_snapshot(n_actions, seeds):
    env = td.MDP(np.zeros((1, n_actions), int), reward=0, terminated=True)
    record = ["q", "marks", "ahead", "stale"]
    result = td.sweep(env, algorithm=Scribbler, episodes=7, seeds=seeds, record=record, threads=1)
    assert [np.unique(result[name]).tolist() for name in record] == [[7], [5], [0], [6]]


class ThroughRows(td.Learner):
    pair = td.table(2, "state", "action")
    seen = td.table()
    v = td.table("state")

    def learn(self, step):
        row = self.q[step.state]
        row[step.action] += 1
        row[step.action] += 2
        self.seen = row.sum()
        self.pair[:, step.state] += np.stack([1, self.seen])
        self.pair[1:, step.state, step.action] += self.pair[:, step.state, :].sum()
        self.v[step.state] += 1


@pytest.mark.parametrize(("n_actions", "seeds"), [(2, 5), (30, 1)])
def test_a_row_shows_what_was_written_through_it_and_a_slice_takes_all_copies(n_actions, seeds):
    env = td.MDP(np.zeros((1, n_actions), int), reward=0, terminated=True)
    result = td.sweep(env, algorithm=ThroughRows, episodes=1, seeds=seeds, record=["seen", "pair"])
    assert (result.seen == 3).all()
    assert (result.pair.sum("action") == np.array([[1], [3 + 4]]) * n_actions).all()


def test_next_value_is_zero_after_a_terminal_outcome_whatever_it_says():
    class Soft(td.Learner):
        def next_value(self, step):
            return np.log(np.exp(self.q[step.next_state]).sum())

    env = td.MDP([[0, 0]], reward=3, terminated=True)
    assert td.sweep(env, algorithm=Soft, alpha=1, episodes=1, record="q").q.max() == 3


@pytest.mark.parametrize(
    "methods",
    [
        {"next_value": lambda self, step: (self.q[step.next_state] / 0).max()},
        {"next_value": lambda self, step: np.maximum(np.sqrt(step.reward), 0)},
        {"next_value": lambda self, step: 3 * self.q[step.next_state].min()},
        {"preferences": lambda self, state: np.log(self.q[state] - 1)},
    ],
    ids=["nan in a maximum", "nan in np.maximum", "growth", "nan preferences"],
)
def test_nan_and_runaway_values_are_flagged(methods):
    env, learner = td.MDP([[0, 0]], reward=-1, gamma=0.9), type("Wild", (td.Learner,), methods)
    result = td.sweep(env, algorithm=learner, alpha=1, steps=999, window=999, record="q")
    assert result.diverged.all()
    assert result.q.isnull().all()


LEVEL = 1.0


class ReadsGlobal(td.Learner):
    def next_value(self, step):
        return LEVEL


def test_a_changed_global_is_never_stale_and_resumes_no_other_store(monkeypatch, tmp_path):
    env = td.MDP([[0]], reward=0, max_steps=1)
    settings = {"algorithm": ReadsGlobal, "alpha": 1, "episodes": 1, "record": "q"}
    assert td.sweep(env, store=tmp_path / "runs", **settings).q.values.item() == 1
    monkeypatch.setitem(globals(), "LEVEL", 2.0)
    assert td.sweep(env, **settings).q.item() == 2
    with pytest.raises(ValueError, match="ReadsGlobal, or a value that it uses"):
        td.sweep(env, store=tmp_path / "runs", **settings)
