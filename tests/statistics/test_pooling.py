"""Environments as an axis, and as the unit of intervals."""

import numpy as np
import pytest
from made_up import hall_and_student, made_up, noise, of_environments, stepped

import fasttd as td
from fasttd.statistics import bands
from fasttd.statistics.runs import Runs

VALUES = noise(12, 2, 3, 4) + 5 * np.arange(12)[:, None, None, None]
RESULT = made_up(VALUES, env=range(12), alpha=[0.1, 0.5])
BY_ENV = VALUES.mean(axis=(2, 3))


def test_the_interval_is_that_of_the_environments_means():
    table = td.summarize(RESULT.transpose("seed", ...), pool="env")
    assert table.index.tolist() == [0.1, 0.5]
    expected = [hall_and_student(each) for each in BY_ENV.T]
    np.testing.assert_allclose(table[["ci_low", "ci_high"]], expected)
    np.testing.assert_allclose(table["median"], np.median(BY_ENV, axis=0))
    assert table[["runs", "pooled"]].iloc[0].tolist() == [36, 12]


def test_one_seed_on_each_environment_is_enough():
    row = td.summarize(RESULT.sel(seed=1, alpha=0.5), pool="env").iloc[0]
    expected = hall_and_student(VALUES[:, 1, 1].mean(axis=-1))
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(expected)


def test_a_difference_is_paired_by_environment():
    expected = hall_and_student(BY_ENV[:, 1] - BY_ENV[:, 0])
    shuffled = RESULT.sel(alpha=0.1).isel(env=slice(None, None, -1))
    for table in (
        td.compare(RESULT, alpha=(0.5, 0.1), pool="env"),
        td.compare(RESULT.sel(alpha=0.5), shuffled, pool="env"),
    ):
        assert table[["ci_low", "ci_high", "pairs"]].iloc[0].tolist() == pytest.approx(
            [*expected, 12]
        )


def test_best_chooses_for_each_environment_or_for_their_pool():
    alphas = np.array([0.1, 0.5])
    assert td.best(RESULT)["alpha"].tolist() == alphas[BY_ENV.argmax(axis=1)].tolist()
    row = td.best(RESULT, pool="env").iloc[0]
    assert row["alpha"] == alphas[BY_ENV.mean(axis=0).argmax()]
    assert row["held_out"] == pytest.approx(BY_ENV[1::2, BY_ENV[::2].mean(axis=0).argmax()].mean())


def test_a_failed_run_spoils_the_pool_and_is_counted_once():
    result = RESULT.copy(deep=True)
    result.returns[3, 0, 1], result.diverged[3, 0, 1] = np.nan, True
    table = td.summarize(result, pool="env")
    assert table["mean"].isna().tolist() == [True, False]
    assert table["diverged"].tolist() == table["no_score"].tolist() == [1, 0]


def test_a_pooled_band_is_the_interval_of_each_point():
    curve = bands.band(Runs.of(RESULT.sel(alpha=0.1), pool="env"), 2, 0.95, spread=False)
    points = VALUES[:, 0].reshape(12, 3, 2, 2).mean(axis=(1, 3))
    np.testing.assert_allclose(np.c_[curve.low, curve.high], [*map(hall_and_student, points.T)])


def test_environments_weigh_alike_however_many_episodes_they_end():
    ends = np.arange(1, 4001) % np.array([5, 100])[:, None, None] == 0
    result = stepped(-np.ones((2, 3, 4000)), ends, env=["short", "long"])
    assert td.summarize(result, pool="env")["mean"].item() == pytest.approx(-52.5, rel=0.03)
    curve = bands.band(Runs.of(result, pool="env"), 1, 0.95, spread=False)
    np.testing.assert_allclose(curve.mean, -52.5)


def test_environments_are_compared_only_by_name():
    envs = {slip: td.MDP.from_grid("S..G", slip) for slip in (0.0, 0.2)}
    result = of_environments(noise(2, 5, 3), envs)
    assert len(td.compare(result, env=(0.0, 0.2))) == 1
    assert len(td.compare(result, result.isel(env=[1, 0]))) == 2
    swapped = result.assign_coords(env=[0.2, 0.0])
    for pair in (result.sel(env=0.0), result.sel(env=0.2)), (result, swapped):
        with pytest.raises(ValueError, match="different environments"):
            td.compare(*pair)
    assert len(td.compare(result, swapped.drop_vars("environment"))) == 2


@pytest.mark.parametrize("pool", ["environment", "seed", True])
def test_only_an_axis_can_be_pooled(pool):
    with pytest.raises((ValueError, TypeError), match="pool"):
        td.summarize(RESULT, pool=pool)
