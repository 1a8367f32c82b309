"""The best setting, and how far to trust it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ..plan.measures import SCORED
from .blocks import Floats, Places, row_blocks
from .interval import checked_confidence, estimate
from .origin import ENV, TRIAL
from .runs import Result, Runs, as_dataset, axis_named
from .scores import samples
from .tables import sample_size, settings, table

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
    pool: str | None = None,
) -> pd.DataFrame:
    """Find the setting with the best mean score along `over`, by default every axis but `env`.

    `over` may name columns of trials; the other columns then count among the other axes.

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
        - `on_edge`: whether it has the least or the greatest number that was run, in any of `over`;
        - `runs`: the number of runs of a setting;
        - `failed`: how many settings could not win, since a run had no finite score.

    >>> import fasttd as td
    >>> result = td.sweep(td.envs.cliff_walking(), algorithm="expected_sarsa",
    ...                   alpha=[0.1, 0.5, 1.0], epsilon=0.1, episodes=100, seeds=100)
    >>> td.best(result)[["alpha", "win_rate", "on_edge"]]
    Return per episode  alpha  win_rate  on_edge
    0                     1.0       1.0     True
    """
    runs = Runs.of(result, measure, episodes, steps, pool)
    confidence, sign = checked_confidence(confidence), runs.sign(maximize)
    over = [name for name in runs.axes if name != ENV] if over is None else over
    wanted = over if isinstance(over, list | tuple) else [over]
    runs = runs.with_axes(*wanted)
    names = [axis_named("over", name, runs.axes | runs.columns) for name in wanted]
    if not runs.can_rank(names):
        raise ValueError(
            f"{runs.measure} cannot rank one gamma against another, as a smaller gamma shrinks it "
            "whatever is learned; leave gamma out of over=, or use a measure such as returns"
        )
    listed = settings(runs).reset_index(drop=not runs.axes)
    searched = _searched(runs, names)
    kept = [name for name in listed.columns if name not in searched]
    contests = _contests(listed[kept], runs.were_run().ravel())

    sample = samples(runs)
    means = _means(sample)
    tops = [rivals[leaders(sign * means[rivals])] for rivals in contests]
    tied, sizes = np.array([*map(len, tops)]), np.array([*map(len, contests)])
    winners = np.array(
        [(top if top.size else each)[0] for top, each in zip(tops, contests, strict=True)]
    )
    found = tied > 0
    named = found & ((tied == 1) | (tied < sizes))  # A tie of everything has no winner.

    rows = listed.iloc[winners].set_index(kept) if kept else listed.iloc[winners].set_axis([0])
    rows = rows[searched]
    for name in searched:
        rows[name] = rows[name].where(named | (found & (listed[name].nunique() == 1)))
    columns: dict[str, Any] = {"mean": np.where(found, means[winners], np.nan)}
    if (tied > 1).any():
        others = _other_measures(as_dataset(result), runs, episodes, steps)
        hints = _told_apart_by(tops, (each for each in others if each.can_rank(names)))
        unrecorded = runs.measure == "returns" and "lengths" not in as_dataset(result)
        hints[(tied > 1) & (hints == "")] = "lengths, if recorded" if unrecorded else "nothing"
        columns |= {"tied": tied, "told_apart_by": hints}
    columns["win_rate"] = np.where(found, _win_rates(sample, sign, contests, winners), np.nan)
    held_out = estimate(_held_out(sample, sign, contests), confidence, runs.kind.share)
    columns |= {"held_out": held_out.mean, "ci_low": held_out.ci_low, "ci_high": held_out.ci_high}
    values = listed[[name for name in searched if name not in (ENV, TRIAL)]]
    columns["on_edge"] = named & _on_edge(values, contests, winners)
    columns |= sample_size(runs)
    columns["failed"] = [np.count_nonzero(~np.isfinite(means[rivals])) for rivals in contests]
    return table(runs, rows, columns)


def leaders(means: Floats) -> NDArray[np.bool_]:
    """Mark the highest finite mean along the last axis, and those that tie with it."""
    finite = np.isfinite(means)
    highest = means.max(axis=-1, keepdims=True, where=finite, initial=-np.inf)
    return np.asarray(finite & np.isclose(means, highest, rtol=_ROUNDING, atol=0))


def _searched(runs: Runs, names: list[str]) -> list[str]:
    """Add the columns of a searched axis to `names`, and the axis of a searched column."""
    columns = runs.columns
    axes = [columns.get(name, name) for name in names]
    return [
        *dict.fromkeys([*axes, *(each for each in columns if {each, columns[each]} & {*names})])
    ]


def _contests(kept: pd.DataFrame, were_run: NDArray[np.bool_]) -> list[Places]:
    """Group the settings that were run into those that agree in `kept`, and so compete."""
    places = np.flatnonzero(were_run)
    if not places.size:
        raise ValueError("none of the selected settings was run")
    if kept.columns.empty:
        return [places]
    groups = kept.groupby(list(kept.columns), sort=False, dropna=False).ngroup().to_numpy()[places]
    order = groups.argsort(kind="stable")
    return np.split(places[order], np.flatnonzero(np.diff(groups[order])) + 1)


def _other_measures(
    result: xr.Dataset, runs: Runs, episodes: slice | None, steps: slice | None
) -> Iterator[Runs]:
    """Yield the other recorded curves over the same range. Lengths come first, as the plainest."""
    dims = result[runs.measure].dims
    for name in dict.fromkeys(["lengths", *SCORED]):
        if name != runs.measure and name in result and result[name].dims == dims:
            with suppress(ValueError):  # A selection may have lost what this measure needs.
                yield Runs.of(result, name, episodes, steps, runs.pool)


def _told_apart_by(tops: list[Places], others: Iterator[Runs]) -> NDArray[np.object_]:
    """For each contest with a tie, name the first of `others` on which the tied settings differ."""
    names = np.full(len(tops), "", object)
    for runs in others:
        means = runs.sign(None) * _means(samples(runs))
        for row, top in enumerate(tops):
            if not names[row] and 0 < leaders(means[top]).sum() < len(top):
                names[row] = runs.measure
    return names


@np.errstate(invalid="ignore")
def _means(sample: Floats) -> Floats:
    means: Floats = sample.mean(axis=-1)
    return means


def _on_edge(values: pd.DataFrame, contests: list[Places], winners: Places) -> NDArray[np.bool_]:
    """Whether each winner has the least or the greatest number of its rivals, in any column.

    Each algorithm may have a grid of its own, so the rivals that share the winner's names are
    also looked at alone.
    """
    numbers, kinds = [], np.zeros(len(values), int)
    for _, column in values.items():
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        # On an axis that mixes numbers and schedules, the numbers are text.
        parsed = pd.to_numeric(pd.Series(distinct), errors="coerce").to_numpy(float)
        if np.isnan(parsed).all():
            kinds = pd.factorize(kinds * len(distinct) + codes)[0]
        else:
            numbers.append(parsed[codes])
    table = np.reshape(numbers, (len(numbers), len(values))).T
    on_edge = np.zeros(len(contests), bool)
    for row, (rivals, winner) in enumerate(zip(contests, winners, strict=True)):
        for among in rivals, rivals[kinds[rivals] == kinds[winner]]:
            low, high = np.fmin.reduce(table[among]), np.fmax.reduce(table[among])
            on_edge[row] |= (
                (low < high) & ((table[winner] == low) | (table[winner] == high))
            ).any()
    return on_edge


def _held_out(sample: Floats, sign: int, contests: list[Places]) -> Floats:
    """Give the scores, on the odd-numbered units, of the setting that the others choose."""
    held_out = np.full((len(contests), max(1, sample.shape[1] // 2)), np.nan)
    means = sign * _means(sample[:, ::2])
    for row, rivals in enumerate(contests):
        if sample.shape[1] > 1 and (top := rivals[leaders(means[rivals])]).size:
            held_out[row] = sample[top[0], 1::2]
    return held_out


@np.errstate(invalid="ignore")
def _win_rates(sample: Floats, sign: int, contests: list[Places], winners: Places) -> Floats:
    """Bootstrap the units, drawing the same ones for every setting to keep their pairing."""
    units = sample.shape[1]
    if units == 1:
        return np.full(len(contests), np.nan)
    groups = min(units, _GROUPS)
    sums = sign * np.add.reduceat(sample, np.arange(groups) * units // groups, axis=1)
    draws = np.random.default_rng(0).multinomial(groups, [1 / groups] * groups, _RESAMPLES)
    weights = draws.astype(float)
    rates = np.empty(len(contests))
    for row, (rivals, winner) in enumerate(zip(contests, winners, strict=True)):
        beaten, ties = np.zeros(_RESAMPLES, bool), np.zeros(_RESAMPLES)
        for block in row_blocks(len(rivals), _RESAMPLES):
            # Each setting's lead over the winner is resampled, and not its own score, so that
            # equal settings tie exactly however the matrix product below is rounded.
            leads = sums[rivals[block]] - sums[winner]
            # A rival that trails in every group trails in every resample.
            leads = leads[np.isfinite(leads).all(axis=1) & (leads >= 0).any(axis=1)] @ weights.T
            beaten |= (leads > 0).any(axis=0)
            ties += (leads == 0).sum(axis=0)
        rates[row] = np.mean(~beaten / np.maximum(ties, 1))
    return rates
