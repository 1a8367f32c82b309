"""Learning curves."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .. import checks
from ..mdp.mdp import MDP
from ..statistics import bands
from ..statistics.interval import checked_confidence
from ..statistics.runs import Result, Runs
from . import labels, lines
from .panels import AxesLike, Panels
from .references import References

_MAX_POINTS = 1000  # More than a panel has pixels for.


def learning_curves(
    result: Result,
    env: MDP | None = None,
    *,
    measure: str | None = None,
    episodes: slice | None = None,
    steps: slice | None = None,
    hue: str | None = None,
    band: str | None = "confidence",
    confidence: float = 0.95,
    smooth: int | None = None,
    ylim: tuple[float, float] | None = None,
    ax: AxesLike | None = None,
) -> AxesLike:
    """Draw the mean curve of each setting.

    Args:
        result, measure, episodes, steps, confidence: As in `summarize`.
        env: The environment of the sweep, to draw exact returns as lines of reference.
        hue: The axis whose values share a panel; by default `algorithm`, or else the first.
        band: "confidence" for the interval of the mean, "spread" for the range that holds the
            middle `confidence` of the runs, or None.
        smooth: Average each run over blocks of this many episodes or steps, as `window` does.
            Blocks grow as needed to keep a curve to 1,000 points; the label gives their size.
        ylim: The range of a linear scale. By default everything is shown, on a logarithmic scale
            if a few values dwarf the rest.
        ax: Axes to draw on, one for each panel.

    >>> import fasttd as td
    >>> env = td.envs.cliff_walking()
    >>> result = td.sweep(env, algorithm=["q_learning", "sarsa"], alpha=0.5, epsilon=0.1,
    ...                   episodes=200, seeds=50)
    >>> td.plot.learning_curves(result, env, smooth=10).get_xlabel()
    'Episode (means of 10)'
    """
    runs = Runs.of(result, measure, episodes, steps)
    if runs.clock not in runs.data.coords:
        raise ValueError(f"{runs.measure} is not a curve: it has no episodes or steps")
    confidence = checked_confidence(confidence)
    spread = band is not None and checks.choice("band", band, ("confidence", "spread")) == "spread"
    width = _width(runs, smooth)
    drawn, facets = lines.split(runs.axes, runs.fixed, hue)
    references = None if env is None else References(env, runs)

    panels = Panels(facets, ax)
    values = []
    for panel, place in panels:
        here = runs.at(place)
        for row, line in enumerate(drawn):
            curve = bands.band(here.at(line.place), width, confidence, spread)
            _draw(panel, curve, line, row, with_band=band is not None)
            values.append(curve.mean)
        if references is not None:
            values.append(references.draw(panel, here))
        panel.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
        panel.margins(x=0.01)

    caption = labels.with_interval(runs.seeds, confidence)
    if band is None or spread:
        caption = labels.mean_of(runs.seeds)
    if spread and runs.seeds > 1:
        sample = "them" if runs.seeds <= bands.SPREAD_RUNS else f"the first {bands.SPREAD_RUNS:,}"
        caption += f" with the spread of the middle {labels.percent(confidence)} of {sample}"
    block = width * runs.window
    x = runs.clock.capitalize() + (f" (means of {block:,})" if block > 1 else "")
    lines.finish(panels, runs, caption, x, labels.measure_name(runs.measure), values, ylim)
    return panels.returned()


def _width(runs: Runs, smooth: int | None) -> int:
    """Give the number of windows in a point."""
    smooth = runs.window if smooth is None else checks.whole("smooth", smooth)
    if smooth % runs.window:
        raise ValueError(f"smooth must be a multiple of the window, {runs.window}, not {smooth}")
    length = len(runs.times)
    return min(length, max(smooth // runs.window, math.ceil(length / _MAX_POINTS)))


def _draw(ax: Axes, curve: bands.Band, line: lines.Line, row: int, with_band: bool) -> None:
    times, mean, low, high, complete = curve
    colour = line.look["color"]
    shown = complete & np.isfinite(mean)
    # A point with no neighbour would be a line of no length.
    alone = shown & ~np.append(shown[1:], False) & ~np.append(False, shown[:-1])
    markers = {"marker": "o", "markersize": 4, "markevery": alone} if alone.any() else {}
    ax.plot(times, np.where(shown, mean, np.nan), label=line.label, lw=1.3, **line.look | markers)
    if with_band:
        ax.fill_between(times, low, high, where=complete.tolist(), **line.band_look)
        if alone.any():
            ax.vlines(times[alone], low[alone], high[alone], color=colour, alpha=0.5)
    if not complete.all():
        # The runs that are left have the shorter episodes, so their mean is not to be trusted.
        partial = ~complete | np.append(~complete[1:], False)
        ax.plot(times, np.where(partial, mean, np.nan), color=colour, lw=1, linestyle=":")
        lines.note(ax, "without the runs that are in their last episode", lw=1, linestyle=":")
    sparse = np.flatnonzero(complete)[:: math.ceil(len(times) / 50)]
    first_lost = np.flatnonzero(complete & ~shown)[:1]
    places = np.union1d(sparse, first_lost)
    lines.mark_lost(ax, times[places], mean[places], line, row)
