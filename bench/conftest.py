"""Each benchmark is a row of its group's table, and its `extra_info` gives the columns."""

import os
import time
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
            os.sched_setaffinity(int(thread.name), cores)

    cores = os.sched_getaffinity(0)
    pin({min(cores)})
    yield
    pin(cores)


@pytest.fixture
def race(benchmark):
    """Time two functions in turns, and note each one's best rate in millions a second.

    Each gives the amount of work that it did. The first turn, which compiles, is not counted.
    """

    def run(ours, theirs, names=("fasttd", "rival"), turns=5):
        their_rates = []

        def their_turn():
            began = time.perf_counter()
            their_rates.append(theirs() / (time.perf_counter() - began))

        work = benchmark.pedantic(ours, setup=their_turn, rounds=turns, warmup_rounds=1)
        rates = work / benchmark.stats.stats.min, max(their_rates[1:])
        benchmark.extra_info.update({n: rate / 1e6 for n, rate in zip(names, rates, strict=True)})
        benchmark.extra_info["ratio"] = rates[0] / rates[1]

    return run
