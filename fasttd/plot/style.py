"""Colours and scales."""

import zlib
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps, rcParams
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import Normalize, SymLogNorm
from matplotlib.ticker import FuncFormatter, NullLocator, SymmetricalLogLocator

from ..statistics.blocks import Floats
from ..statistics.runs import Labels

# Tol's muted palette, which colour-blind readers can tell apart.
_OTHERS = ("#332288", "#88CCEE", "#882255", "#999933", "#44AA99", "#AA4499", "#DDCC77")
_DASHES = ("-", "--", "-.", (0, (6, 1, 1, 1, 1, 1)))
_ROOMY_LINES = 18  # Axes that are as tall as fewer lines of text get fewer ticks.
_DWARFS = 8  # Values this many times the usual size would flatten the rest on a linear scale.


class Look(NamedTuple):
    title: str
    colour: str


# An algorithm needs no entry here. These have the colours of Okabe and Ito, and then of Tol.
_LOOKS = {
    "q_learning": Look("Q-learning", "#D55E00"),
    "sarsa": Look("SARSA", "#0072B2"),
    "expected_sarsa": Look("Expected SARSA", "#009E73"),
    "double_q": Look("Double Q-learning", "#CC79A7"),
    "monte_carlo": Look("Monte Carlo", "#E69F00"),
    "td": Look("TD", "#56B4E9"),
    "maxmin_q": Look("Maxmin Q-learning", "#332288"),
    "q_sigma": Look("Q(σ)", "#999933"),
    "ucb_q": Look("UCB Q-learning", "#88CCEE"),
    "differential_q": Look("Differential Q-learning", "#882255"),
    "differential_sarsa": Look("Differential SARSA", "#44AA99"),
    "actor_critic": Look("Actor-critic", "#AA4499"),
    "tdc": Look("TDC", "#882255"),
    "emphatic_td": Look("Emphatic TD", "#999933"),
}


def algorithm_look(name: object) -> Look:
    """The colour depends on the name alone, so that it is the same in every picture."""
    text = str(name)
    return _LOOKS.get(text, Look(text, _OTHERS[zlib.crc32(text.encode()) % len(_OTHERS)]))


def line_styles(name: str, values: Labels) -> list[dict[str, Any]]:
    """Tell apart the lines for the `values` of an axis."""
    colours: list[Any]
    if name == "algorithm":
        colours = [algorithm_look(value).colour for value in values]
    elif values.dtype.kind in "iuf":
        distinct, ranks = np.unique(values, return_inverse=True)
        palest = 0.9 if len(distinct) > 2 else 0.65  # Yellow is hard to see on white.
        shades = np.linspace(0, palest, len(distinct))[ranks]
        colours = list(map(tuple, colormaps["viridis"](shades)))
    else:
        colours = [_OTHERS[code % len(_OTHERS)] for code in values.astype(str).factorize()[0]]
    # A colour that comes round again gets the next kind of dash.
    return [
        {"color": colour, "linestyle": _DASHES[colours[:place].count(colour) % len(_DASHES)]}
        for place, colour in enumerate(colours)
    ]


def ink_on(colour: Floats) -> str:
    """Give black or white, whichever shows on a background of `colour`."""
    return "black" if colour[:3] @ (0.299, 0.587, 0.114) > 0.5 else "white"


def _log_threshold(values: Floats) -> float | None:
    """If a few values dwarf the rest, give the size above which a scale should be logarithmic."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    if sizes.size < 3 or sizes.max() < _DWARFS * np.median(sizes):
        return None
    one_sided = np.nanmin(values) > 0 or np.nanmax(values) < 0
    least = sizes.min() if one_sided else np.quantile(sizes, 0.1)
    # Far smaller values are mostly rounding, unless the largest belongs to a curve that diverges.
    negligible = min(sizes.max() / 1e6, 1e-3)
    return float(10 ** np.floor(np.log10(max(least, negligible))))


def colour_scale(values: Floats) -> Normalize:
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
    threshold = _log_threshold(finite)
    if threshold is None:
        return Normalize(low, high) if low < high else Normalize(low - 1, high + 1)
    return SymLogNorm(threshold, 0.5, low, high)


def plain_log_ticks(axis: Axis, threshold: float, low: float, high: float) -> None:
    """Label a logarithmic scale with 10, 20, 50 and so on, or with fewer if it has many decades."""
    ends = np.sign([low, high]) * np.log10(np.maximum(np.abs([low, high]) / threshold, 1))
    lines = 72 * axis.axes.bbox.height / axis.axes.figure.dpi / rcParams["font.size"]
    decades = np.ptp(ends) * max(1, _ROOMY_LINES / lines)
    steps = (1, 2, 5) if decades <= 2.4 else (1, 3) if decades <= 3.6 else (1,)
    if len(steps) * np.ptp(ends) < 2:  # However small the panel, a scale needs two ticks.
        steps = (1, 3) if np.ptp(ends) > 1.1 else (1, 2, 5)
    locator = SymmetricalLogLocator(base=10, linthresh=threshold, subs=steps)
    if len(steps) == 1:
        locator.set_params(numticks=max(4, int(lines / 2)))
    axis.set_major_locator(locator)
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}".replace("-", "−")))
    axis.set_minor_locator(NullLocator())


def scale_to(axes: list[Axes], values: Floats) -> str:
    """Make y logarithmic if a few `values` dwarf the rest. Give the words to add to its label."""
    threshold = _log_threshold(values)
    if threshold is None:
        return ""
    finite = values[np.isfinite(values)]
    low, high = finite.min(), finite.max()
    for ax in axes:
        ax.set_yscale("symlog", linthresh=threshold, linscale=0.5)
        plain_log_ticks(ax.yaxis, threshold, low, high)
        # The wide band of a few runs may cross zero, and would then claim half of the picture.
        scale = ax.yaxis.get_transform()
        ends = scale.transform([low, high])
        ax.set_ylim(*scale.inverted().transform(ends + np.ptp(ends) * np.array([-0.06, 0.06])))
    return "\n(log scale)"
