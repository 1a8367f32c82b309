"""Real faults, in processes that write a store."""

import errno
import itertools
import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress

import numpy as np
import psutil
import pytest
from small_sweep import assert_right_so_far, assert_same, in_memory, sweep

import fasttd as td
from fasttd.run import tiles
from fasttd.store import folder

resource = pytest.importorskip("resource", reason="these faults need POSIX")

# Children of a server that has done the imports start in a fraction of the time.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["fasttd.store.store", "fasttd.calls.sweep", "pytest"])

# One tile that takes minutes, so whatever is saved in seconds was saved before its tile was full.
LONG = {"episodes": 100_000, "window": 100_000, "record": ["visits"], "alpha": 0.5, "epsilon": 0.1}


@contextmanager
def running(target, *arguments):
    process = PROCESSES.Process(target=target, args=arguments)
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


def write_until_killed(path, seeds, after_writes, delay):
    """SIGKILL comes `delay` seconds after the given write begins, whatever is going on then."""
    tiles._MOST_RUNS = 50
    writes, replace = itertools.count(1), folder.Folder.set_sync

    def counting(*arguments):
        if next(writes) == after_writes:
            threading.Timer(delay, os.kill, (os.getpid(), signal.SIGKILL)).start()
        replace(*arguments)

    folder.Folder.set_sync = counting
    sweep(seeds=seeds, store=path)


def test_sigkill_while_creating_growing_and_writing(tmp_path):
    expected, random, counts = in_memory(400), np.random.default_rng(0), []
    moments = [(100, 1), (100, 12), (100, 60), (200, 3), (300, 25), (400, 40)]
    for seeds, after_writes in moments:
        delay = random.uniform(0, 0.01)
        with running(write_until_killed, tmp_path, seeds, after_writes, delay) as process:
            process.join(60)
            assert process.exitcode == -signal.SIGKILL
        if after_writes > 12 or counts:
            counts.append(assert_right_so_far(tmp_path, expected))
    assert counts == sorted(counts)
    assert counts[0] < counts[-1] < 2400
    assert_same(sweep(seeds=400, store=tmp_path), expected)
    assert not list(tmp_path.rglob("*.partial"))


def write_for_minutes(path, with_pool):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background shell ignores it.
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("fork")) if with_pool else None
    with suppress(KeyboardInterrupt):
        sweep(**LONG, seeds=2500, threads=1, store=path, executor=pool)


def first_saved_seeds(path):
    for _ in range(600):
        with suppress(ValueError):  # It is not created yet.
            if (finished := td.load(path).finished).any():
                return finished.seed[finished].to_numpy()
        time.sleep(0.1)
    pytest.fail("no run was saved")


def test_ctrl_c_keeps_finished_runs_and_a_second_writer_is_refused(tmp_path):
    with running(write_for_minutes, tmp_path, False) as process:
        seeds = first_saved_seeds(tmp_path)[:8]
        with pytest.raises(ValueError, match="being written by another sweep"):
            sweep(**LONG, seeds=2500, store=tmp_path)
        os.kill(process.pid, signal.SIGINT)
        process.join(30)
        assert process.exitcode == 0
    assert not td.load(tmp_path).finished.all()
    assert_same(sweep(**LONG, seeds=seeds, store=tmp_path), sweep(**LONG, seeds=seeds))


def test_forked_workers_that_outlive_the_writer_do_not_keep_its_lock(tmp_path):
    with running(write_for_minutes, tmp_path, True) as process:
        seeds = first_saved_seeds(tmp_path)[:8]
        (orphan,) = psutil.Process(process.pid).children()
        try:
            process.kill()
            process.join()
            assert orphan.is_running()
            assert sweep(**LONG, seeds=seeds, store=tmp_path).total_steps.all()
        finally:
            orphan.kill()


def write_with_a_limit_on_files(path):
    resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))
    with pytest.raises(OSError, match="the same call resumes") as failure:
        sweep(seeds=400, store=path)
    assert failure.value.errno == errno.EFBIG


def test_a_failed_write_loses_nothing_that_was_saved(tmp_path):
    sweep(seeds=10, store=tmp_path)
    with running(write_with_a_limit_on_files, tmp_path) as process:
        process.join(60)
        assert process.exitcode == 0
    assert 60 <= assert_right_so_far(tmp_path, in_memory(400)) < 2400
    assert not list(tmp_path.rglob("*.partial"))
    assert_same(sweep(seeds=400, store=tmp_path), in_memory(400))
