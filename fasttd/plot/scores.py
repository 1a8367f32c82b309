"""The score of each setting, against one axis or two."""

import math
import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from ..statistics.interval import checked_confidence, estimate
from ..statistics.runs import Floats, Result, Runs, axis_named
from ..statistics.selection import winner
from . import labels, lines, style
from .panels import AxesLike, Panels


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
    'Return, episodes 1 to 100'
    """
    runs, x = _along(Runs.of(result, measure, episodes, steps), "x", x, "alpha")
    confidence = checked_confidence(confidence)
    axes = runs.axes
    values, order = _ordered(axes.pop(x))
    drawn, facets = lines.split(axes, runs.fixed, hue)
    panels = Panels(facets, ax)
    scores = _estimates(runs, confidence).isel({x: order})
    joined = values.dtype.kind in "iuf" and len(values) > 1
    for panel, place in panels:
        for row, line in enumerate(drawn):
            mean, low, high = scores.isel(place | line.place).to_numpy()
            look: dict[str, Any] = line.look | {
                "marker": "o",
                "markersize": 3.5,
                "label": line.label,
            }
            if joined:
                at = values.to_numpy()
                panel.plot(at, mean, lw=1.3, **look)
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
            _name_places(panel.xaxis, values)
            panel.set_xlim(-0.5, len(values) - 0.5)
    caption = labels.with_interval(runs.seeds, confidence)
    means = [scores[0].to_numpy().ravel()]
    lines.finish(panels, runs, caption, labels.axis_name(x), labels.score_name(runs), means, ylim)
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
    """Colour each cell of `x` by `y` (by default `alpha` by `epsilon`) with its mean score.

    Brighter is better, and the best cell of each panel is outlined. The other arguments are
    those of `best`.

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
    sign = 1 if runs.higher_is_better(maximize) else -1
    facets = runs.axes
    (columns, across), (rows, up) = _ordered(facets.pop(x)), _ordered(facets.pop(y))
    size = (min(4.5 + 0.3 * len(columns), 9), min(3.6 + 0.15 * len(rows), 6))
    panels = Panels(facets, ax, size)
    means = _estimates(runs, 0.95)[0].isel({x: across, y: up}).transpose(..., y, x)
    norm = style.colour_scale(means.to_numpy())
    colours = colormaps["viridis" if sign > 0 else "viridis_r"].with_extremes(bad="0.85")
    for panel, place in panels:
        cells = means.isel(place).to_numpy()
        image = panel.imshow(cells, colours, norm, aspect="auto", origin="lower")
        _name_places(panel.xaxis, columns)
        _name_places(panel.yaxis, rows)
        _write_cells(panel, cells, colours(norm(np.ma.masked_invalid(cells))))
        best, found = winner(sign * cells.ravel())
        if found:
            row, column = divmod(int(best), len(columns))
            corner = (column - 0.5, row - 0.5)
            panel.add_patch(Rectangle(corner, 1, 1, fill=False, ec="crimson", lw=2, clip_on=False))
    panels.colour_bar(image, labels.score_name(runs))
    caption = f"{labels.mean_of(runs.seeds)}; the best is outlined"
    if not np.isfinite(means).all():
        caption += "; grey has no finite mean"
    panels.label(runs.fixed, caption, labels.axis_name(x), labels.axis_name(y))
    return panels.returned()


def _along(
    runs: Runs, argument: str, name: str | None, usual: str, taken: Iterable[str] = ()
) -> tuple[Runs, str]:
    """Choose an axis to plot along."""
    if name is None:
        candidates = (usual, *(axis for axis in runs.axes if axis != "algorithm"), "algorithm")
        free = [axis for axis in candidates if axis in runs.axes and axis not in taken]
        name = next(iter(free), usual)
    runs = runs.with_axes(name)
    return runs, axis_named(argument, name, runs.axes)


def _ordered(values: "pd.Index[Any]") -> tuple["pd.Index[Any]", NDArray[np.intp]]:
    """Sort numbers and leave labels as they are. Give the order too."""
    order = values.argsort() if values.dtype.kind in "iuf" else np.arange(len(values))
    return values[order], order


def _estimates(runs: Runs, confidence: float) -> xr.DataArray:
    """Give the mean, the low end and the high end of each setting's interval."""
    scores = runs.scores()
    parts = np.array(estimate(scores.reshape(-1, runs.seeds), confidence)[:3])
    return xr.DataArray(parts.reshape(3, *scores.shape[:-1]), dims=("_part", *runs.axes))


def _scale_numbers(ax: Axes, values: Floats) -> None:
    """Space a grid such as 1, 2, 4, 8, 16 evenly."""
    if values.min() > 0 and values.max() > 5 * np.median(values) > 10 * values.min():
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")
    elif values.dtype.kind in "iu":
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))


def _name_places(axis: Axis, values: "pd.Index[Any]") -> None:
    """Label places 0, 1, ... with as many of `values` as there is room for."""
    places = range(0, len(values), math.ceil(len(values) / 20))
    names = [labels.value_name(str(values.name), values[place]) for place in places]
    room = int(11 * axis.axes.bbox.width / axis.figure.dpi / len(names)) - 1  # In letters.
    if axis is axis.axes.xaxis and max(map(len, names)) > room:
        if room >= 12:
            names = [textwrap.fill(name, room, break_long_words=False) for name in names]
        else:
            axis.set_tick_params(labelrotation=90)
    axis.set_ticks(places, names, size=9)


def _write_cells(ax: Axes, cells: Floats, colours: Floats) -> None:
    """Write each cell's number in it, if there is room."""
    width, height = np.divide(ax.bbox.size, cells.shape[::-1]) / ax.figure.dpi
    if width < 0.36 or height < 0.15:
        return
    for (row, column), value in np.ndenumerate(cells):
        colour = style.ink_on(colours[row, column])
        ax.text(column, row, labels.number(value), ha="center", va="center", size=7.5, c=colour)
