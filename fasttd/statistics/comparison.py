"""The paired difference between two settings."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from .interval import checked_confidence, estimate, estimate_share_difference
from .origin import ENV, check_same_environments
from .runs import Result, Runs, as_dataset, axis_named, columns_along, measure_named
from .scores import by_unit, scores
from .tables import index_of, table


def compare(
    result: Result,
    other: Result | None = None,
    /,
    *,
    measure: str | None = None,
    episodes: slice | None = None,
    steps: slice | None = None,
    confidence: float = 0.95,
    pool: str | None = None,
    **pairs: tuple[object, object],
) -> pd.DataFrame:
    """Estimate the first setting's score less the second's, seed by seed.

    Name the two as `axis=(first, second)` for each axis on which they differ, or give two
    results, which are compared over the seeds and the settings that they share. Naming a
    column of trials pairs those that agree in every other column. The other arguments are those
    of `summarize`. Results from different environments are refused, and so are different
    discounts if the measure's scale is γ's.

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
    first, second = (Runs.of(each, measure, episodes, steps, pool) for each in (result, other))
    if ENV not in pairs:
        check_same_environments(first.data, second.data)
    _check_comparable(first, second)

    with np.errstate(invalid="ignore"):
        differences = _paired(np.subtract, first, scores(first), second, scores(second))
    sample = by_unit(first, differences.to_numpy())
    estimator = estimate_share_difference if first.kind.share else estimate
    mean, low, high, std = estimator(sample, confidence)
    columns: dict[str, Any] = {"difference": mean, "ci_low": low, "ci_high": high, "std": std}
    columns["pairs"] = sample.shape[1]
    flags = first.flags(), second.flags()
    for name in flags[0] | flags[1]:
        either = _paired(np.logical_or, first, flags[0].get(name), second, flags[1].get(name))
        columns[name] = either.to_numpy().reshape(len(sample), -1).sum(axis=1)

    # Multiplying keeps the labels that both sides have, and the columns on which they agree.
    were_run = _were_run(first) * _were_run(second)
    were_run = were_run.transpose(*differences.dims, missing_dims="ignore")
    rows = pd.DataFrame(
        index=index_of({str(dim): were_run.get_index(dim) for dim in were_run.dims})
    )
    for name in columns_along(were_run, were_run.dims):
        rows[name] = were_run[name].broadcast_like(were_run).to_numpy().ravel()
    if not were_run.any():
        raise ValueError("no setting was run on both sides of the comparison")
    return table(first, rows, columns).loc[were_run.to_numpy().ravel()]


def _were_run(runs: Runs) -> xr.DataArray:
    columns = {name: runs.data[name].variable for name in runs.columns}
    return xr.DataArray(runs.were_run(), runs.axes | columns, list(runs.axes))


def _selected(result: xr.Dataset, pairs: Mapping[str, Any]) -> tuple[xr.Dataset, xr.Dataset]:
    axes = {str(dim): None for dim in result.dims if dim not in ("seed", "episode", "step")}
    columns = columns_along(result, axes)
    sides = [result, result]
    for name, pair in pairs.items():
        axis_named("the axis to compare", name, axes | columns)
        if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
            raise TypeError(f"{name} must be a pair, (first, second), not {pair!r}")
        for side, value in enumerate(pair):
            try:
                sides[side] = _with_value(sides[side], name, value, columns.get(name))
            except (KeyError, TypeError, ValueError):
                held = pd.unique(sides[side][name].to_numpy()).tolist()
                raise ValueError(f"{name} has no value {value!r}, only {held!s:.300}") from None
    for axis in {columns[name] for name in pairs if name in columns}:
        others = [name for name in columns if columns[name] == axis and name not in pairs]
        sides = _matched(sides, axis, others)
    return sides[0], sides[1]


def _with_value(result: xr.Dataset, name: str, value: Any, along: str | None) -> xr.Dataset:
    """Select one value of an axis, or the trials that have it in their column `name`."""
    if along is None:
        if name in (chosen := result.sel({name: value})).dims:
            raise KeyError(value)
        return chosen
    held = result[name].to_numpy()
    places = np.isclose(held, value, 1e-9, 0) if held.dtype.kind == "f" else held == value
    if not places.any():
        raise KeyError(value)
    return result.isel({along: places})


def _matched(sides: list[xr.Dataset], axis: str, columns: list[str]) -> list[xr.Dataset]:
    """Pair the trials that agree in `columns`, and label each pair as its first trial."""
    keys = [
        pd.DataFrame({axis: 0} | {name: side[name] for name in columns}, range(side.sizes[axis]))
        .drop_duplicates()
        .reset_index(names="_place")
        for side in sides
    ]
    places = keys[0].merge(keys[1], on=[axis, *columns])
    if places.empty:
        raise ValueError(
            f"no two of those trials agree in {', '.join(columns)}; name the two to compare, "
            f"as {axis}=(first, second), such as the winners that `best` gives"
        )
    first = sides[0].isel({axis: places["_place_x"].to_numpy()})
    second = sides[1].isel({axis: places["_place_y"].to_numpy()})
    return [first, second.assign_coords({axis: first[axis].to_numpy()})]


def _check_comparable(first: Runs, second: Runs) -> None:
    def scored(runs: Runs) -> str:
        begin, end = runs.span
        return f"{runs.measure} of {len(runs.times) * runs.window} {runs.clock}s, {begin} to {end}"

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
    return joined.transpose(..., *filter(None, [first.pool]), "seed")
