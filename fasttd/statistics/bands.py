"""The mean curve of one setting, with a band around it. A point covers one or more windows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .blocks import Floats, Places, read, sum_over_runs, sums
from .interval import Moments
from .runs import Runs
from .scores import per_step

# Percentiles need their runs in memory together. This many place the 2.5th to within 0.2 of one.
SPREAD_RUNS = 10_000
# A point of a per-episode curve over steps covers this many episodes of the average run, so that
# those which straddle its ends matter little. It covers fewer if that leaves too few points.
_EPISODES_IN_A_POINT = 5
_FEWEST_POINTS = 20


class Band(NamedTuple):
    times: NDArray[np.int64]
    mean: Floats
    low: Floats
    high: Floats


class _Block(NamedTuple):
    """Some of the units, as `(unit, point)` tables."""

    units: slice
    values: Floats
    terms: Floats
    """Their mean over all units is the curve, and their scatter gives its interval."""


def band(runs: Runs, width: int, confidence: float, spread: bool) -> Band:
    """Average every `width` windows of each run, and then the runs.

    The band is the confidence interval of the mean or, with `spread`, holds the middle
    `confidence` of the first `SPREAD_RUNS` units.
    """
    if runs.counts_episodes:
        starts = _starts_by_episodes(_slowest_unit(runs), width)
    else:
        starts = np.arange(0, len(runs.times), width)
    if runs.pool is not None:
        blocks = _pooled(runs, starts)
    else:
        blocks = (_per_episode if runs.counts_episodes else _averaged)(runs, starts)
    moments = Moments(len(starts))
    sample = np.empty((len(starts), min(runs.units, SPREAD_RUNS) if spread else 0))
    for units, values, terms in blocks:
        moments.add(terms.T)
        kept = sample[:, units]
        kept[:] = values[: kept.shape[1]].T
    mean, low, high, _ = moments.estimate(confidence, runs.kind.share)
    if spread:
        sample.sort(axis=1)  # This is much quicker than `np.quantile`.
        outside = int(round((1 - confidence) / 2 * sample.shape[1], 6))
        low, high = np.where(np.isnan(mean), np.nan, sample[:, [outside, -1 - outside]].T)
    return Band(runs.times[_lasts(runs, starts)], mean, low, high)


def _lasts(runs: Runs, starts: Places) -> Places:
    """Give the last window of each point, from the first ones."""
    return np.append(starts[1:] - 1, len(runs.times) - 1)


def _averaged(runs: Runs, starts: Places) -> Iterator[_Block]:
    widths = _lasts(runs, starts) - starts + 1
    for (seeds,), values in sums(runs.curves, starts):
        values /= widths
        yield _Block(seeds, values, values)


def _pooled(runs: Runs, starts: Places) -> Iterator[_Block]:
    """Give each value of the pooled axis the mean curve that it would have alone."""
    values = np.zeros((runs.units, len(starts)))
    lasts = _lasts(runs, starts)
    for (units, _), part in sums(per_step(runs) if runs.counts_episodes else runs.curves, starts):
        with np.errstate(invalid="ignore"):
            values[units] += part.sum(axis=1) / runs.seeds
    if runs.counts_episodes:
        earlier = read(runs.data["earlier_episodes"].variable).mean(axis=1)
        counts = read(runs.data["episodes"].variable[..., lasts]).mean(axis=1)
        values *= runs.window / np.maximum(np.diff(counts, prepend=earlier[:, None]), 1)
    else:
        values /= lasts - starts + 1
    yield _Block(slice(None), values, values)


def _slowest_unit(runs: Runs) -> Runs:
    """Of a pooled axis, keep the value with the fewest episodes: it needs the widest points."""
    if runs.pool is None:
        return runs
    ended = read(runs.data["episodes"].variable[..., -1] - runs.data["earlier_episodes"].variable)
    return replace(runs.at({runs.pool: ended.sum(axis=1).argmin()}), pool=None)


def _per_episode(runs: Runs, starts: Places) -> Iterator[_Block]:
    """Divide what all runs earn in a point's steps by the episodes that they end in them.

    One run ends too few episodes in a point for a ratio of its own to be fair. The terms are the
    linear approximation of the joint ratio in each run's two totals (the delta method).
    """
    amounts, earlier = per_step(runs), read(runs.data["earlier_episodes"].variable)
    counts = runs.data["episodes"].variable[:, _lasts(runs, starts)]
    mean_ended = np.diff(sum_over_runs(counts), prepend=earlier.sum()) / runs.seeds
    mean_earned = np.add.reduceat(sum_over_runs(amounts), starts) * runs.window / runs.seeds
    if mean_ended[0] < 1:  # The whole range is one point, most of it an unfinished episode.
        counts = counts.copy(data=np.broadcast_to(earlier[:, None] + 1, counts.shape))
        mean_ended[0] = 1
    ratio = mean_earned / mean_ended
    for (seeds,), earned in sums(amounts, starts):
        earned *= runs.window
        ended = np.diff(read(counts[seeds]), prepend=earlier[seeds, None])
        terms = ratio + (earned - ratio * ended) / mean_ended
        yield _Block(seeds, earned / np.maximum(ended, 1), terms)


def _starts_by_episodes(runs: Runs, width: int) -> Places:
    """Cut the windows into points of about `width`, or more where that holds too few episodes."""
    earlier = read(runs.data["earlier_episodes"].variable).sum()
    ended = np.append(0, sum_over_runs(runs.data["episodes"].variable) - earlier)
    ended = ended[~np.isnan(ended)]  # ended[i] is the count before window i, until a run fails.
    known = len(ended) - 1
    enough = np.clip(ended[-1] / _FEWEST_POINTS, runs.seeds, _EPISODES_IN_A_POINT * runs.seeds)
    starts = [0]
    while known:
        wanted = max(ended[starts[-1]] + enough, ended[min(starts[-1] + width, known)])
        if ended[-1] - wanted < enough:  # What is left could not make a point of its own.
            break
        starts.append(int(ended.searchsorted(wanted)))
    return np.union1d(starts, np.arange(known, len(runs.times), width))
