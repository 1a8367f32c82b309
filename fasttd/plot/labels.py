"""The words on a picture."""

import textwrap
from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ..plan.settings import SETTINGS
from ..statistics.origin import CLOCKS, ENV
from ..statistics.runs import Labels, Result, Runs, columns_along, labels_of
from .style import algorithm_look

SMALL = "small"  # Sizes are relative, so that a style's `font.size` scales them all.
_LETTER_WIDTH = 0.54  # Of an average letter, as a share of the font's size.
_LEGIBLE_POINTS = 4.5
_MAX_NAMED_TICKS = 12


class FittedText(Text):
    """Text that fits a unit square of the axes, however the figure is resized before it is drawn.

    `room` is the square's width and height in multiples of the font's size. Text that would be
    too small to read is left out.
    """

    def __init__(
        self, ax: Axes, x: float, y: float, text: str, room: tuple[float, float], **look: Any
    ) -> None:
        super().__init__(x, y, text, in_layout=False, **look)
        self._room = room
        ax.add_artist(self)

    def draw(self, renderer: Any) -> None:
        corner, opposite = self.get_transform().transform([(0, 0), (1, 1)])
        fitting = min(abs(opposite - corner) / self._room) / renderer.points_to_pixels(1)
        self.set_fontsize(min(fitting, small_points()))
        if fitting >= _LEGIBLE_POINTS:
            super().draw(renderer)


def small_points() -> float:
    return FontProperties(size=SMALL).get_size_in_points()


def letters_in(inches: float) -> int:
    """Estimate how many small letters fit in a width."""
    return int(72 * inches / (_LETTER_WIDTH * small_points()))


def inches_across(ax: Axes) -> float:
    return ax.bbox.width / ax.figure.dpi


def literal(text: object) -> str:
    """Keep Matplotlib from reading a user's dollar signs as mathematics."""
    return str(text).replace("$", r"\$")


def axis_name(name: str) -> str:
    return SETTINGS[name].symbol if name in SETTINGS else literal(name)


def along(data: Result, dim: str) -> Labels:
    """Give the labels of an axis. That of a trial is a dict of the columns that set it apart."""
    columns = [
        name for name in columns_along(data, [dim]) if labels_of(data, name).nunique(False) > 1
    ]
    if not columns:
        return labels_of(data, dim)
    trials = pd.DataFrame({name: labels_of(data, name) for name in columns})
    short = trials.map(lambda value: float(f"{value:.3g}") if isinstance(value, float) else value)
    rows = (short if short.nunique().equals(trials.nunique()) else trials).to_dict("records")
    given = [{name: value for name, value in row.items() if not pd.isna(value)} for row in rows]
    return pd.Index(given, name=dim)


def value_name(name: str, value: object) -> str:
    if isinstance(value, dict):
        return setting(value)
    if name == "algorithm":
        return literal(algorithm_look(value).title)
    return f"{value:g}" if isinstance(value, float) else literal(value)


def setting(values: Mapping[str, object]) -> str:
    """Describe settings as in "SARSA, α = 0.5"."""

    def described(name: str, value: object) -> str:
        text = value_name(name, value)
        if (
            name == "algorithm"
            or isinstance(value, dict)
            or (name == ENV and isinstance(value, str))
        ):
            return text
        return f"{name} {value:,}" if name in CLOCKS else f"{axis_name(name)} = {text}"

    return ", ".join(described(name, value) for name, value in values.items())


def number(value: float) -> str:
    """Give about three digits, without an exponent where that is as short."""
    text = f"{value:.0f}" if 100 <= abs(value) < 1e5 else f"{value:.3g}"
    return text.replace("-", "−").replace("inf", "∞").replace("nan", "×")


def sample(runs: Runs, band: str = "") -> str:
    """Describe the runs behind a mean, as in "100 runs, 95% CI"."""
    text = "one run" if runs.seeds == 1 else f"{runs.seeds:,} runs"
    if runs.pool is not None:
        units = "environments" if runs.pool == ENV else f"values of {axis_name(runs.pool)}"
        text = f"{runs.units:,} {units}" + (f" × {text}" if runs.seeds > 1 else "")
    return f"{text}, {band}" if band and runs.units > 1 else text


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def name_places(axis: Axis, values: Labels) -> None:
    """Label places 0, 1, ... of `axis` with as many of `values` as there is room for."""
    numeric = values.dtype.kind in "iuf"
    room = letters_in(inches_across(axis.axes)) // min(len(values), _MAX_NAMED_TICKS) - 1
    crowded = axis is axis.axes.xaxis and not numeric

    def name(place: float, _: object = None) -> str:
        text = value_name(str(values.name), values[int(place)]) if 0 <= place < len(values) else ""
        return textwrap.fill(text, max(room, 12), break_long_words=False) if not numeric else text

    if numeric or len(values) > _MAX_NAMED_TICKS:  # A reader can tell what lies between these.
        axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    else:
        axis.set_ticks(range(len(values)))
    axis.set_major_formatter(FuncFormatter(name))
    if not numeric:
        axis.set_tick_params(labelsize=SMALL)
    shown = map(name, range(min(len(values), _MAX_NAMED_TICKS)))
    if crowded and max(len(line) for text in shown for line in text.split("\n")) > room:
        axis.set_tick_params(labelrotation=90)
