import tracemalloc

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from made_up import made_up, noise
from scipy import stats

import fasttd as td
from fasttd.statistics import bands, blocks
from fasttd.statistics.runs import Runs

NAN, INF = np.nan, np.inf


@pytest.fixture
def result():
    return made_up(noise(2, 3, 12, 20), algorithm=["sarsa", "q_learning"], alpha=[0.1, 0.5, 0.9])


def test_summary_agrees_with_scipy(result):
    summary = td.summarize(result, episodes=slice(6, 15), confidence=0.9)
    scores = result.returns.values[1, 2, :, 5:15].mean(axis=1)
    low, high = stats.ttest_1samp(scores, 0).confidence_interval(0.9)
    assert summary.index.names == ["algorithm", "alpha"]
    assert summary.loc["q_learning", 0.9].to_dict() == pytest.approx(
        {"mean": scores.mean(), "ci_low": low, "ci_high": high, "std": scores.std(ddof=1)}
        | {"median": np.median(scores), "runs": 12, "cut_short": 0, "diverged": 0}
    )


@pytest.mark.parametrize(
    "selection",
    [
        {"algorithm": "sarsa", "alpha": 0.5},
        {"alpha": [0.9, 0.1]},
        {"seed": 3},
        {"seed": [7, 2]},
        {"episode": 20},
        {"episode": slice(11, 20)},
        {"episode": [3, 9]},
        {"seed": 0, "episode": 1, "alpha": 0.1, "algorithm": "sarsa"},
        {"alpha": xr.DataArray([0.1, 0.9]), "algorithm": xr.DataArray(["sarsa", "q_learning"])},
    ],
)
@pytest.mark.parametrize("drop", [False, True])
def test_any_selection_will_do(result, selection, drop):
    chosen = result.sel(selection, drop=drop)
    expected = chosen.returns.mean([dim for dim in ("seed", "episode") if dim in chosen.dims])
    for given in (chosen, chosen.returns, chosen.transpose("episode", ..., missing_dims="ignore")):
        np.testing.assert_allclose(td.summarize(given)["mean"], expected.values.ravel())
        assert td.best(given)["mean"].item() == pytest.approx(expected.max())


def test_one_seed_has_no_interval(result):
    assert td.summarize(result.sel(seed=0))[["ci_low", "ci_high", "std"]].isna().all(axis=None)
    assert td.best(result.sel(seed=0))[["win_rate", "held_out"]].isna().all(axis=None)


def test_a_range_takes_whole_windows():
    windows = made_up([[1, 2, 4, 8]], window=10)
    assert td.summarize(windows, episodes=slice(11, 30))["mean"].item() == 3
    assert td.summarize(windows, episodes=slice(0, 10))["mean"].item() == 1
    assert td.summarize(windows.sel(episode=[20, 40]), episodes=slice(31, None))["mean"].item() == 8
    for span in (slice(10, 30), slice(11, 25), slice(None, 5)):
        with pytest.raises(ValueError, match="split a window of 10"):
            td.summarize(windows.returns, episodes=span)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"episodes": slice(1, 21)}, ValueError, "1 to 21 is not a range within 1 to 20"),
        ({"episodes": slice(9, 3)}, ValueError, "9 to 3"),
        ({"episodes": slice(-5, None)}, ValueError, "start of episodes .* -5"),
        ({"episodes": slice(1, 9, 2)}, TypeError, r"slice\(first, last\)"),
        ({"episodes": 10}, TypeError, r"slice\(first, last\), not 10"),
        ({"steps": slice(1, 5)}, ValueError, "use episodes="),
        ({"measure": "regret"}, ValueError, "'returns'.*not 'regret'"),
        ({"confidence": 95}, ValueError, "confidence .* 95"),
    ],
)
def test_bad_options_are_named(result, options, error, message):
    with pytest.raises(error, match=message):
        td.summarize(result, **options)


@pytest.mark.parametrize(
    ("spoil", "error", "message"),
    [
        (lambda result: result.returns.values, TypeError, "not ndarray"),
        (lambda result: result.sel(seed=[]), ValueError, "empty along seed"),
        (lambda result: result.sel(seed=[1, 2, 1]), ValueError, "seed 1 .* twice"),
        (lambda result: result.drop_vars("returns"), ValueError, "no curve"),
        (lambda result: result.returns.rename(episode="step"), ValueError, "whole Dataset"),
    ],
)
def test_bad_results_are_refused(result, spoil, error, message):
    with pytest.raises(error, match=message):
        td.summarize(spoil(result))


def test_a_failed_run_is_never_left_out():
    result = made_up([[[1, 1], [3, NAN]], [[0, 0], [NAN, NAN]], [[-1, -1], [-3, -3]]], n=[1, 2, 3])
    result["diverged"][0, 1] = True
    result["truncations"][2] = [5, 0]
    result["finished"] = result.returns.notnull().any("episode")
    summary = td.summarize(result)
    np.testing.assert_equal(summary[["mean", "median"]].values, [[NAN, NAN], [NAN, NAN], [-2, -2]])
    assert summary[["diverged", "unfinished", "cut_short"]].values.tolist() == np.eye(3).tolist()
    assert summary["no_score"].tolist() == [1, 1, 0]
    assert td.summarize(result, episodes=slice(1, 1)).loc[1, "mean"] == 2
    assert td.best(result)[["n", "failed", "win_rate"]].values.tolist() == [[3, 2, 1]]
    assert td.best(result.sel(n=[1, 2]))[["n", "mean", "held_out"]].isna().all(axis=None)
    difference = td.compare(result, n=(1, 3))
    assert np.isnan(difference["difference"].item())
    assert difference[["diverged", "cut_short"]].values.tolist() == [[1, 1]]


def test_only_a_healthy_run_may_end_in_an_unfinished_episode():
    result = made_up([[[2, 4, NAN], [6, NAN, NAN]]] * 2, clock="step", alpha=[0.5, 1.0])
    result["diverged"][1, 1] = True
    np.testing.assert_equal(td.summarize(result)["mean"].values, [(3 + 6) / 2, NAN])
    late = td.summarize(result, steps=slice(2, 3)).loc[0.5]
    assert np.isnan(late["mean"])
    assert late["no_score"] == 1


def test_infinite_regret_stays_in_the_mean():
    result = made_up([[[0], [INF], [0]], [[1], [2], [3]]], "regret", alpha=[0.1, 0.5])
    row = td.summarize(result).loc[0.1]
    assert row[["mean", "ci_low", "median", "infinite"]].tolist() == [INF, INF, 0, 1]
    assert td.best(result)["alpha"].item() == 0.5
    assert td.compare(result, alpha=(0.5, 0.1))["difference"].item() == -INF


def test_comparison_is_the_paired_t_interval(result):
    scores = result.returns.sel(alpha=0.5).mean("episode").values
    row = td.compare(result, algorithm=("q_learning", "sarsa")).loc[0.5]
    expected = stats.ttest_rel(scores[1], scores[0]).confidence_interval()
    assert row[["ci_low", "ci_high"]].tolist() == pytest.approx(expected)
    both = td.compare(result, algorithm=("sarsa", "q_learning"), alpha=(0.1, 0.9))
    gap = result.returns[0, 0] - result.returns[1, 2]
    assert both["difference"].item() == pytest.approx(gap.mean())


def test_two_results_are_paired_by_label(result):
    first = result.sel(algorithm="sarsa", seed=[5, 4, 3, 2]).returns + 7
    second = result.sel(algorithm="sarsa", seed=[3, 5, 9, 4], alpha=[0.9, 0.5])
    table = td.compare(first, second)
    assert sorted(table.index) == [0.5, 0.9]
    np.testing.assert_allclose(table[["difference", "std", "pairs"]], [[7, 0, 3]] * 2, atol=1e-12)


def test_bad_comparisons_are_refused(result):
    for others, pairs, error, message in [
        ([], {}, TypeError, "either two results"),
        ([], {"alpha": 0.1}, TypeError, "alpha must be a pair"),
        ([], {"alpha": (0.1, 0.2)}, ValueError, "alpha has no value 0.2"),
        ([], {"gamma": (0, 1)}, ValueError, "not 'gamma'"),
        ([result.assign_coords(seed=result.seed + 50)], {}, ValueError, "share no seed"),
        ([result.sel(episode=slice(1, 10))], {}, ValueError, "1 to 20.* 1 to 10"),
        ([result.rename(returns="regret")], {}, ValueError, "returns .* regret"),
    ]:
        with pytest.raises(error, match=message):
            td.compare(result, *others, **pairs)


def test_best_knows_the_direction_and_the_edges():
    values = np.add.outer([[1, 3, 2], [1, 2, 3]], np.zeros((4, 1)))
    axes = {"algorithm": ["a", "b"], "alpha": [0.1, 0.5, 0.9]}
    returns, lengths = made_up(values, **axes), made_up(values, "lengths", **axes)
    shown = ["alpha", "on_edge"]
    assert td.best(returns, "alpha")[shown].values.tolist() == [[0.5, False], [0.9, True]]
    assert td.best(lengths, "alpha")["alpha"].tolist() == [0.1, 0.1]
    assert td.best(lengths, "alpha", maximize=True)["alpha"].tolist() == [0.5, 0.9]
    assert not td.best(returns, ["algorithm"])["on_edge"].any()
    assert td.best(returns.sel(alpha=0.9), "alpha")[shown].values.tolist() == [[0.9, False]] * 2
    mixed = returns.assign_coords(alpha=["0.1", "0.5", "linear(1, 0)"])
    assert td.best(mixed, "alpha")["on_edge"].tolist() == [True, False]
    with pytest.raises(ValueError, match=r"over must be one of .* not 'beta'"):
        td.best(returns, "beta")
    with pytest.raises(ValueError, match="maximize=True or False"):
        td.best(returns.returns.rename("mine"))


@pytest.mark.parametrize("seeds", [200, 20_000])
def test_win_rate_is_the_chance_that_a_resampled_lead_is_positive(seeds):
    """A paired lead of one standard error survives with probability Φ(1)."""
    shared, own = noise(2, seeds)
    lead = stats.zscore(own) + seeds**-0.5
    result = made_up(np.array([100 * shared, 100 * shared + lead])[..., None], alpha=[0.1, 0.5])
    rate = td.best(result)["win_rate"].item()
    assert rate == pytest.approx(stats.norm.cdf(1), abs=0.045)  # Four standard errors.
    assert rate == td.best(result)["win_rate"].item()


def test_equal_settings_share_their_wins():
    result = made_up(np.tile(noise(30, 2), (5, 1, 1)), alpha=range(5))
    assert td.best(result)["win_rate"].item() == pytest.approx(1 / 5)


def assert_covers(table, truth):
    share = ((table["ci_low"] <= truth) & (truth <= table["ci_high"])).mean()
    assert share == pytest.approx(0.95, abs=4 * np.sqrt(0.95 * 0.05 / len(table)))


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


@pytest.mark.parametrize("clock", ["episode", "step"])
@pytest.mark.parametrize("chunks", [None, {"alpha": 2, "seed": 5}])
def test_blocks_and_chunks_change_nothing(monkeypatch, clock, chunks):
    values = noise(3, 9, 30)
    values[:, ::2, 25:] = NAN if clock == "step" else 0
    result = made_up(values, clock=clock, alpha=[0.1, 0.5, 0.9])
    span = {f"{clock}s": slice(4, 30)}

    def conclusions(result):
        tables = [td.summarize(result, **span), td.best(result, **span)]
        return tables, bands.band(Runs.of(result.sel(alpha=0.5), **span), 4, 0.5, spread=False)

    tables, curve = conclusions(result)
    monkeypatch.setattr(blocks, "BLOCK_VALUES", 11)
    new_tables, new_curve = conclusions(result.chunk(chunks | {clock: 13}) if chunks else result)
    for old, new in zip(tables, new_tables, strict=True):
        pd.testing.assert_frame_equal(old, new)
    np.testing.assert_allclose(curve, new_curve)


@pytest.mark.parametrize("lazy", [False, True])
def test_memory_is_bounded_by_a_block(monkeypatch, lazy):
    result = made_up(np.zeros((2, 1000, 2000)), clock="step", alpha=[0.1, 0.5])
    if lazy:
        result = result.chunk(seed=50)
        result["returns"] = result.returns + 1  # Each chunk now has to be made when it is read.
    monkeypatch.setattr(blocks, "BLOCK_VALUES", 10**5)
    td.summarize(result.isel(seed=[0]))
    tracemalloc.start()
    td.summarize(result, steps=slice(2, None))
    bands.band(Runs.of(result.sel(alpha=0.1)), 2, 0.95, spread=False)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < result.nbytes / 4
