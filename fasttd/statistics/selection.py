"""The best setting, and how far to trust it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .blocks import row_blocks
from .interval import checked_confidence, estimate
from .runs import Floats, Result, Runs, axis_named
from .summary import table

_RESAMPLES = 2000  # A win rate then has a standard error of at most 0.011.
_GROUPS = 256  # More seeds than this are resampled in groups, whose sums are just as independent.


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
    unless `maximize` says otherwise. The other arguments are those of `summarize`.

    Returns:
        A row for each combination of the other axes, with the winner's value on each of `over`;

        - `mean`: its score, which is flattered by having won;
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
       alpha  win_rate  on_edge
    0    1.0       1.0     True
    """
    runs = Runs.of(result, measure, episodes, steps)
    confidence = checked_confidence(confidence)
    sign = 1 if runs.higher_is_better(maximize) else -1
    if over is None:
        over = list(runs.axes)
    wanted = over if isinstance(over, list | tuple) else [over]
    runs = runs.with_axes(*wanted)
    names = list(dict.fromkeys(axis_named("over", name, runs.axes) for name in wanted))
    runs = replace(runs, data=runs.data.transpose(..., *names, "seed", runs.clock))
    axes = runs.axes
    searched = [axes.pop(name) for name in names]
    shape = tuple(map(len, searched))

    scores = runs.scores().reshape(-1, math.prod(shape), runs.seeds)
    means = _means(scores)
    winners, found = winner(sign * means)
    columns: dict[str, Any] = {}
    on_edge = np.zeros(len(scores), bool)
    for values, places in zip(searched, np.unravel_index(winners, shape or 1), strict=False):
        columns[str(values.name)] = values[places].where(found)
        on_edge |= _edges(values)[places]
    columns["mean"] = np.where(found, means[np.arange(len(means)), winners], np.nan)
    columns["win_rate"] = np.where(found, _win_rates(scores, sign, means, winners), np.nan)
    held_out = estimate(_held_out(scores, sign), confidence)
    columns |= {"held_out": held_out.mean, "ci_low": held_out.ci_low, "ci_high": held_out.ci_high}
    failed = (~np.isfinite(means)).sum(axis=1)
    return table(columns | {"on_edge": on_edge & found, "runs": runs.seeds, "failed": failed}, axes)


def winner(means: Floats) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Give the place of the highest finite mean along the last axis, and whether there is one."""
    finite = np.isfinite(means)
    return np.where(finite, means, -np.inf).argmax(axis=-1), np.asarray(finite.any(axis=-1))


def _means(scores: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        means: Floats = scores.mean(axis=-1)
    return means


def _edges(values: "pd.Index[Any]") -> NDArray[np.bool_]:
    # On an axis that mixes numbers and schedules, the numbers are text.
    numbers = pd.to_numeric(values.to_series(), errors="coerce")
    return numbers.isin([numbers.min(), numbers.max()] if numbers.nunique() > 1 else []).to_numpy()


def _held_out(scores: Floats, sign: int) -> Floats:
    """Give the scores, on the odd-numbered runs, of the setting that the others choose."""
    if scores.shape[-1] == 1:
        return np.full((len(scores), 1), np.nan)
    chosen, found = winner(sign * _means(scores[..., ::2]))
    return np.where(found[:, None], scores[np.arange(len(scores)), chosen, 1::2], np.nan)


def _win_rates(scores: Floats, sign: int, means: Floats, winners: NDArray[np.intp]) -> Floats:
    """Bootstrap the seeds, drawing the same ones for every setting to keep their pairing."""
    seeds = scores.shape[-1]
    if seeds == 1:
        return np.full(len(scores), np.nan)
    groups = min(seeds, _GROUPS)
    starts = np.arange(groups) * seeds // groups
    draws = np.random.default_rng(0).multinomial(groups, [1 / groups] * groups, _RESAMPLES)
    weights = draws.astype(float)
    rates = np.empty(len(scores))
    for row, settings in enumerate(scores):
        beaten, ties = np.zeros(_RESAMPLES, bool), np.zeros(_RESAMPLES)
        for block in row_blocks(len(settings), _RESAMPLES):
            with np.errstate(invalid="ignore"):
                sums = np.add.reduceat(settings[block], starts, axis=1)
                # As differences, equal scores tie exactly, however the product is rounded.
                sums = sign * (sums - np.add.reduceat(settings[winners[row]], starts))
            # A rival that trails in every group trails in every resample.
            rivals = np.isfinite(means[row, block]) & (sums >= 0).any(axis=1)
            leads = sums[rivals] @ weights.T
            beaten |= (leads > 0).any(axis=0)
            ties += (leads == 0).sum(axis=0)
        rates[row] = np.mean(~beaten / np.maximum(ties, 1))
    return rates
