"""What a run records as it goes, against its history and against shorter runs."""

import numpy as np
import pytest
from plain_learner import random_mdp

import fasttd as td

ENV = random_mdp(2)
UNIFORM = ENV.legal / ENV.legal.sum(1, keepdims=True)
FEATURES = np.random.default_rng(0).normal(size=(ENV.n_states, 3)) / 2


def control(**settings):
    return td.sweep(ENV, alpha=0.25, seeds=5, threads=1, **settings)


def prediction(**settings):
    return td.predict(ENV, UNIFORM, alpha=0.25, seeds=5, threads=1, **settings)


@pytest.mark.parametrize("unit", ["episode", "step"])
@pytest.mark.parametrize(
    ("run", "settings", "tables"),
    [
        (control, {"algorithm": "differential_q"}, ["q", "visits", "average"]),
        (control, {"algorithm": "maxmin_q", "n_tables": 3}, ["q", "tables"]),
        (control, {"algorithm": "sarsa", "trace_decay": 0.8}, ["q"]),
        (control, {"features": FEATURES}, ["q", "weights"]),
        (prediction, {"algorithm": "tdc", "features": FEATURES}, ["v", "weights", "h", "visits"]),
    ],
    ids=["average", "copies", "traces", "linear", "prediction"],
)
def test_a_table_over_time_is_that_of_a_shorter_run(run, settings, tables, unit):
    over_time = [f"{name}_over_time" for name in tables]
    result = run(**settings, **{f"{unit}s": 21}, window=7, record=over_time)
    for time in 7, 14, 21:
        shorter = run(**settings, **{f"{unit}s": time}, record=tables)
        for name in tables:
            then = result[f"{name}_over_time"].sel({unit: time})
            assert then.dims == shorter[name].dims
            np.testing.assert_allclose(then, shorter[name], atol=1e-12, err_msg=name)


def test_recording_changes_no_bit():
    settings = {"algorithm": "sarsa", "trace_decay": 0.8, "episodes": 30}
    more = ["q", "q_over_time", "greedy_return", "discounted_returns", "online_regret"]
    np.testing.assert_array_equal(
        control(**settings, record=more).q, control(**settings, record="q").q
    )


@pytest.mark.parametrize("unit", ["episode", "step"])
def test_discounted_returns_are_those_of_the_history(unit):
    settings = {f"{unit}s": 40, "gamma": 0.5}
    result = control(**settings, record="discounted_returns")
    steps = td.history(ENV, seed=3, alpha=0.25, **settings)
    by_episode = (steps.reward * 0.5 ** steps.groupby("episode").cumcount()).groupby(steps.episode)
    ended = (steps.terminated | steps.truncated).groupby(steps.episode).transform("any")
    expected = by_episode.sum() if unit == "episode" else by_episode.transform("sum").where(ended)
    np.testing.assert_allclose(result.discounted_returns.sel(seed=3), expected)


@pytest.mark.parametrize("unit", ["episode", "step"])
def test_errors_of_prediction_off_policy_are_those_of_its_values(unit):
    target = td.epsilon_greedy(td.solve(ENV).q, 0.5)
    record = ["v_over_time", "rms_error", "value_error", "projected_error", "greedy_return"]
    settings = {"behaviour_policy": UNIFORM, "features": FEATURES, f"{unit}s": 12, "seeds": 5}
    result = td.predict(ENV, target, **settings, record=record)
    gaps = result.v_over_time - td.evaluate(ENV, target).v
    np.testing.assert_allclose(result.rms_error, np.sqrt((gaps**2).mean("state")))
    # The weights are the behaviour's expected visits within the limit of nine steps.
    offsets, next_state, probability, _, terminated, _ = ENV.outcomes
    pairs = np.repeat(np.arange(UNIFORM.size), np.diff(offsets))
    moves = np.zeros((ENV.n_states,) * 2)
    chances = UNIFORM.ravel()[pairs] * probability * ~terminated
    np.add.at(moves, (pairs // ENV.n_actions, next_state), chances)
    visits = sum(ENV.start @ np.linalg.matrix_power(moves, n) for n in range(9))
    expected = np.sqrt(gaps.to_numpy() ** 2 @ visits / visits.sum())
    np.testing.assert_allclose(result.value_error, expected)
    assert np.isfinite(result.projected_error).all()
    assert np.isfinite(result.greedy_return).all()


def test_a_run_that_diverges_has_blank_tables_from_then_on():
    class Doubling(td.Learner):
        factor: float = 1.0
        level = td.table(initial=1)

        def learn(self, step):
            self.level *= self.factor
            self.q[step.state, step.action] += self.level

    record = ["level", "level_over_time", "q_over_time"]
    result = control(algorithm=Doubling, factor=[1, 2], steps=100, window=25, record=record)
    assert result.diverged.any("seed").values.tolist() == [False, True]
    np.testing.assert_array_equal(result.level.sel(seed=0), [1, np.nan])
    expected = [2**25, 2**50, np.nan, np.nan]
    np.testing.assert_array_equal(result.level_over_time.sel(seed=0, factor=2), expected)
    assert result.q_over_time.sel(factor=2, step=100).isnull().all()
