import numpy as np
import pytest
from made_up import hall_and_student, made_up, noise
from scipy import stats

import fasttd as td
from fasttd.statistics import bands
from fasttd.statistics.runs import Runs


def coverage(table, truth):
    return ((table["ci_low"] <= truth) & (truth <= table["ci_high"])).mean()


def assert_covers(table, truth):
    """Widening for skew adds up to 3 points where there are few seeds and no skew."""
    error = 4 * np.sqrt(0.95 * 0.05 / len(table))
    assert 0.95 - error < coverage(table, truth) < min(0.98 + error, 0.995)


def test_held_out_score_has_no_selection_bias():
    """Every setting has a true score of 0, and the best of 10 looks 1.54 standard errors better."""
    table = td.best(made_up(noise(1000, 10, 16, 1), trial=range(1000), alpha=range(10)), "alpha")
    assert table["mean"].mean() == pytest.approx(1.539 / 4, abs=0.02)
    assert abs(table["held_out"].mean()) < 4 / np.sqrt(8 * 1000)
    assert_covers(table, 0)


@pytest.mark.parametrize("seeds", [2, 5, 30])
def test_intervals_cover_though_episodes_and_settings_are_correlated(seeds):
    rng = np.random.default_rng(seeds)
    luck = 3 * rng.standard_normal((4000, 1, seeds, 1))
    walks = rng.standard_normal((4000, 2, seeds, 10)).cumsum(axis=-1)
    result = made_up(luck + walks + [[[1]], [[3]]], trial=range(4000), alpha=[0.1, 0.5])
    assert_covers(td.summarize(result.sel(alpha=0.1)), 1)
    assert_covers(td.compare(result, alpha=(0.5, 0.1)), 2)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_the_interval_reaches_further_on_the_side_of_the_skew(sign, offset):
    scores = sign * np.exp(noise(20))
    row = td.summarize(made_up(offset + scores[:, None])).iloc[0]
    ends = row[["ci_low", "ci_high"]].to_numpy() - offset
    assert ends == pytest.approx(hall_and_student(scores), abs=1e-5)
    assert sign * (ends.mean() - scores.mean()) > 0.01


def test_skewed_scores_are_covered_more_often_than_by_students_interval():
    scores = -np.exp(noise(10_000, 30))
    table, truth = td.summarize(made_up(scores[..., None], draw=range(10_000))), -np.exp(0.5)
    low, high = stats.ttest_1samp(scores, 0, axis=1).confidence_interval()
    assert (table["ci_low"] <= low + 1e-12).all()
    assert (table["ci_high"] >= high - 1e-12).all()
    assert coverage(table, truth) > ((low <= truth) & (truth <= high)).mean() + 0.02


@pytest.mark.parametrize("count", range(6))
def test_a_share_gets_wilsons_interval(count):
    flags = np.arange(5)[:, None] < count
    result = made_up(flags, "never_ends").assign(diverged=("seed", flags[:, 0]))
    expected = pytest.approx(stats.binomtest(count, 5).proportion_ci(0.9, "wilson"), abs=1e-12)
    for measure in ("never_ends", "diverged"):
        table = td.summarize(result, measure=measure, confidence=0.9)
        assert table[["ci_low", "ci_high"]].iloc[0].tolist() == expected
    curve = bands.band(Runs.of(result), 1, 0.9, spread=False)
    assert [curve.low.item(), curve.high.item()] == expected


@pytest.mark.parametrize("seeds", [5, 30])
@pytest.mark.parametrize("shares", [(0.1, 0.02), (0.5, 0.3)])
def test_a_difference_of_shares_is_covered_even_if_no_pair_differs(seeds, shares):
    flags = np.random.default_rng(0).random((4000, 2, seeds, 1)) < np.reshape(shares, (2, 1, 1))
    result = made_up(flags, "never_ends", draw=range(4000), alpha=[0.1, 0.5])
    table = td.compare(result, alpha=(0.1, 0.5))
    assert coverage(table, shares[0] - shares[1]) > 0.95 - 4 * np.sqrt(0.95 * 0.05 / 4000)
    assert (table["ci_high"] - table["ci_low"]).between(0.01, 3.5 / np.sqrt(seeds)).all()
