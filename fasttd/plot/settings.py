"""The score of each setting, against one axis or two."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from ..statistics.blocks import Floats, Places
from ..statistics.interval import checked_confidence, estimate
from ..statistics.runs import Labels, Result, Runs, axis_named
from ..statistics.scores import scores
from ..statistics.selection import leaders
from . import labels, lines, style
from .panels import AxesLike, Panels

_MAX_WRITTEN = 400  # The numbers of a heatmap with more boxes would be too small to read.


def sensitivity(
    result: Result,
    x: str | None = None,
    *,
    measure: str | None = None,
    episodes: slice | None = None,
    steps: slice | None = None,
    hue: str | None = None,
    confidence: float = 0.95,
    ylim: tuple[float, float] | None = None,
    ax: AxesLike | None = None,
) -> AxesLike:
    """Draw the mean score and its interval against the setting `x`, by default `alpha`.

    The other arguments are those of `learning_curves`.

    >>> import fasttd as td
    >>> result = td.sweep(td.envs.cliff_walking(), algorithm=["q_learning", "sarsa"],
    ...                   alpha=[0.1, 0.5, 0.9], epsilon=0.1, episodes=100, seeds=50)
    >>> td.plot.sensitivity(result).get_ylabel()
    'Return per episode'
    """
    runs, x = _along(Runs.of(result, measure, episodes, steps), "x", x, "alpha")
    confidence = checked_confidence(confidence)
    axes = runs.axes
    values, order = _ordered(axes.pop(x))
    drawn, facets = lines.split(axes, runs.fixed, hue)
    panels = Panels(facets, ax)
    estimates = _estimates(runs, confidence).isel({x: order})
    joined = values.dtype.kind in "iuf" and len(values) > 1
    for panel, place in panels:
        for row, line in enumerate(drawn):
            mean, low, high = estimates.isel(place | line.place).to_numpy()
            look: dict[str, Any] = line.look | {"marker": "o", "ms": 3, "label": line.label}
            if joined:
                at = values.to_numpy()
                panel.plot(at, mean, lw=1.2, **look)
                panel.fill_between(at, low, high, **line.band_look)
            else:
                # Labels have no order to join them in, and bars in one place would hide each other.
                at = np.arange(len(values)) + 0.4 * ((row + 0.5) / len(drawn) - 0.5)
                look["linestyle"] = "none"
                panel.plot(at, mean, **look)
                panel.vlines(at, low, high, color=look["color"])
            lines.mark_lost(panel, at, mean, line, row)
        if joined:
            _scale_numbers(panel, values.to_numpy())
        else:
            labels.name_places(panel.xaxis, values)
            panel.set_xlim(-0.5, len(values) - 0.5)
    remarks = [*_period(runs), labels.sample(runs.seeds, f"{labels.percent(confidence)} CI")]
    lines.finish(panels, runs, remarks, labels.axis_name(x), [np.ravel(estimates[0])], ylim)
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
    runs, x = _along(Runs.of(result, measure, episodes, steps), "x", x, "alpha", [y or "epsilon"])
    runs, y = _along(runs, "y", y, "epsilon", [x])
    if x == y:
        raise ValueError(f"x and y must be different axes, not both {x!r}")
    sign, ranked = runs.sign(maximize), runs.can_rank([x, y])
    facets = runs.axes
    (columns, across), (rows, up) = _ordered(facets.pop(x)), _ordered(facets.pop(y))
    panels = Panels(facets, ax)
    means = _estimates(runs, 0.95)[0].isel({x: across, y: up}).transpose(..., y, x)
    norm = style.colour_scale(means.to_numpy())
    colours = colormaps["viridis" if sign > 0 else "viridis_r"].with_extremes(bad="0.85")
    remarks = [*_period(runs), labels.sample(runs.seeds)]
    for panel, place in panels:
        boxes = means.isel(place).to_numpy()
        image = panel.imshow(boxes, colours, norm, aspect="auto", origin="lower")
        labels.name_places(panel.xaxis, columns)
        labels.name_places(panel.yaxis, rows)
        if boxes.size <= _MAX_WRITTEN:
            _write_boxes(panel, boxes, colours(norm(np.ma.masked_invalid(boxes))))
        remarks.append(_outline_best(panel, sign * boxes) if ranked else "not ranked across γ")
    if not np.isfinite(means).all():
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
        candidates = (usual, *(axis for axis in runs.axes if axis != "algorithm"), "algorithm")
        free = [axis for axis in candidates if axis in runs.axes and axis not in taken]
        name = next(iter(free), usual)
    runs = runs.with_axes(name)
    return runs, axis_named(argument, name, runs.axes)


def _ordered(values: Labels) -> tuple[Labels, Places]:
    """Sort numbers and leave labels as they are. Give the order too."""
    order = values.argsort() if values.dtype.kind in "iuf" else np.arange(len(values))
    return values[order], order


def _estimates(runs: Runs, confidence: float) -> xr.DataArray:
    """Give the mean, the low end and the high end of each setting's interval."""
    parts = np.array(estimate(scores(runs).reshape(-1, runs.seeds), confidence, runs.kind.share))
    return xr.DataArray(parts[:3].reshape(3, *runs.curves.shape[:-2]), dims=("_part", *runs.axes))


def _scale_numbers(ax: Axes, values: Floats) -> None:
    """Space values such as 1, 2, 4, 8, 16 evenly, and keep ticks whole if they are."""
    if values.min() > 0 and values.max() > 5 * np.median(values) > 10 * values.min():
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")
    elif values.dtype.kind in "iu":
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))


def _write_boxes(ax: Axes, means: Floats, backgrounds: Floats) -> None:
    room = (0.75 * max(len(labels.number(mean)) for mean in means.flat), 1.4)
    for (row, column), mean in np.ndenumerate(means):
        look = {"ha": "center", "va": "center", "c": style.ink_on(backgrounds[row, column])}
        labels.FittedText(ax, column, row, labels.number(mean), room, **look)


def _outline_best(ax: Axes, means: Floats) -> str:
    """Outline the highest mean and any that tie with it. If all do, give a remark instead."""
    top = leaders(means.ravel()).reshape(means.shape)
    if top.all() and top.size > 1:
        return "all tie"
    for row, column in np.argwhere(top):
        corner = (column - 0.5, row - 0.5)
        ax.add_patch(Rectangle(corner, 1, 1, fill=False, ec="crimson", lw=1.5, clip_on=False))
    return ""
