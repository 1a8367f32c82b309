"""Choose the vector width, and how many runs each thread keeps in flight."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ... import checks
from ...kernels.job import MAX_LANES, Job, Status, Variant
from ...kernels.row import MAX_VECTOR_ACTIONS
from ...kernels.staging import Program, has_avx512
from ...machine import usable_cores

Kernels = Callable[[Variant], Program[Any]]

_NARROW = 4
"""The width for a handful of runs, which would leave much of a wide vector idle."""
_FEWEST_TO_OVERLAP = 16
_CACHE_BYTES = 2**20
"""Lanes past `_FEWEST_TO_OVERLAP` are worth having only while their tables fit in this."""
_PREFETCHING_LANES = 32
"""Where even the fewest do not fit, this many keep the memory busy."""
_THREAD_BYTES = 2**28
"""A thread runs fewer lanes, down to one, rather than hold more than this."""


class Layout(NamedTuple):
    kernel: Program[Job]
    n_calls: int
    n_lanes: int
    lane_words: int
    prefetch: bool


def read_threads(threads: object) -> int:
    return usable_cores() if threads is None else checks.whole("threads", threads, high=4096)


def lay_out(
    kernels: Kernels, variant: Variant, arguments: dict[str, Any], threads: int, n_jobs: int
) -> Layout:
    """Share one of `n_jobs` jobs among calls that can run at once."""
    n_runs = arguments["n_cells"] * arguments["n_seeds"]
    # With several jobs to go round, thin calls gain nothing.
    n_calls = min(n_runs, threads, max(math.ceil(threads / n_jobs), n_runs // _FEWEST_TO_OVERLAP))
    share = math.ceil(n_runs / n_calls)
    if variant.network:
        n_calls = min(n_runs, threads)
    width = _width_for(variant, share)
    kernel = kernels(variant._replace(width=width))

    status = np.zeros(len(Status), np.int64)
    kernel(arguments | {"status": status, "n_lanes": 0})
    lane_words = int(status[Status.LANE_WORDS])
    lane_bytes = 8 * lane_words
    problem_bytes = arguments["slots"].nbytes if "slots" in arguments else 0
    prefetch = _FEWEST_TO_OVERLAP * lane_bytes + problem_bytes > 2 * _CACHE_BYTES
    cached = max(_FEWEST_TO_OVERLAP, _CACHE_BYTES // lane_bytes // width * width)
    most = _PREFETCHING_LANES if prefetch else min(MAX_LANES, cached)
    most = max(1, min(most, _THREAD_BYTES // lane_bytes)) if width > 1 else 1
    # Equal waves leave no thin one at the end.
    per_wave = math.ceil(share / math.ceil(share / most))
    n_lanes = min(share, most, math.ceil(per_wave / width) * width)
    checks.fits_in_memory(
        f"keeping {n_calls * n_lanes} runs in flight",
        n_calls * n_lanes * lane_bytes,
        "use fewer threads, or a smaller max_steps, n_step, network or replay",
    )
    return Layout(kernel, n_calls, n_lanes, lane_words, prefetch)


def _width_for(variant: Variant, n_runs: int) -> int:
    # A network's vectors lie within one run.
    if n_runs < _NARROW or variant.network or variant.n_actions > MAX_VECTOR_ACTIONS:
        return 1
    # Two AVX-512 registers at a time hide each other's latency. AVX2 has too few for that.
    return 16 if n_runs > 3 * _NARROW and has_avx512() else _NARROW
