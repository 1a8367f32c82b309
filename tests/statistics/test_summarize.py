import statistics
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from made_up import hall_and_student, made_up, noise, stepped

import fasttd as td
from fasttd.statistics import bands, blocks
from fasttd.statistics.runs import Runs

NAN, INF = np.nan, np.inf


@pytest.fixture
def result():
    return made_up(noise(2, 3, 12, 20), algorithm=["sarsa", "q_learning"], alpha=[0.1, 0.5, 0.9])


def test_a_summary_describes_the_scores_and_names_them(result):
    summary = td.summarize(result, episodes=slice(6, 15), confidence=0.9)
    scores = result.returns.values[1, 2, :, 5:15].mean(axis=1)
    low, high = hall_and_student(scores, 0.9)
    assert "Return per episode" in str(summary)
    assert summary.index.names == ["algorithm", "alpha"]
    assert summary.loc["q_learning", 0.9].to_dict() == pytest.approx(
        {"mean": scores.mean(), "ci_low": low, "ci_high": high, "std": scores.std(ddof=1)}
        | {"median": statistics.median(scores), "runs": 12, "cut_short": 0, "diverged": 0}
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


def test_infinite_regret_stays_in_the_mean():
    result = made_up([[[0], [INF], [0]], [[1], [2], [3]]], "regret", alpha=[0.1, 0.5])
    row = td.summarize(result).loc[0.1]
    assert row[["mean", "ci_low", "median", "infinite"]].tolist() == [INF, INF, 0, 1]
    assert td.best(result)["alpha"].item() == 0.5
    assert td.compare(result, alpha=(0.5, 0.1))["difference"].item() == -INF


@pytest.mark.parametrize("clock", ["episode", "step"])
@pytest.mark.parametrize("chunks", [None, {"alpha": 2, "seed": 5}])
def test_blocks_and_chunks_change_nothing(monkeypatch, clock, chunks):
    values = noise(3, 9, 30)
    axes = {"alpha": [0.1, 0.5, 0.9]}
    result = stepped(values, values > 0, **axes) if clock == "step" else made_up(values, **axes)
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
    result = stepped(np.zeros((2, 1000, 2000)), True, alpha=[0.1, 0.5])
    if lazy:
        result = result.chunk(seed=50)
        result["rewards"] = result.rewards + 1  # Each chunk now has to be made when it is read.
    monkeypatch.setattr(blocks, "BLOCK_VALUES", 10**5)
    td.summarize(result.isel(seed=[0]))
    tracemalloc.start()
    td.summarize(result, steps=slice(2, None))
    bands.band(Runs.of(result.sel(alpha=0.1)), 2, 0.95, spread=False)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < result.rewards.nbytes / 4


def test_cumulative_regret_is_scored_where_the_range_ends():
    result = made_up([[1, 3, 7, 8], [2, 5, 9, 20]], "online_regret")
    assert td.summarize(result)["mean"].item() == 14
    assert td.summarize(result, episodes=slice(2, 3))["mean"].item() == 8
