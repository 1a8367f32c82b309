"""Dask clusters that grow, and whose workers keep dying."""

import os
import time
from contextlib import contextmanager

import dask
import pytest
from distributed import Client, LocalCluster
from small_sweep import assert_same, in_memory, sweep

from fasttd.run import backlog
from fasttd.run.work import Work
from fasttd.run.workers import cluster


@contextmanager
def local_client(folder, **options):
    with (
        LocalCluster(
            n_workers=1,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(folder),
            **options,
        ) as workers,
        Client(workers, set_as_default=False) as client,
    ):
        yield client


def test_an_adaptive_cluster_is_shown_enough_work_to_grow(tmp_path, monkeypatch):
    """Time passes ten times as fast: batches take 0.1 s, and Dask aims at 0.5 s and not at 5."""
    run, targets = Work.run_for_a_while, []

    def slowly(*arguments):
        time.sleep(0.1)
        return run(*arguments)._replace(seconds=1e9)

    def noting(self, *arguments, settle=backlog.Backlog.settle):
        targets.append(client.sync(client.scheduler.adaptive_target, target_duration=0.5))
        return settle(self, *arguments)

    expected = in_memory(2000)
    monkeypatch.setattr(Work, "run_for_a_while", slowly)
    monkeypatch.setattr(cluster, "_SPARE_PER_SECOND", 10 * cluster._SPARE_PER_SECOND)
    monkeypatch.setattr(backlog.Backlog, "settle", noting)
    with local_client(tmp_path, processes=False, protocol="tcp://") as client:
        assert_same(sweep(seeds=2000, executor=client), expected)
    assert max(targets) >= 4


@pytest.fixture(scope="module")
def fragile(tmp_path_factory):
    """Its scheduler gives up on a batch at the first death, where by default it allows three."""
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        local_client(tmp_path_factory.mktemp("cluster")) as client,
    ):
        yield client


def die_in_batches(monkeypatch, lives):
    """A worker that begins a batch dies, for as long as there are files in the folder."""
    run = cluster.fasttd_batch

    def dying(*arguments):
        for life in lives.iterdir():
            life.unlink()
            os._exit(1)
        return run(*arguments)

    monkeypatch.setattr(cluster, "fasttd_batch", dying)


def test_a_batch_that_dask_gives_up_on_is_sent_again(fragile, tmp_path, monkeypatch):
    (tmp_path / "life").touch()
    die_in_batches(monkeypatch, tmp_path)
    assert_same(sweep(seeds=30, executor=fragile), in_memory(30))
    assert not list(tmp_path.iterdir())


def test_runs_that_kill_every_worker_end_the_sweep_with_a_plain_error(
    fragile, tmp_path, monkeypatch
):
    for life in "abc":
        (tmp_path / life).touch()
    die_in_batches(monkeypatch, tmp_path)
    monkeypatch.setattr(cluster, "_MOST_DEATHS", 2)
    with pytest.raises(RuntimeError, match="2 Dask workers died in turn"):
        sweep(seeds=30, executor=fragile)
