"""The best setting, and how far to trust it."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from .blocks import Floats, Places, row_blocks
from .interval import checked_confidence, estimate
from .runs import Labels, Result, Runs, as_dataset, axis_named
from .scores import scores
from .summary import table
from .vocabulary import MEASURES

_RESAMPLES = 2000  # A win rate then has a standard error of at most 0.011.
_GROUPS = 256  # More seeds than this are resampled in groups, whose sums are just as independent.
_ROUNDING = 1e-12  # Means that differ by less than this share of their size are tied.


def best(
    result: Result,
    over: str | Sequence[str] | None = None,
    *,
    measure: str | None = None,
    episodes: slice | None = None,
    steps: slice | None = None,
    confidence: float = 0.95,
    maximize: bool | None = None,
) -> pd.DataFrame:
    """Find the setting with the best mean score along the axes `over`, by default all of them.

    Returns, rewards and episodes are maximised, and lengths, regret and errors minimised,
    unless `maximize` says otherwise. Regret and errors cannot rank discounts, as their scale is
    γ's. The other arguments are those of `summarize`.

    Returns:
        A row for each combination of the other axes, with the winner's value on each of `over`;

        - `mean`: its score, which is flattered by having won;
        - `tied`, `told_apart_by`, if some row has a tie: how many settings have that score, and
          a recorded measure on which they differ. If all are tied, no winner is named;
        - `win_rate`: how often it wins when the seeds are resampled, with ties shared;
        - `held_out`, `ci_low`, `ci_high`: a score free of that bias, and its interval. Half of
          the seeds choose a winner, and the other half score it;
        - `on_edge`: whether it has the least or the greatest value of a numeric axis;
        - `runs`: the number of seeds;
        - `failed`: how many settings could not win, since a run had no finite score.

    >>> import fasttd as td
    >>> result = td.sweep(td.envs.cliff_walking(), algorithm="expected_sarsa",
    ...                   alpha=[0.1, 0.5, 1.0], epsilon=0.1, episodes=100, seeds=100)
    >>> td.best(result)[["alpha", "win_rate", "on_edge"]]
    Return per episode  alpha  win_rate  on_edge
    0                     1.0       1.0     True
    """
    runs = Runs.of(result, measure, episodes, steps)
    confidence, sign = checked_confidence(confidence), runs.sign(maximize)
    over = list(runs.axes) if over is None else over
    wanted = over if isinstance(over, list | tuple) else [over]
    runs = runs.with_axes(*wanted)
    names = list(dict.fromkeys(axis_named("over", name, runs.axes) for name in wanted))
    if not runs.can_rank(names):
        raise ValueError(
            f"{runs.measure} cannot rank one gamma against another, as a smaller gamma shrinks it "
            "whatever is learned; leave gamma out of over=, or use a measure such as returns"
        )
    axes = runs.axes
    searched = [axes.pop(name) for name in names]

    candidates = _candidates(runs, list(axes), names)
    means = _means(candidates)
    top = leaders(sign * means)
    winners, tied = top.argmax(axis=1), top.sum(axis=1)
    found = tied > 0
    named = found & ((tied == 1) | ~top.all(axis=1))  # A tie of everything has no winner.
    columns: dict[str, Any] = {}
    on_edge = np.zeros(len(means), bool)
    places = np.unravel_index(winners, [len(values) for values in searched] or 1)
    for values, place in zip(searched, places, strict=False):
        columns[str(values.name)] = values[place].where(named | (found & (len(values) == 1)))
        on_edge |= _edges(values)[place]
    columns["mean"] = np.where(found, means[np.arange(len(means)), winners], np.nan)
    if (tied > 1).any():
        others = _other_measures(as_dataset(result), runs, episodes, steps)
        hints = _told_apart_by(top, others, list(axes), names)
        unrecorded = runs.measure == "returns" and "lengths" not in as_dataset(result)
        hints[(tied > 1) & (hints == "")] = "lengths, if recorded" if unrecorded else "nothing"
        columns |= {"tied": tied, "told_apart_by": hints}
    columns["win_rate"] = np.where(found, _win_rates(candidates, sign, means, winners), np.nan)
    held_out = estimate(_held_out(candidates, sign), confidence, runs.kind.share)
    columns |= {"held_out": held_out.mean, "ci_low": held_out.ci_low, "ci_high": held_out.ci_high}
    columns |= {"on_edge": on_edge & named, "runs": runs.seeds}
    return table(runs, columns | {"failed": (~np.isfinite(means)).sum(axis=1)}, axes)


def leaders(means: Floats) -> NDArray[np.bool_]:
    """Mark the highest finite mean along the last axis, and those that tie with it."""
    finite = np.isfinite(means)
    highest = means.max(axis=-1, keepdims=True, where=finite, initial=-np.inf)
    return np.asarray(finite & np.isclose(means, highest, rtol=_ROUNDING, atol=0))


def _candidates(runs: Runs, kept: list[str], searched: list[str]) -> Floats:
    """Lay scores out as (combination of the `kept` axes, of the `searched` ones, seed)."""
    runs = runs.with_axes(*searched)
    runs = replace(runs, data=runs.data.transpose(*kept, *searched, "seed", runs.clock))
    return scores(runs).reshape(-1, math.prod(runs.curves.shape[len(kept) : -2]), runs.seeds)


def _other_measures(
    result: xr.Dataset, runs: Runs, episodes: slice | None, steps: slice | None
) -> Iterator[Runs]:
    """Yield the other recorded curves over the same range. Lengths come first, as the plainest."""
    dims = result[runs.measure].dims
    for name in dict.fromkeys(["lengths", *MEASURES]):
        if name != runs.measure and name in result and result[name].dims == dims:
            with suppress(ValueError):  # A selection may have lost what this measure needs.
                yield Runs.of(result, name, episodes, steps)


def _told_apart_by(
    top: NDArray[np.bool_], others: Iterator[Runs], kept: list[str], searched: list[str]
) -> NDArray[np.object_]:
    """For each row with a tie, name the first of `others` on which the tied settings differ."""
    names = np.full(len(top), "", object)
    open_rows = top.sum(axis=1) > 1
    for runs in others:
        if open_rows.any() and runs.can_rank(searched):
            means = np.where(top, _means(_candidates(runs, kept, searched)), np.nan)
            best_of_tied = leaders(runs.sign(None) * means)
            differ = open_rows & best_of_tied.any(axis=1) & (best_of_tied != top).any(axis=1)
            names[differ], open_rows = runs.measure, open_rows & ~differ
    return names


def _means(candidates: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        means: Floats = candidates.mean(axis=-1)
    return means


def _edges(values: Labels) -> NDArray[np.bool_]:
    # On an axis that mixes numbers and schedules, the numbers are text.
    numbers = pd.to_numeric(values.to_series(), errors="coerce")
    return numbers.isin([numbers.min(), numbers.max()] if numbers.nunique() > 1 else []).to_numpy()


def _held_out(candidates: Floats, sign: int) -> Floats:
    """Give the scores, on the odd-numbered runs, of the setting that the others choose."""
    if candidates.shape[-1] == 1:
        return np.full((len(candidates), 1), np.nan)
    top = leaders(sign * _means(candidates[..., ::2]))
    chosen = candidates[np.arange(len(candidates)), top.argmax(axis=1), 1::2]
    return np.where(top.any(axis=1, keepdims=True), chosen, np.nan)


def _win_rates(candidates: Floats, sign: int, means: Floats, winners: Places) -> Floats:
    """Bootstrap the seeds, drawing the same ones for every setting to keep their pairing."""
    seeds = candidates.shape[-1]
    if seeds == 1:
        return np.full(len(candidates), np.nan)
    groups = min(seeds, _GROUPS)
    starts = np.arange(groups) * seeds // groups
    draws = np.random.default_rng(0).multinomial(groups, [1 / groups] * groups, _RESAMPLES)
    weights = draws.astype(float)
    rates = np.empty(len(candidates))
    for row, settings in enumerate(candidates):
        beaten, ties = np.zeros(_RESAMPLES, bool), np.zeros(_RESAMPLES)
        for block in row_blocks(len(settings), _RESAMPLES):
            with np.errstate(invalid="ignore"):
                sums = np.add.reduceat(settings[block], starts, axis=1)
                # Each setting's lead over the winner is resampled, and not its own score, so that
                # equal settings tie exactly however the matrix product below is rounded.
                sums = sign * (sums - np.add.reduceat(settings[winners[row]], starts))
            # A rival that trails in every group trails in every resample.
            rivals = np.isfinite(means[row, block]) & (sums >= 0).any(axis=1)
            leads = sums[rivals] @ weights.T
            beaten |= (leads > 0).any(axis=0)
            ties += (leads == 0).sum(axis=0)
        rates[row] = np.mean(~beaten / np.maximum(ties, 1))
    return rates
