"""Choose the vector width, and how many runs each thread keeps in flight."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ... import checks
from ...kernels.loops.episodes import EpisodesKernel
from ...kernels.loops.replay import ReplayKernel
from ...kernels.runtime.workspace import Status
from ...kernels.staging import Program, has_feature, native_width
from ...machine import usable_cores

type Kernel = EpisodesKernel | ReplayKernel

_FEWEST_FOR_VECTORS = 4
_FEWEST_TO_OVERLAP = 16
_MOST_LANES = 32
_CACHE_BYTES = 2**19
"""Lanes past `_FEWEST_TO_OVERLAP` are worth having only while their tables fit in this."""
_PREFETCH_BYTES = 2**20
_THREAD_BYTES = 2**28
"""A thread runs fewer lanes, down to one, rather than hold more than this."""


class Layout(NamedTuple):
    program: Program
    n_calls: int
    n_lanes: int
    memory_words: int
    """For each call."""


def read_threads(threads: object) -> int:
    return usable_cores() if threads is None else checks.whole("threads", threads, high=4096)


@lru_cache(maxsize=256)
def program_for(kernel: Kernel) -> Program:
    """A rule function may change unseen, so its kernel is not cached on disk."""
    return Program(kernel.emit, repr(kernel), cache=kernel.agent.recipe.rule is None)


def lay_out(kernel: Kernel, inputs: dict[str, Any], threads: int, n_jobs: int) -> Layout:
    """Share one of `n_jobs` jobs among calls that can run at once."""
    n_runs, has_network = inputs["n_cells"] * inputs["n_seeds"], kernel.agent.network is not None
    # A call with few runs is slow for each, so split that finely only if threads would be idle.
    wanted = max(math.ceil(threads / n_jobs), n_runs // (1 if has_network else _FEWEST_TO_OVERLAP))
    n_calls = min(n_runs, threads, wanted)
    share = math.ceil(n_runs / n_calls)
    # A network's vectors lie within one run.
    width, capacity = (1, 1) if has_network else _width_and_capacity(share)
    prefetches = width > 1 and _outgrows_cache(kernel, inputs)
    shape = kernel.shape._replace(width=width, capacity=capacity, prefetches=prefetches)
    program = program_for(kernel._replace(shape=shape))

    # A call with no lanes only reports the memory that each would need.
    status = np.zeros(len(Status), np.int64)
    program(inputs | {"status": status, "n_lanes": 0, "memory": np.empty(0)})
    lane_words = int(status[Status.LANE_WORDS])
    lane_bytes = 8 * lane_words
    # Traces go back to recent entries again and again, so they gain more from staying in the cache.
    fewest = _FEWEST_TO_OVERLAP // (2 if kernel.agent.recipe.trace else 1)
    is_far_beyond = lane_bytes > _CACHE_BYTES  # Then more lanes keep more reads under way.
    if kernel.agent.recipe.trace and (features := kernel.agent.features):
        is_far_beyond &= features.n_active == 1  # Otherwise one lane has many under way by itself.
    most = capacity if is_far_beyond else min(capacity, max(fewest, _CACHE_BYTES // lane_bytes))
    most = max(1, min(most // width * width, _THREAD_BYTES // lane_bytes))
    # Runs start and end in waves. Making these equal keeps the last from leaving most lanes idle.
    per_wave = math.ceil(share / math.ceil(share / most))
    n_lanes = min(share, most, math.ceil(per_wave / width) * width)
    checks.fits_in_memory(
        f"keeping {n_calls * n_lanes} runs in flight",
        n_calls * n_lanes * lane_bytes,
        "use fewer threads, or a smaller max_steps, n_step, network or replay",
    )
    return Layout(program, n_calls, n_lanes, (n_lanes + (width > 1)) * lane_words)


def _outgrows_cache(kernel: Kernel, inputs: dict[str, Any]) -> bool:
    n_tables = _FEWEST_TO_OVERLAP * (3 if kernel.agent.recipe.trace else 1)
    problems = inputs["slots"].arrays[:_MOST_LANES] if "slots" in inputs else []
    table_bytes = 8 * inputs["n_states"] * kernel.shape.n_actions
    return bool(n_tables * table_bytes + sum(each.nbytes for each in problems) > _PREFETCH_BYTES)


def _width_and_capacity(n_runs: int) -> tuple[int, int]:
    if n_runs < _FEWEST_FOR_VECTORS:
        return 1, 1
    # Two AVX2 registers at a time hide each other's latency, but a few runs would leave one idle.
    narrow = min(native_width(), 4)
    is_wide = n_runs >= _FEWEST_TO_OVERLAP
    return (8 if has_feature("avx2") else 4) if is_wide else narrow, _MOST_LANES
