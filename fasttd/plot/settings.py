"""The score of each setting, against one axis or two."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from ..statistics.blocks import Floats
from ..statistics.interval import checked_confidence, estimate
from ..statistics.origin import ENV, TRIAL
from ..statistics.runs import Labels, Result, Runs, axis_named, columns_along, labels_of
from ..statistics.scores import samples
from ..statistics.selection import leaders
from . import labels, lines, style
from .panels import AxesLike, Panels

_MAX_WRITTEN = 400  # The numbers of a heatmap with more boxes would be too small to read.
_MAX_BOXES_PER_TRIAL = 20
_FEW_POINTS = 30


def sensitivity(
    result: Result,
    x: str | None = None,
    *,
    measure: str | None = None,
    episodes: slice | None = None,
    steps: slice | None = None,
    hue: str | None = None,
    confidence: float = 0.95,
    pool: str | None = None,
    ylim: tuple[float, float] | None = None,
    ax: AxesLike | None = None,
) -> AxesLike:
    """Draw the mean score and its interval against the setting `x`, by default `alpha`.

    `x` may be a column of trials. Their points are joined if nothing else differs along a line. The
    other arguments are those of `learning_curves`.

    >>> import fasttd as td
    >>> result = td.sweep(td.envs.cliff_walking(), algorithm=["q_learning", "sarsa"],
    ...                   alpha=[0.1, 0.5, 0.9], epsilon=0.1, episodes=100, seeds=50)
    >>> td.plot.sensitivity(result).get_ylabel()
    'Return per episode'
    """
    runs, x = _along(Runs.of(result, measure, episodes, steps, pool), "x", x, "alpha")
    confidence = checked_confidence(confidence)
    drawn, facets = lines.split(runs, hue, x)
    panels = Panels(facets, ax)
    estimates = _estimates(runs, confidence)
    values = _ordered(labels_of(runs.data, x).dropna().unique())
    numeric = values.dtype.kind in "iuf" and len(values) > 1
    for panel, place in panels:
        for row, line in enumerate(drawn):
            points = estimates.isel(place | line.place).to_dataframe().reset_index()
            points = points[points["_were_run"] & points[x].notna()]
            if numeric:
                points = points.sort_values(x, kind="stable")
                at = points[x].to_numpy()
            else:  # Bars in one place would hide each other.
                at = values.get_indexer(pd.Index(points[x])) + 0.4 * (
                    (row + 0.5) / len(drawn) - 0.5
                )
            others = [name for name, axis in runs.columns.items() if name != x and axis in points]
            joined = numeric and all(points[name].nunique(False) <= 1 for name in others)
            if len(points):
                _draw_points(panel, at, points, line, joined)
                lines.mark_lost(panel, at, points["_mean"].to_numpy(), line, row)
        if numeric:
            _scale_numbers(panel, values.to_numpy())
        else:
            labels.name_places(panel.xaxis, values)
            panel.set_xlim(-0.5, len(values) - 0.5)
    remarks = [*_period(runs), labels.sample(runs, f"{labels.percent(confidence)} CI")]
    heights = [np.ravel(estimates["_mean"].isel(place)) for _, place in panels]
    lines.finish(panels, runs, remarks, labels.axis_name(x), heights, ylim)
    return panels.returned()


def heatmap(
    result: Result,
    x: str | None = None,
    y: str | None = None,
    *,
    measure: str | None = None,
    episodes: slice | None = None,
    steps: slice | None = None,
    maximize: bool | None = None,
    pool: str | None = None,
    ax: AxesLike | None = None,
) -> AxesLike:
    """Colour a box for each `x` and `y` (by default `alpha` and `epsilon`) with its mean score.

    Brighter is better, and the best of each panel is outlined, as are any that tie with it. The
    other arguments are those of `best`.

    >>> import fasttd as td
    >>> result = td.sweep(td.envs.cliff_walking(), algorithm="sarsa", alpha=[0.1, 0.5, 0.9],
    ...                   epsilon=[0.05, 0.1], episodes=100, seeds=50)
    >>> td.plot.heatmap(result).get_ylabel()
    'ε'
    """
    runs = Runs.of(result, measure, episodes, steps, pool)
    runs, x = _along(runs, "x", x, "alpha", [y or "epsilon"])
    runs, y = _along(runs, "y", y, "epsilon", [x])
    if x == y:
        raise ValueError(f"x and y must be different axes, not both {x!r}")
    sign, ranked = runs.sign(maximize), runs.can_rank([x, y])
    grid = _as_grid(_estimates(runs, 0.95), runs, x, y).transpose(..., y, x)
    columns, rows = _ordered(labels_of(grid, x)), _ordered(labels_of(grid, y))
    grid = grid.reindex({x: columns, y: rows})
    means, were_run = grid["_mean"], grid["_were_run"]
    panels = Panels({str(dim): labels.along(grid, str(dim)) for dim in means.dims[:-2]}, ax)
    norm = style.colour_scale(means.to_numpy())
    colours = colormaps["viridis" if sign > 0 else "viridis_r"].with_extremes(bad="0.85")
    remarks = [*_period(runs), labels.sample(runs)]
    for panel, place in panels:
        boxes = means.isel(place).to_numpy()
        shown = were_run.isel(place).to_numpy()
        image = panel.imshow(boxes, colours, norm, aspect="auto", origin="lower")
        if not shown.all():
            blank = np.where(shown, np.nan, 1)
            panel.imshow(blank, "gray", vmin=0, vmax=1, aspect="auto", origin="lower")
        labels.name_places(panel.xaxis, columns)
        labels.name_places(panel.yaxis, rows)
        if boxes.size <= _MAX_WRITTEN:
            _write_boxes(panel, boxes, shown, colours(norm(np.ma.masked_invalid(boxes))))
        remarks.append(
            _outline_best(panel, sign * boxes, shown) if ranked else "not ranked across γ"
        )
    if (were_run & ~np.isfinite(means)).any():
        remarks.append("grey: no finite mean")
    panels.colour_bar(image, labels.literal(runs.kind.label))
    panels.label(runs.fixed, [*dict.fromkeys(remarks)], labels.axis_name(x), labels.axis_name(y))
    return panels.returned()


def _period(runs: Runs) -> list[str]:
    return [runs.period()] if runs.clock in runs.data.coords else []


def _along(
    runs: Runs, argument: str, name: str | None, usual: str, taken: Iterable[str] = ()
) -> tuple[Runs, str]:
    """Give the axis to plot along: `name`, or else `usual` if it is swept, or else another."""
    if name is None:
        last = [ENV, "algorithm", TRIAL]
        free = [each for each in runs.axes | runs.columns if each not in taken]
        name = min(free, key=lambda n: (n != usual, n in last and 1 + last.index(n)), default=usual)
    runs = runs.with_axes(name)
    return runs, axis_named(argument, name, runs.axes | runs.columns)


def _ordered(values: Labels) -> Labels:
    """Sort numbers, and leave other labels as they are."""
    return values.sort_values() if values.dtype.kind in "iuf" else values


def _estimates(runs: Runs, confidence: float) -> xr.Dataset:
    """Give each setting's mean and interval, under names that no setting has."""
    mean, low, high, _ = estimate(samples(runs), confidence, runs.kind.share)
    parts = {"_mean": mean, "_low": low, "_high": high, "_were_run": runs.were_run()}
    columns = {name: runs.data[name].variable for name in runs.columns}
    variables = {name: ([*runs.axes], each.reshape(runs.shape)) for name, each in parts.items()}
    return xr.Dataset(variables, runs.axes | columns)


def _as_grid(estimates: xr.Dataset, runs: Runs, x: str, y: str) -> xr.Dataset:
    """If `x` or `y` is a column of trials, make an axis of each column that varies freely."""
    for axis in {runs.columns[name] for name in (x, y) if name in runs.columns}:
        if axis in (x, y):
            raise ValueError(f"x and y must be different axes, not {axis} and one of its columns")
        listed = {name: labels_of(estimates, name) for name in columns_along(estimates, [axis])}
        trials = pd.DataFrame(listed)
        drawn = [name for name in trials.columns if name in (x, y)]
        trials = trials.dropna(subset=drawn).drop_duplicates()
        # A column that follows from x or from y, as each algorithm's own ε does, needs no panels.
        names = [
            name
            for name in trials.columns
            if name in drawn
            or all(trials.groupby(each)[name].nunique(False).max() > 1 for each in drawn)
        ]
        if math.prod(trials[names].nunique(dropna=False)) > _MAX_BOXES_PER_TRIAL * len(trials):
            raise ValueError(
                f"the {len(trials):,} trials lie on no small grid of {', '.join(names)}; "
                "draw them against one column at a time with sensitivity"
            )
        estimates = estimates.isel({axis: trials.index}).drop_vars(listed)
        for name, column in trials[names].items():  # Unstacking would drop a label that is NaN.
            labelled = (
                column.map("{:g}".format).replace("nan", "none") if column.hasnans else column
            )
            estimates.coords[name] = axis, labelled.to_numpy()
        if len(names) == 1:
            estimates = estimates.swap_dims({axis: names[0]})
        else:
            levels: dict[Any, Any] = {axis: names}
            gaps = dict.fromkeys(estimates, np.nan) | {"_were_run": False}
            estimates = estimates.set_index(levels).unstack(axis, fill_value=gaps)
    return estimates


def _draw_points(
    ax: Axes, at: Floats, points: pd.DataFrame, line: lines.Line, joined: bool
) -> None:
    mean, low, high = points[["_mean", "_low", "_high"]].to_numpy().T
    crowded = len(points) > _FEW_POINTS
    look: dict[str, Any] = line.look | {
        "marker": "o",
        "ms": 2 if crowded else 3,
        "label": line.label,
    }
    if joined:
        ax.plot(at, mean, lw=1.2, **look)
        ax.fill_between(at, low, high, **line.band_look)
    else:
        ax.plot(at, mean, **look)[0].set_linestyle("none")
    if not joined or len(points) == 1:
        ax.vlines(at, low, high, color=look["color"], lw=1, alpha=0.3 if crowded else 1)


def _scale_numbers(ax: Axes, values: Floats) -> None:
    """Space values such as 1, 2, 4, 8, 16 evenly, and keep ticks whole if they are."""
    if values.min() > 0 and values.max() > 5 * np.median(values) > 10 * values.min():
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")
    elif values.dtype.kind in "iu":
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))


def _write_boxes(ax: Axes, means: Floats, shown: NDArray[np.bool_], backgrounds: Floats) -> None:
    room = (0.75 * max(len(labels.number(mean)) for mean in means.flat), 1.4)
    for row, column in np.argwhere(shown):
        look = {"ha": "center", "va": "center", "c": style.ink_on(backgrounds[row, column])}
        labels.FittedText(ax, column, row, labels.number(means[row, column]), room, **look)


def _outline_best(ax: Axes, means: Floats, shown: NDArray[np.bool_]) -> str:
    """Outline the highest mean and any that tie with it. If all do, give a remark instead."""
    top = leaders(means.ravel()).reshape(means.shape)
    if top.sum() == shown.sum() > 1:
        return "all tie"
    for row, column in np.argwhere(top):
        corner = (column - 0.5, row - 0.5)
        ax.add_patch(Rectangle(corner, 1, 1, fill=False, ec="crimson", lw=1.5, clip_on=False))
    return ""
