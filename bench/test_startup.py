"""How long the first and the smallest results take, and the largest of the book's sweeps."""

import os
import subprocess
import sys
from functools import partial

import pytest

import fasttd as td

from .problems import CLIFF

SMALL = "import fasttd as td; td.sweep(td.envs.cliff_walking(), episodes=10, seeds=10)"
FIRST = """import fasttd as td
td.sweep(td.envs.cliff_walking(), algorithm=["q_learning", "sarsa", "expected_sarsa"],
         alpha=[0.1, 0.5], episodes=500, seeds=1000)
"""
TRIVIAL = """import numba, numpy, xarray
@numba.njit(cache=True)
def first(array):
    return array[0]
first(numpy.ones(1))
"""
FIGURE_6_3 = """import numpy as np, fasttd as td
td.sweep(td.envs.cliff_walking(), algorithm=["q_learning", "sarsa", "expected_sarsa"],
         alpha=np.linspace(0.1, 1, 19), episodes=100, window=100, seeds=50_000, progress=False)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
COMMANDS = {
    "the README's sweep command": "sweep cliff_walking --algorithm q_learning sarsa expected_sarsa "
    "--alpha 0.1 0.5 --epsilon 0.1 --episodes 500 --seeds 1000",
    "solve command, cliff": "solve cliff_walking",
    "help command": "--help",
}

pytestmark = pytest.mark.benchmark(group="Start to finish")


def in_new_process(program, folder, cache):
    script = folder / f"program_{len(program)}.py"
    if not script.exists():
        script.write_text(program)
    paths = {"NUMBA_CACHE_DIR": str(folder / cache), "PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.check_output([sys.executable, script], env=os.environ | paths)


def test_first_sweep_of_three_algorithms_with_a_cold_cache(benchmark, tmp_path):
    caches = iter("abc")
    benchmark.pedantic(lambda: in_new_process(FIRST, tmp_path, next(caches)), rounds=3)


def test_new_process_to_a_small_result(benchmark, in_turns, tmp_path):
    ours, bare = (partial(in_new_process, code, tmp_path, "warm") for code in (SMALL, TRIVIAL))
    (_, seconds), (_, floor) = in_turns(ours, bare, turns=7)
    benchmark.extra_info |= {"seconds": seconds, "x xarray and Numba alone": seconds / floor}


@pytest.mark.parametrize("command", COMMANDS)
def test_command(benchmark, command):
    line = [sys.executable, "-m", "fasttd", *COMMANDS[command].split()]
    benchmark.pedantic(subprocess.check_output, (line,), rounds=3, warmup_rounds=1)


def test_repeated_tiny_sweep(benchmark):
    benchmark(td.sweep, CLIFF, alpha=[0.1, 0.5], episodes=10, seeds=4)


@pytest.mark.long
@pytest.mark.skipif(sys.platform != "linux", reason="getrusage would count the parent's peak too")
def test_interim_cliff_figure(benchmark, tmp_path):
    peak = int(benchmark.pedantic(in_new_process, (FIGURE_6_3, tmp_path, "cold"), rounds=1))
    benchmark.extra_info |= {"seconds": benchmark.stats.stats.min, "peak GB": peak * 1024 / 1e9}
