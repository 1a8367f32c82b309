"""Each benchmark is a row of its group's table, and its `extra_info` gives the columns."""

import os
import time
from contextlib import suppress
from pathlib import Path

import pytest

from .report import tables_of, write_into

PAGE = Path(__file__).parent.parent / "docs" / "performance.md"


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the long benchmarks")
    parser.addoption("--write-docs", action="store_true", help=f"put the tables in {PAGE.name}")


def pytest_runtest_setup(item):
    if item.get_closest_marker("long") and not item.config.getoption("long", False):
        pytest.skip("runs with --long")


def pytest_terminal_summary(terminalreporter, config):
    tables = tables_of(config._benchmarksession.benchmarks)
    for title, table in tables.items():
        terminalreporter.section(title)
        terminalreporter.line(table)
    if config.getoption("write_docs", False):
        write_into(PAGE, tables)


@pytest.fixture
def one_core():
    """Hold every thread of the process to one core, since XLA and BLAS bring their own."""
    if not hasattr(os, "sched_setaffinity"):
        pytest.skip("needs Linux, to keep a rival's threads on one core")

    def pin(cores):
        for thread in Path("/proc/self/task").iterdir():
            with suppress(ProcessLookupError):  # It has just ended.
                os.sched_setaffinity(int(thread.name), cores)

    cores = os.sched_getaffinity(0)
    pin({min(cores)})
    yield
    pin(cores)


@pytest.fixture
def in_turns(benchmark):
    """Give each function's result and best time. The first turn, which compiles, is not counted."""

    def run(ours, theirs, turns):
        their_turns = []

        def their_turn():
            began = time.perf_counter()
            their_turns.append((theirs(), time.perf_counter() - began))

        result = benchmark.pedantic(ours, setup=their_turn, rounds=turns, warmup_rounds=1)
        return (result, benchmark.stats.stats.min), min(their_turns[1:], key=lambda turn: turn[1])

    return run


@pytest.fixture
def race(benchmark, in_turns):
    """Note the best rate, in millions a second, of two functions that give the work they did."""

    def run(ours, theirs, names=("fasttd", "rival"), turns=5):
        rates = [work / seconds for work, seconds in in_turns(ours, theirs, turns)]
        benchmark.extra_info.update({n: rate / 1e6 for n, rate in zip(names, rates, strict=True)})
        benchmark.extra_info["ratio"] = rates[0] / rates[1]

    return run
