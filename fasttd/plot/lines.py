"""What the pictures with a line for each value of one axis have in common."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from ..statistics.blocks import Floats
from ..statistics.runs import Labels, Runs, axis_named
from . import labels, style
from .legend import add_legend, note
from .panels import Panels, check_count


class Line(NamedTuple):
    place: dict[str, int]
    label: str
    look: dict[str, Any]
    band_look: dict[str, Any]


def split(
    axes: Mapping[str, Labels], fixed: Mapping[str, Any], hue: str | None
) -> tuple[list[Line], dict[str, Labels]]:
    """Give a line for each value of `hue`, and the axes that are left for panels."""
    facets = dict(axes)
    sizes = {name: len(values) for name, values in axes.items()}
    hue = _usual_hue(sizes) if hue is None else hue
    if hue is None or hue in fixed:
        colour = style.algorithm_colour(fixed.get("algorithm"))
        return [_line({}, "", {"color": colour}, 1)], facets
    values = facets.pop(axis_named("hue", hue, axes))
    check_count("lines", {hue: len(values)})
    # Matplotlib leaves out of a legend any label that starts with an underscore.
    names = [labels.setting({hue: value}) for value in values]
    names = [f" {name}" if name.startswith("_") else name for name in names]
    looks = style.line_styles(hue, values)
    return [_line({hue: i}, names[i], looks[i], len(values)) for i in range(len(values))], facets


def check_size(sizes: Mapping[str, int]) -> None:
    """Refuse axes that would make too many lines or panels, before there is a result to draw."""
    hue = _usual_hue(sizes)
    check_count("lines", {name: size for name, size in sizes.items() if name == hue})
    check_count("panels", {name: size for name, size in sizes.items() if name != hue})


def mark_lost(ax: Axes, x: Any, mean: Floats, line: Line, row: int) -> None:
    """Mark, along the edge of the panel, the places where a line has no finite mean."""
    kinds = {
        "a run gave no value": (np.isnan(mean), "x", 0),
        "infinite in some run": (np.isinf(mean), "^", 1),
    }
    for label, (lost, marker, edge) in kinds.items():
        if lost.any():
            # Each line has a row of marks of its own, so that they do not hide each other.
            height = np.full(lost.sum(), abs(edge - 0.03 * (1 + row % 8)))
            look: dict[str, Any] = {"marker": marker, "markersize": 4, "linestyle": "none"}
            on_edge: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "clip_on": False}
            ax.plot(x[lost], height, color=line.look["color"], **on_edge, **look)
            note(ax, label, **look)


def finish(
    panels: Panels,
    runs: Runs,
    remarks: list[str],
    x: str,
    values: list[Floats],
    ylim: tuple[float, float] | None,
) -> None:
    """Scale the panels to `ylim`, or else to suit the `values` drawn, and label them."""
    for ax in panels.axes:
        ax.grid(alpha=0.25)
        if ylim is not None:
            ax.set_ylim(ylim)
    y = labels.literal(runs.kind.label)
    if ylim is None:
        y += style.scale_to(panels.axes, np.concatenate(values))
    panels.label(runs.fixed, remarks, x, y)
    add_legend(panels.axes, panels.own_figure)


def _line(place: dict[str, int], label: str, look: dict[str, Any], count: int) -> Line:
    band_look = {"color": look["color"], "alpha": min(0.2, 1.2 / count), "linewidth": 0}
    return Line(place, label, look, band_look)


def _usual_hue(sizes: Mapping[str, int]) -> str | None:
    """Prefer an axis with several values, and among those the algorithm."""
    return min(sizes, key=lambda name: (sizes[name] == 1, name != "algorithm"), default=None)
