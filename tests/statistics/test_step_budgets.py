"""Returns and lengths under a budget of steps, where episodes must be counted."""

import numpy as np
import pytest
from made_up import noise, stepped

import fasttd as td
from fasttd.statistics import bands
from fasttd.statistics.runs import Runs

NAN = np.nan
CLIFF = td.envs.cliff_walking()


def mean(result, **options):
    return td.summarize(result, **options)["mean"].item()


@pytest.mark.parametrize(("first", "last"), [(1, 600), (1, 250), (301, 600), (120, 430)])
def test_the_score_is_the_reward_over_the_episodes_that_have_a_step_in_the_range(first, last):
    env, settings = td.MDP.from_grid(["...", "SCG"]), {"alpha": 0.5, "steps": 600, "max_steps": 30}
    result = td.sweep(env, **settings, seeds=4)
    for seed in range(4):
        steps = td.history(env, **settings, seed=seed).iloc[first - 1 : last]
        episodes = steps["episode"].nunique()
        chosen = {"result": result.sel(seed=seed), "steps": slice(first, last)}
        assert mean(**chosen) == pytest.approx(steps["reward"].sum() / episodes)
        assert mean(**chosen, measure="lengths") == pytest.approx(len(steps) / episodes)


def test_sarsa_earns_more_than_q_learning_on_the_cliff_though_some_episodes_are_long():
    result = td.sweep(
        CLIFF, algorithm=["sarsa", "q_learning"], alpha=0.7, steps=10_000, window=100, seeds=200
    )
    assert td.compare(result, algorithm=("sarsa", "q_learning"))["ci_low"].item() > 0
    assert td.best(result)["algorithm"].item() == "sarsa"


@pytest.mark.parametrize("window", [1, 10, 100])
def test_a_run_that_gets_stuck_pays_for_it(window):
    result = stepped([[-1] * 100], np.arange(100) < 2, window)
    assert mean(result) == pytest.approx(-100 / 3)
    if window < 100:
        assert mean(result, steps=slice(51, 100)) == pytest.approx(-50)


@pytest.mark.parametrize("window", [1, 20, 200])
@pytest.mark.parametrize("record", ["returns", ["returns", "lengths"]])
def test_episodes_that_fill_the_budget_leave_no_unfinished_one(window, record):
    budget = {"steps": 200, "window": window, "record": record}
    assert mean(td.sweep(td.MDP.from_grid("S.", max_steps=10), **budget)) == pytest.approx(-10)
    bandit = td.MDP([[0]], 3, terminated=[[True]])
    assert mean(td.sweep(bandit, **budget)) == pytest.approx(3)


def test_a_fixed_length_is_recognised_without_a_step_limit():
    two_steps = td.MDP([[1], [0]], -1, terminated=[[False], [True]])
    assert mean(td.sweep(two_steps, steps=20, window=10)) == pytest.approx(-2)
    assert mean(td.sweep(two_steps, steps=21, window=7)) == pytest.approx(-21 / 11)


@pytest.mark.parametrize("saved_by_0_1", [False, True])
def test_where_no_episode_can_end_the_score_is_the_reward_per_step(saved_by_0_1):
    result = td.sweep(td.envs.garnet(), alpha=[0.1, 0.5], steps=200, seeds=5)
    if saved_by_0_1:
        del result.attrs["episodic"]
    for table in td.summarize(result), td.best(result), td.compare(result, alpha=(0.1, 0.5)):
        assert table.columns.name == "Reward per step"
    np.testing.assert_allclose(td.summarize(result)["mean"], result.rewards.mean(["seed", "step"]))


def test_a_run_that_could_have_ended_an_episode_is_scored_on_its_unfinished_one():
    result = td.sweep(CLIFF, steps=12, seeds=5)  # The shortest episode has 13 steps.
    assert mean(result) == pytest.approx(result.rewards.sum() / 5)
    assert bands.band(Runs.of(result), 1, 0.95, False).mean.tolist() == [
        pytest.approx(mean(result))
    ]


def test_a_run_that_diverges_has_no_score_from_there_on():
    result = stepped([[1, 1, 1, 1], [3, 3, NAN, NAN]], True)
    assert mean(result, steps=slice(1, 2)) == 2
    for measure in ("returns", "lengths"):
        row = td.summarize(result.assign(lengths=result.returns), measure=measure).iloc[0]
        assert np.isnan(row["mean"])
        assert row["no_score"] == 1
    np.testing.assert_equal(bands.band(Runs.of(result), 1, 0.95, False).mean, [2, 2, NAN, NAN])


def test_a_selection_of_steps_is_scored_only_if_it_keeps_the_counts_that_it_needs():
    result = stepped(noise(3, 1000), noise(3, 1000) > 1)
    assert mean(result.sel(step=slice(1, 500))) == mean(result, steps=slice(1, 500))
    late = result.sel(step=slice(501, None))
    assert mean(late, steps=slice(601, 900)) == mean(result, steps=slice(601, 900))
    assert mean(late) == mean(result, steps=slice(502, 1000))
    for steps in (1000, slice(951, 1000), slice(None, None, 2)):
        with pytest.raises(ValueError, match=r"give steps=slice\(first, last\)"):
            td.summarize(result.sel(step=steps))


@pytest.mark.parametrize("width", [1, 10, 100])
def test_a_curve_of_equal_episodes_is_flat_at_their_return(width):
    result = stepped([[-1] * 13 * 200], np.arange(1, 13 * 200 + 1) % 13 == 0)
    curve = bands.band(Runs.of(result), width, 0.95, spread=True)
    assert len(curve.mean) > 20
    np.testing.assert_allclose(curve[1:], -13)


def test_a_curve_is_not_weighed_by_length_and_its_band_covers():
    """Steps cost 1 and end an episode with chance 1/10. By length, the mean would be -19."""
    ends = np.random.default_rng(0).random((100, 50_000)) < 0.1
    curve = bands.band(Runs.of(stepped(-np.ones(ends.shape), ends)), 1, 0.95, spread=False)
    assert curve.mean.mean() == pytest.approx(-10, abs=0.1)
    covered = (curve.low <= -10) & (curve.high >= -10)
    assert covered.mean() == pytest.approx(0.95, abs=4 * np.sqrt(0.95 * 0.05 / len(covered)))


@pytest.mark.parametrize("window", [1, 7])
def test_discounted_returns_count_each_episode_once_and_the_unfinished_one_too(window):
    # Seven steps are two whole episodes, of 1 + 2/2 + 8/4 each, and the first step of a third.
    env = td.MDP([[1], [2], [0]], [[1], [2], [8]], terminated=[[False], [False], [True]], gamma=0.5)
    result = td.sweep(env, steps=7, window=window, record="discounted_returns")
    assert td.summarize(result)["mean"].item() == pytest.approx((4 + 4 + 1) / 3)
