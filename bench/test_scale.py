"""What a store and a cluster cost.

Rivals are timed in turns, as the same sweep can vary by more than they differ.
"""

import json
import shutil
import statistics
import subprocess
import sys
import time

import numpy as np
import pytest

import fasttd as td
from fasttd.run.backlog import Backlog

ENV = td.envs.cliff_walking()
SETTINGS = {
    "algorithm": ["q_learning", "expected_sarsa"],
    "alpha": np.linspace(0.1, 0.5, 5),
    "episodes": 500,
    "window": 10,
    "progress": False,
}
SECONDS, TURNS = 11, 3

pytestmark = pytest.mark.long


def seconds_of(seeds, **options):
    began = time.perf_counter()
    td.sweep(ENV, seeds=seeds, **SETTINGS | options)
    return time.perf_counter() - began


def note(benchmark, **figures):
    benchmark.extra_info |= {name.replace("_", " "): value for name, value in figures.items()}


@pytest.fixture(scope="module")
def seeds():
    """Enough for two threads to need `SECONDS`."""
    return int(2000 * SECONDS / min(seconds_of(2000, threads=2) for _ in range(3)))


@pytest.fixture
def folder(tmp_path):
    yield tmp_path
    shutil.rmtree(tmp_path)


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        seconds_of(2000, executor=client)
        yield client


def against_threads(benchmark, seeds, options_of_turn):
    """The median time of two local threads, and the median of the rival's time over theirs."""

    def turns():
        return [
            (seconds_of(seeds, threads=2), seconds_of(seeds, **options_of_turn(turn)))
            for turn in range(TURNS)
        ]

    pairs = benchmark.pedantic(turns, rounds=1)
    ratio = statistics.median(rival / local for local, rival in pairs)
    return statistics.median(local for local, _ in pairs), ratio


@pytest.mark.benchmark(group="Beside two local threads")
def test_with_a_store(benchmark, seeds, folder):
    seconds_of(100, store=folder / "warm")
    seconds, ratio = against_threads(
        benchmark, seeds, lambda turn: {"threads": 2, "store": folder / str(turn)}
    )
    note(benchmark, seconds_on_threads=seconds, times_as_long=ratio)


@pytest.mark.benchmark(group="Beside two local threads")
def test_on_two_dask_workers(benchmark, seeds, client):
    seconds, ratio = against_threads(benchmark, seeds, lambda turn: {"executor": client})
    note(benchmark, seconds_on_threads=seconds, times_as_long=ratio)


@pytest.mark.benchmark(group="The client of a Dask cluster")
@pytest.mark.parametrize(
    ("episodes", "stored"),
    [
        pytest.param(episodes, stored, id=f"{episodes:,} episodes{', stored' * stored}")
        for episodes in (500, 5000)
        for stored in (False, True)
    ],
)
def test_client_per_batch(benchmark, monkeypatch, seeds, client, folder, episodes, stored):
    """The client's processor time includes the scheduler's, which shares its process here.

    What they spend on heartbeats when idle is taken off.
    """
    worked, settle = [], Backlog.settle

    def noting(self, batch, delivery):
        worked.append(delivery.seconds)
        return settle(self, batch, delivery)

    seconds_of(100, store=folder / "warm")
    monkeypatch.setattr(Backlog, "settle", noting)
    options = {"episodes": episodes, "window": episodes // 50, "executor": client}
    options["store"] = folder / "kept" if stored else None
    began = time.process_time()
    time.sleep(3)
    idle, began = (time.process_time() - began) / 3, time.process_time()
    seconds = benchmark.pedantic(seconds_of, (seeds * 500 // episodes,), options, rounds=1)
    spent = time.process_time() - began - idle * seconds
    note(
        benchmark,
        client_ms_per_batch=1e3 * spent / len(worked),
        worker_ms_per_batch=1e3 * statistics.mean(worked),
        cores_kept_busy=(1 - idle) * sum(worked) / spent,
    )


IN_A_FRESH_PROCESS = """
import json, pathlib, sys, time
import fasttd as td
settings, began = json.loads(sys.argv[1]), time.perf_counter()
result = td.sweep(td.envs.cliff_walking(), **settings, threads=2, progress=False)
swept = time.perf_counter()
assert td.summarize(result)["mean"].notna().all()
files = [file for file in pathlib.Path(settings["store"]).rglob("*") if file.is_file()]
peak = 1024 * int(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
print(json.dumps({
    "result_GB": result.nbytes / 1e9, "peak_memory_GB": peak / 1e9,
    "sweep_seconds": swept - began, "summary_seconds": time.perf_counter() - swept,
    "files": len(files), "disk_GB": sum(file.stat().st_size for file in files) / 1e9,
}))
"""
LARGE = {
    "10 GB": {"alpha": [0.2, 0.3, 0.4, 0.5], "episodes": 2000, "seeds": 78_125},
    "ten million runs": {"episodes": 2, "max_steps": 20, "seeds": 10_000_000},
}


@pytest.mark.benchmark(group="Large stores, written and summarised")
@pytest.mark.skipif(sys.platform != "linux", reason="getrusage would count the parent's peak too")
@pytest.mark.parametrize("size", LARGE)
def test_written_and_summarised(benchmark, folder, size):
    settings = json.dumps(LARGE[size] | {"store": str(folder)})
    command = [sys.executable, "-c", IN_A_FRESH_PROCESS, settings]
    note(benchmark, **json.loads(benchmark.pedantic(subprocess.check_output, (command,), rounds=1)))
