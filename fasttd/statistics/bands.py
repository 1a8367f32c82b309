"""The mean curve of one setting, with a band around it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .interval import from_moments
from .runs import Floats, Runs

# Percentiles need their runs in memory together. This many place the 2.5th to within 0.2 of one.
SPREAD_RUNS = 10_000


class Band(NamedTuple):
    times: NDArray[np.int64]
    mean: Floats
    low: Floats
    high: Floats
    complete: NDArray[np.bool_]  # False where some runs are in their unfinished last episode.


def band(runs: Runs, width: int, confidence: float, spread: bool) -> Band:
    """Average every `width` windows of each run, and then the runs.

    The band is Student's interval of the mean or, with `spread`, holds the middle `confidence`
    of the first `SPREAD_RUNS` runs.
    """
    length = len(runs.times)
    points = math.ceil(length / width)
    count, mean, squares = np.zeros((3, points))
    infinite = np.zeros(points)
    sample = np.empty((points, min(runs.seeds, SPREAD_RUNS) if spread else 0))
    healthy = ~runs.failed()
    with np.errstate(invalid="ignore", over="ignore"):
        for (seeds,), values in runs.averaged(width):
            kept = sample[:, seeds]
            kept[:] = values[: kept.shape[1]].T
            present: NDArray[np.bool_] | bool = True
            added: NDArray[np.int64] | int = len(values)
            if runs.has_gaps:
                present = ~(np.isnan(values) & healthy[seeds, None])
                added = np.sum(present, axis=0)
            # Chan's update merges each block's moments without cancellation.
            block_mean = values.sum(axis=0, where=present) / np.maximum(added, 1)
            values -= block_mean
            count += added
            shift, share = block_mean - mean, added / np.maximum(count, 1)
            squares += np.square(values, out=values).sum(axis=0, where=present)
            squares += shift**2 * share * (count - added)
            mean += shift * share
            infinite += np.where(np.isfinite(block_mean), 0, block_mean)
        mean = np.where(count == 0, np.nan, np.where(infinite == 0, mean, infinite))
    _, low, high, _ = from_moments(mean, squares, count, confidence)
    if spread:
        low, high = np.where(np.isnan(mean), np.nan, _middle(sample, confidence))
    ends = np.minimum(np.arange(1, points + 1) * width, length) - 1
    return Band(runs.times[ends], mean, low, high, count == runs.seeds)


def _middle(sample: Floats, share: float) -> Floats:
    """Bound the middle `share` of each row. Sorting is much quicker than `np.nanquantile`."""
    sample.sort(axis=1)
    counts = (~np.isnan(sample)).sum(axis=1)
    outside = ((1 - share) / 2 * counts).round(6).astype(int)
    bounds: Floats = sample[np.arange(len(sample)), [outside, counts - 1 - outside]]
    return bounds
