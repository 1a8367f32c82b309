"""One sweep for the tests of stores and executors, so that they compile few kernels."""

import functools

import numpy as np
import xarray as xr

import fasttd as td
from fasttd.run.runner import Runner

ENV = td.envs.cliff_walking()
SETTINGS = {
    "alpha": np.linspace(0.1, 0.5, 3),
    "epsilon": [0.05, 0.2],
    "episodes": 20,
    "max_steps": 300,
    "window": 2,
    "record": ["returns", "visits"],
    "progress": False,
}


def sweep(env=ENV, **changes):
    return td.sweep(env, **SETTINGS | changes)


@functools.cache
def in_memory(seeds):
    return sweep(seeds=seeds)


def assert_same(result, expected):
    xr.testing.assert_identical(result, expected)
    assert list(result) == list(expected)
    for name, variable in expected.variables.items():
        assert result[name].dtype == variable.dtype, name
    for name, variable in expected.items():
        assert result[name].to_numpy().tobytes() == variable.to_numpy().tobytes(), name


def assert_right_so_far(path, expected):
    """Check a store through td.load and plain xarray, and give the number of finished runs."""
    ours, plain = td.load(path).compute(), xr.open_zarr(path).compute()
    finished = plain.finished.to_numpy()
    assert ("finished" in ours) == (not finished.all())
    for name in expected:
        truth = expected[name].sel(seed=ours.seed).to_numpy()
        for view in (ours, plain):
            np.testing.assert_array_equal(view[name].to_numpy()[finished], truth[finished])
        assert np.isnan(ours[name].to_numpy()[~finished]).all()
        unmarked = plain[name].to_numpy()[~finished]
        assert (np.isnan(unmarked) | (unmarked == truth[~finished])).all()
    return int(finished.sum())


def note_runs(monkeypatch):
    """Give a list that gains the (cell, seed) of every run that is made from now on."""
    made, prepare = [], Runner.prepare

    def noting(self, cells, seeds, *more):
        work = prepare(self, cells, seeds, *more)
        run = work.run_whole

        def run_and_note(*others):
            rows, columns = np.nonzero((delivery := run(*others)).finished)
            made.extend(zip(cells[rows].tolist(), seeds[columns].tolist(), strict=True))
            return delivery

        work.run_whole = run_and_note
        return work

    monkeypatch.setattr(Runner, "prepare", noting)
    return made
