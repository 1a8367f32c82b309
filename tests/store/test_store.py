"""Stores, and td.load."""

import itertools
import json
import math
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib.figure
import numpy as np
import pytest
import xarray as xr
from small_sweep import ENV, assert_right_so_far, assert_same, in_memory, note_runs, sweep

import fasttd as td
from fasttd.calls.sweep import plan_control
from fasttd.run import tiles, work
from fasttd.run.runner import Runner
from fasttd.store import layout, store

SAVED = Path(__file__).parents[1] / "format_1"


@pytest.fixture
def runs_made(monkeypatch):
    return note_runs(monkeypatch)


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    """A complete store, which no test may change."""
    path = tmp_path_factory.mktemp("kept") / "new" / "cliff α.zarr"
    sweep(seeds=30, store=path)
    return path


def contents(path):
    return {file: file.is_file() and file.read_bytes() for file in path.rglob("*")}


def test_a_store_gives_the_result_in_memory_lazily(kept):
    for result in (sweep(seeds=30, store=str(kept)), td.load(kept)):
        assert all(variable.chunks for variable in result.values())
        assert_same(result, in_memory(30))
        assert result.sel(alpha=0.1 + 0.2).alpha == 0.3
    assert assert_right_so_far(kept, in_memory(30)) == 180
    assert xr.open_zarr(kept, consolidated=False).sizes == in_memory(30).sizes


def test_only_missing_seeds_are_run_and_none_is_lost(tmp_path, runs_made):
    everything, stored = in_memory(30), []
    for seeds in ([0, 1, 2], [0, 1, 2], [*range(6)], [1, 0], [29, 4, 17]):
        runs_made.clear()
        assert_same(sweep(seeds=seeds, store=tmp_path), everything.sel(seed=seeds))
        new = [seed for seed in seeds if seed not in stored]
        assert sorted(runs_made) == sorted(itertools.product(range(6), new))
        stored += new
    assert_same(td.load(tmp_path), everything.sel(seed=stored))


@pytest.mark.parametrize("most_runs", [7, 30, 130])
def test_any_tiling_gives_the_same_result(tmp_path, monkeypatch, most_runs):
    monkeypatch.setattr(tiles, "_MOST_RUNS", most_runs)
    monkeypatch.setattr(layout, "_CHUNK_VALUES", 100 * most_runs)  # This splits the visits.
    settings = {"epsilon": 0.2, "alpha": 0.5} if most_runs == 7 else {}
    assert_same(sweep(seeds=30, store=tmp_path, **settings), sweep(seeds=30, **settings))


@pytest.mark.parametrize(
    ("alphas", "epsilons", "seeds", "episodes"),
    [
        (1, 1, 10**7, 1),
        (100, 100, 1, 5000),
        (7, 13, 100, 500),
        (10, 2, 62_500, 500),
        (3, 1, 5, 10**7),
    ],
)
def test_tiles_cover_each_run_once_and_make_few_files(alphas, epsilons, seeds, episodes):
    grid = {"alpha": np.linspace(0, 1, alphas), "epsilon": np.linspace(0, 1, epsilons)}
    plan = plan_control(ENV, **grid, episodes=episodes, record=["returns", "lengths"])
    tiling = tiles.Tiling.choose(plan, seeds)
    covered = np.zeros((alphas, epsilons, seeds), np.int8)
    for tile in tiling:
        covered[tiling.region(tile)] += 1
        assert (covered.reshape(-1, seeds)[tile.index] == 1).all()
        assert math.prod(tile.shape) * 16 * episodes <= max(2**27, 16 * episodes)
    assert (covered == 1).all()
    assert len(list(tiling)) < 700


def test_batches_that_are_cut_short_give_back_their_runs(tmp_path, monkeypatch, runs_made):
    monkeypatch.setattr(work, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(work, "_LOOK_SECONDS", 0.001)
    deliveries, original = [], work.Delivery
    monkeypatch.setattr(work, "Delivery", lambda *a: deliveries.append(a[0].all()) or original(*a))
    uneven = {"epsilon": [0.05, 1], "episodes": 200, "seeds": 150}
    result = sweep(**uneven, store=tmp_path)
    assert not all(deliveries)
    assert len(runs_made) == len(set(runs_made)) == 900
    assert_same(result, sweep(**uneven))


def test_other_outputs_schedules_and_interleaved_kinds(tmp_path):
    settings = {
        "alpha": td.schedules.linear(1, 0.1, 10),
        "gamma": [0.9, 1],
        "trace_decay": 0.5,
        "trace": ["accumulating", "replacing"],
        "record": ["regret", "q"],
        "seeds": 6,
    }
    assert_same(sweep(**settings, store=tmp_path), sweep(**settings))


def test_unfinished_runs_are_blank_and_counted(tmp_path, monkeypatch):
    sweep(seeds=10, store=tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(Runner, "prepare", lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            sweep(seeds=30, store=tmp_path)
    assert assert_right_so_far(tmp_path, in_memory(30)) == 60
    plain, partial = xr.open_zarr(tmp_path), td.load(tmp_path)
    assert all(plain[name].sel(seed=slice(10, 29)).isnull().all() for name in in_memory(30))
    assert partial.finished.dtype == bool
    assert partial.attrs == in_memory(30).attrs
    table = td.summarize(partial.sel(alpha=0.1 + 0.2))
    assert (table["unfinished"] == 20).all()
    assert table["mean"].isna().all()
    assert_same(sweep(seeds=10, store=tmp_path), in_memory(10))


def test_statistics_and_plots_read_a_lazy_store(kept):
    lazy, expected = td.load(kept), in_memory(30)
    assert td.summarize(lazy).equals(td.summarize(expected))
    drawn = []
    for result in (lazy, expected):
        axes = matplotlib.figure.Figure().subplots()
        td.plot.learning_curves(result.sel(epsilon=0.2), ax=axes)
        drawn.append([line.get_ydata() for line in axes.lines])
    assert len(drawn[0]) == 3
    np.testing.assert_allclose(*drawn)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"epsilon": [0.05, 0.3]}, r"epsilon was \[0.05, 0.2\] and is now \[0.05, 0.3\]"),
        ({"alpha": np.linspace(0, 1, 50)}, "alpha had 3 values and now has 50"),
        ({"episodes": 40, "window": 4}, "episodes was 20 and is now 40; window was 2 and is now 4"),
        ({"record": "returns"}, "record was"),
        ({"initial_q": np.ones((48, 4))}, "initial_q was 0.0 and is now 'table #"),
        ({"env": td.envs.windy_gridworld()}, "the environment has other transitions"),
    ],
)
def test_another_sweep_is_refused_by_its_difference(kept, change, message):
    before = contents(kept)
    with pytest.raises(ValueError, match=message):
        sweep(seeds=40, store=kept, **change)
    assert contents(kept) == before


def test_other_streams_are_refused_but_can_be_read(kept, monkeypatch):
    monkeypatch.setattr(store, "streams_version", lambda plan: 99)
    with pytest.raises(ValueError, match="random streams"):
        sweep(seeds=30, store=kept)
    assert_same(td.load(kept), in_memory(30))


def test_other_labels_are_refused(tmp_path):
    moves = np.ones((2, 4), int)
    first, second = (td.MDP(moves, -1, state_labels=list(names)) for names in ("ab", "ba"))
    sweep(first, seeds=3, store=tmp_path)
    with pytest.raises(ValueError, match="other state labels"):
        sweep(second, seeds=3, store=tmp_path)


@pytest.mark.parametrize("name", ["notes.txt", "zarr.json", "finished", "finished/notes.txt"])
def test_a_folder_that_holds_something_else_is_left_alone(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    for path in (tmp_path, tmp_path / name):
        with pytest.raises(ValueError, match="holds something other than a store"):
            sweep(store=path)
    assert contents(tmp_path) == before


def test_someone_elses_zarr_is_refused(tmp_path):
    xr.Dataset({"x": 1}).to_zarr(tmp_path, consolidated=False)
    with pytest.raises(ValueError, match="holds something other than a store"):
        sweep(store=tmp_path)


@pytest.mark.parametrize(
    ("path", "error"), [(True, TypeError), ("", ValueError), ("memory://a", ValueError)]
)
def test_a_store_must_be_a_local_path(path, error):
    with pytest.raises(error, match="store must be a path"):
        sweep(store=path)


def test_a_mistake_before_any_run_does_not_bar_the_corrected_call(tmp_path):
    with pytest.raises(TypeError, match="cannot be compiled"):
        sweep(algorithm=lambda values, probabilities, action: values.nothing, store=tmp_path)
    assert_same(sweep(seeds=10, store=tmp_path), in_memory(10))


@pytest.mark.parametrize("read_at_once", [0, 2**28])
def test_netcdf_comes_back_with_rounding(kept, tmp_path, monkeypatch, read_at_once):
    monkeypatch.setattr("fasttd.store.load._READ_AT_ONCE_BYTES", read_at_once)
    td.load(kept).to_netcdf(tmp_path / "cliff.nc")
    with td.load(tmp_path / "cliff.nc") as result:
        assert result.sel(alpha=0.1 + 0.2).alpha == 0.3
        assert_same(result, in_memory(30))


def test_load_names_what_it_cannot_open(tmp_path):
    with pytest.raises(FileNotFoundError, match="no store or file"):
        td.load(tmp_path / "absent")
    (tmp_path / "text").write_text("alpha,mean")
    xr.Dataset({"x": 1}).to_netcdf(tmp_path / "other")
    in_memory(10).assign_attrs(format_version=99).to_netcdf(tmp_path / "newer")
    causes = {
        "text": "not a netCDF",
        "other": "no result",
        "newer": "version 99",
        ".": "other than",
    }
    for name, cause in causes.items():
        with pytest.raises(ValueError, match=cause):
            td.load(tmp_path / name)


@pytest.mark.parametrize("name", ["finished.nc", "unfinished.zarr"])
def test_results_of_format_1_still_open(name):
    """These files are never made again. values.json holds the same sweep, made in memory."""
    expected = xr.Dataset.from_dict(json.loads((SAVED / "values.json").read_text()))
    result = td.load(SAVED / name)
    if name == "unfinished.zarr":
        assert (result.finished == (result.seed < 3)).all()
        assert result.drop_vars("finished").sel(seed=3).isnull().all().to_dataarray().all()
        result = result.drop_vars("finished").sel(seed=[0, 1, 2])
    xr.testing.assert_identical(result, expected)


def test_a_store_of_format_1_resumes(tmp_path, runs_made):
    path = shutil.copytree(SAVED / "unfinished.zarr", tmp_path / "copy")
    settings = {"algorithm": ["q_learning", "sarsa"], "alpha": 0.5, "episodes": 4, "window": 2}
    settings |= {"max_steps": 6, "seeds": 4, "record": ["returns", "visits"]}
    result = td.sweep(env := td.MDP.from_grid("S.\nCG"), **settings, store=path)
    assert sorted(runs_made) == [(0, 3), (1, 3)]
    xr.testing.assert_equal(result, td.sweep(env, **settings))


def test_libraries_of_the_extra_are_needed_only_for_a_store(tmp_path):
    program = """
import sys, concurrent.futures
from importlib.machinery import PathFinder
find, hidden = PathFinder.find_spec, ["dask", "distributed", "zarr", "filelock"]
PathFinder.find_spec = lambda name, *rest: None if name in hidden else find(name, *rest)
import fasttd as td, small_sweep
with concurrent.futures.ThreadPoolExecutor(1) as pool:
    small_sweep.sweep(seeds=3, executor=pool).to_netcdf(sys.argv[1] + ".nc")
assert td.load(sys.argv[1] + ".nc").identical(small_sweep.sweep(seeds=3))
small_sweep.sweep(store=sys.argv[1])
"""
    paths = f"import sys; sys.path[:] = {sys.path}"
    command = [sys.executable, "-c", paths + program, tmp_path / "kept"]
    last_line = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()[-1]
    assert "needs zarr, from fasttd's 'cluster' extra" in last_line
    assert not (tmp_path / "kept").exists()
