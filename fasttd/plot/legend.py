"""One legend for all the panels. It goes below them, where it can cover nothing."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy

from . import labels
from .panels import vacate_bottom

NOTE = "note"  # The `gid` of an artist that explains a kind of mark, and draws no data.

_COLUMN_INCHES = 3.2  # A legend no wider than this survives a resize to a paper's column.
_FEW_ROWS = 3
_HANDLE_LETTERS = 6  # An entry's sample of line, with the gaps around it.
_LOOK: dict[str, Any] = {
    "fontsize": labels.SMALL,
    "frameon": False,
    "borderpad": 0,
    "columnspacing": 1,
    "handlelength": 1.6,
    "handletextpad": 0.5,
    "labelspacing": 0.25,
}


def note(ax: Axes, label: str, **look: Any) -> None:
    """Explain a kind of mark in the legend."""
    ax.plot([], [], color="0.3", label=label, gid=NOTE, **look)


def add_legend(axes: list[Axes], own_figure: bool) -> None:
    entries = {
        str(artist.get_label()).strip(): artist
        for ax in axes
        for artist in ax.get_legend_handles_labels()[0]
    }
    figure = axes[0].get_figure(root=True)
    if not entries or figure is None:
        return
    # Lines of data come first, whichever panel met a note first.
    texts = sorted(entries, key=lambda text: entries[text].get_gid() == NOTE)
    handles = [entries[text] for text in texts]
    if own_figure:
        columns = _columns(texts, figure.get_figwidth())
        figure.legend(handles, texts, loc="outside lower center", ncols=columns, **_LOOK)
        extra_rows = max(0, math.ceil(len(texts) / columns) - _FEW_ROWS)
        figure.set_figheight(figure.get_figheight() + _inches_of(extra_rows))
    else:
        _below_users_axes(figure, axes, handles, texts)


def _below_users_axes(figure: Figure, axes: list[Axes], handles: Any, texts: list[str]) -> None:
    ax = min(axes, key=lambda each: each.bbox.y0)
    columns = _columns(texts, 1.25 * labels.inches_across(ax))  # It may run under the y labels.
    if figure.get_layout_engine() is None and ax.get_legend() is None:
        # No layout will make room, so take it from the axes, as a colour bar does.
        needed = _inches_of(math.ceil(len(texts) / columns) + 0.5) * figure.dpi
        for panel in [each for each in axes if each.bbox.y0 == ax.bbox.y0]:
            vacate_bottom(panel, min(needed / panel.bbox.height, 0.5))
    under_label = ax.bbox.y0 - ax.xaxis.get_tightbbox().y0  # type: ignore[union-attr]
    anchor = offset_copy(ax.transAxes, figure, y=-under_label / figure.dpi)
    # A legend that is wider than the axes runs left, into the margin of the y labels.
    crowded = _letters(texts, columns) > labels.letters_in(labels.inches_across(ax))
    x, loc = (1, "upper right") if crowded else (0.5, "upper center")
    place: dict[str, Any] = {"loc": loc, "bbox_to_anchor": (x, 0), "bbox_transform": anchor}
    ax.legend(handles, texts, ncols=columns, borderaxespad=0.3, **place, **_LOOK)


def _columns(texts: list[str], inches: float) -> int:
    """Give the columns that fit a paper's column in a few rows or, failing that, fit `inches`."""
    for width in (min(inches, _COLUMN_INCHES), inches):
        counts = range(1, len(texts) + 1)
        columns = max(n for n in counts if n == 1 or _letters(texts, n) <= labels.letters_in(width))
        rows = math.ceil(len(texts) / columns)
        if rows <= _FEW_ROWS:
            break
    return math.ceil(len(texts) / rows)


def _letters(texts: list[str], columns: int) -> int:
    """Estimate the width of a legend."""
    lengths = np.array_split([len(text) for text in texts], columns)
    return sum(int(column.max()) + _HANDLE_LETTERS for column in lengths) - 2


def _inches_of(rows: float) -> float:
    return rows * 1.4 * labels.small_points() / 72
