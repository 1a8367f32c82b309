"""The paired difference between two settings."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from .interval import checked_confidence, estimate, estimate_share_difference
from .origin import environments_differ
from .runs import Result, Runs, as_dataset, axis_named, measure_named
from .scores import scores
from .summary import table


def compare(
    result: Result,
    other: Result | None = None,
    /,
    *,
    measure: str | None = None,
    episodes: slice | None = None,
    steps: slice | None = None,
    confidence: float = 0.95,
    **pairs: tuple[object, object],
) -> pd.DataFrame:
    """Estimate the first setting's score less the second's, seed by seed.

    Name the two as `axis=(first, second)` for each axis on which they differ, or give two
    results, which are compared over the seeds and the settings that they share. The other
    arguments are those of `summarize`. Results from different environments are refused, and so
    are different discounts if the measure's scale is γ's.

    Returns:
        A row for each combination of the other axes: the mean `difference`, its `ci_low`,
        `ci_high` and `std`, the number of `pairs`, and in how many of them a run was
        `cut_short` or `diverged`. A run with no score makes its row's statistics NaN.

    >>> import fasttd as td
    >>> result = td.sweep(td.envs.cliff_walking(), algorithm=["q_learning", "sarsa"],
    ...                   alpha=0.5, epsilon=0.1, episodes=500, seeds=1000)
    >>> gain = td.compare(result, algorithm=("sarsa", "q_learning"), episodes=slice(101, 500))
    >>> gain["difference"].round().item()
    22.0
    """
    if (other is None) == (not pairs):
        raise TypeError(
            "give either two results, or one and the pair to compare, "
            "such as algorithm=('sarsa', 'q_learning')"
        )
    confidence = checked_confidence(confidence)
    result = as_dataset(result)
    if other is None:
        measure = measure_named(result, measure)
        result, other = _selected(result, pairs)
    first, second = (Runs.of(each, measure, episodes, steps) for each in (result, other))
    _check_comparable(first, second)

    with np.errstate(invalid="ignore"):
        differences = _paired(np.subtract, first, scores(first), second, scores(second))
    seeds = differences.sizes["seed"]
    estimator = estimate_share_difference if first.kind.share else estimate
    mean, low, high, std = estimator(differences.to_numpy().reshape(-1, seeds), confidence)
    columns = {"difference": mean, "ci_low": low, "ci_high": high, "std": std, "pairs": seeds}
    flags = first.flags(), second.flags()
    for name in flags[0] | flags[1]:
        either = _paired(np.logical_or, first, flags[0].get(name), second, flags[1].get(name))
        columns[name] = either.to_numpy().sum(axis=-1).ravel()
    axes = {str(dim): differences.get_index(dim) for dim in differences.dims[:-1]}
    return table(first, columns, axes)


def _selected(result: xr.Dataset, pairs: Mapping[str, Any]) -> tuple[xr.Dataset, xr.Dataset]:
    axes = {str(dim): None for dim in result.dims if dim not in ("seed", "episode", "step")}
    sides = [result, result]
    for name, pair in pairs.items():
        axis_named("the axis to compare", name, axes)
        if not isinstance(pair, tuple | list | np.ndarray) or np.shape(pair) != (2,):
            raise TypeError(f"{name} must be a pair, (first, second), not {pair!r}")
        for side, value in enumerate(pair):
            try:
                sides[side] = sides[side].sel({name: value})
            except (KeyError, TypeError, ValueError):
                held = result[name].to_numpy().tolist()
                raise ValueError(f"{name} has no value {value!r}, only {held}") from None
    return sides[0], sides[1]


def _check_comparable(first: Runs, second: Runs) -> None:
    def scored(runs: Runs) -> str:
        begin, end = runs.span
        return f"{runs.measure} of {len(runs.times) * runs.window} {runs.clock}s, {begin} to {end}"

    if environments_differ(first.data, second.data):
        raise ValueError(
            "the two results come from different environments, so their difference would not be "
            "that of their settings; to compare them all the same, call .drop_attrs() on one"
        )
    if scored(first) != scored(second):
        raise ValueError(
            f"one result would be scored on {scored(first)}, and the other on {scored(second)}; "
            f"choose with measure= and {first.clock}s="
        )
    for dim, labels in first.coords.items():
        if not labels.isin(second.coords.get(dim, labels)).any():
            raise ValueError(f"the two results share no {dim}")
    gammas = [runs.data["gamma"] for runs in (first, second) if "gamma" in runs.data.coords]
    if first.kind.scales_with_gamma and len(gammas) == 2 and (gammas[0] != gammas[1]).any():
        raise ValueError(
            f"{first.measure} cannot be compared across gamma, as a smaller gamma shrinks it "
            "whatever is learned; select one gamma, or use a measure such as returns"
        )


def _paired(
    join: np.ufunc, first: Runs, first_values: Any, second: Runs, second_values: Any
) -> xr.DataArray:
    """Join two arrays of runs where their labels match. None stands for a flag that is absent."""

    def labelled(runs: Runs, values: Any) -> xr.DataArray:
        return xr.DataArray(False if values is None else values, runs.coords, list(runs.coords))

    sides = labelled(first, first_values), labelled(second, second_values)
    joined: xr.DataArray = xr.apply_ufunc(join, *sides, join="inner")
    return joined.transpose(..., "seed")
