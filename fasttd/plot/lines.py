"""What the pictures with a line for each value of one axis have in common."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from ..statistics.blocks import Floats
from ..statistics.origin import ENV
from ..statistics.runs import Labels, Runs, axis_named, labels_of
from . import labels, style
from .legend import add_legend, note
from .panels import Panels, check_count


class Line(NamedTuple):
    place: dict[str, Any]
    """Its position along the axis that it comes from, or the positions of its trials."""
    label: str
    look: dict[str, Any]
    band_look: dict[str, Any]


def split(
    runs: Runs, hue: str | None, x: str | None = None
) -> tuple[list[Line], dict[str, Labels]]:
    """Give a line for each value of `hue`, and the axes that are left for panels.

    `x` is a setting that the lines run along. Unless it is a column of trials, each trial has a
    line or a panel of its own.
    """
    columns = runs.columns
    along = columns.get(x or "", x)
    facets = {name: labels.along(runs.data, name) for name in runs.axes if name != along}
    choices = facets | {name: labels_of(runs.data, name) for name in columns if name != x}
    if hue is None:
        usual = [name for name in choices if name in facets or name == "algorithm"]
        hue = _usual_hue({name: len(choices[name]) for name in usual})
    if hue is None or hue in runs.fixed:
        colour = style.algorithm_look(runs.fixed.get("algorithm")).colour
        return [_line({}, "", {"color": colour}, 1)], facets
    values = choices[axis_named("hue", hue, choices)]
    axis = columns.get(hue, hue)
    places: list[Any]
    if axis == along:
        codes, values = values.factorize(use_na_sentinel=False)[0], values.unique()
        places = [np.flatnonzero(codes == code) for code in range(len(values))]
        named = hue, values
    else:
        places, named = list(range(len(values))), (axis, facets.pop(axis))
    check_count("lines", {named[0]: len(values)})
    # Matplotlib leaves out of a legend any label that starts with an underscore.
    names = [labels.setting({named[0]: value}) for value in named[1]]
    names = [f" {name}" if name.startswith("_") else name for name in names]
    parts = zip(places, names, style.line_styles(hue, values), strict=True)
    return [_line({axis: place}, name, look, len(values)) for place, name, look in parts], facets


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
    """Scale the panels to `ylim`, or else to suit the `values` drawn in each, and label them."""
    for ax in panels.axes:
        ax.grid(alpha=0.25)
        if ylim is not None:
            ax.set_ylim(ylim)
    y, suffixes = labels.literal(runs.kind.label), [""] * len(values)
    if ylim is None and panels.one_scale:
        y += style.scale_to(panels.axes, np.concatenate(values))
    elif ylim is None:
        suffixes = [style.scale_to([ax], own) for ax, own in zip(panels.axes, values, strict=True)]
    if len(set(suffixes)) == 1:
        y, suffixes = y + suffixes[0], []
    panels.label(runs.fixed, remarks, x, y)
    for ax, suffix in zip(panels.axes, suffixes, strict=False):
        ax.set_ylabel((ax.get_ylabel() + suffix).strip())
    add_legend(panels.axes, panels.own_figure)


def _line(place: dict[str, int], label: str, look: dict[str, Any], count: int) -> Line:
    band_look = {"color": look["color"], "alpha": min(0.2, 1.2 / count), "linewidth": 0}
    return Line(place, label, look, band_look)


def _usual_hue(sizes: Mapping[str, int]) -> str | None:
    """Prefer an axis with several values, and among those the algorithm. Problems get panels."""
    axes = [name for name in sizes if name != ENV]
    return min(axes, key=lambda name: (sizes[name] == 1, name != "algorithm"), default=None)
