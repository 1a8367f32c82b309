"""Learning curves."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .. import checks
from ..statistics import bands
from ..statistics.interval import checked_confidence
from ..statistics.origin import Environments
from ..statistics.runs import Result, Runs
from . import fixed_points, labels, lines
from .panels import AxesLike, Panels
from .references import References

_MAX_POINTS = 1000  # More than a panel has pixels for.
_MAX_MARKS = 30


def learning_curves(
    result: Result,
    env: Environments | None = None,
    *,
    measure: str | None = None,
    episodes: slice | None = None,
    steps: slice | None = None,
    hue: str | None = None,
    band: str | None = "confidence",
    confidence: float = 0.95,
    pool: str | None = None,
    smooth: int | None = None,
    fixed_point: fixed_points.Given | None = None,
    ylim: tuple[float, float] | None = None,
    ax: AxesLike | None = None,
) -> AxesLike:
    """Draw the mean curve of each setting.

    With a budget of steps, a point of `returns` is the reward that all runs earn in its steps,
    over the episodes that they end in them, and likewise for `lengths`.

    Args:
        result, measure, episodes, steps, confidence, pool: As in `summarize`.
        env: What the sweep was given as its environment, to draw exact lines of reference.
        hue: The axis, or column of trials, whose values share a panel; by default `algorithm`, or
            else the first axis other than `env`.
        band: "confidence" for the interval of the mean, "spread" for the range that holds the
            middle `confidence` of the runs, or None.
        smooth: Average each run over this many episodes or steps for each point, as `window`
            does. Points grow as needed to keep a curve to 1,000; the label gives their size.
        fixed_point: A result of `fixed_point`, to draw its error as a line. If the features, λ or
            another setting that moves it is swept, a dict with one for each of its values.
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
    runs = Runs.of(result, measure, episodes, steps, pool)
    if runs.clock not in runs.data.coords:
        raise ValueError(f"{runs.measure} is not a curve: it has no episodes or steps")
    confidence = checked_confidence(confidence)
    spread = band is not None and checks.choice("band", band, ("confidence", "spread")) == "spread"
    width = _width(runs, smooth)
    drawn, facets = lines.split(runs, hue)
    references = None if env is None else References(env, runs, drawn[0].place)
    floors = None if fixed_point is None else fixed_points.FixedPoints(fixed_point, runs)

    panels = Panels(facets, ax)
    heights = []
    for panel, place in panels:
        here, values, curves = runs.at(place), [np.empty(0)], []
        for row, line in enumerate(drawn):
            if not (setting := here.at(line.place)).were_run():
                continue
            curves.append((setting, line.look["color"]))
            curve = bands.band(setting, width, confidence, spread)
            _draw(panel, curve, line, row, with_band=band is not None)
            values += [curve.mean, curve.low, curve.high] if spread else [curve.mean]
        if references is not None:
            values.append(references.draw(panel, here))
        if floors is not None:
            values.append(floors.draw(panel, curves))
        heights.append(np.concatenate(values))
        panel.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 2.5, 5, 10]))
        panel.margins(x=0.01)
        if runs.counts_episodes:  # Its first point may lie well into the range.
            panel.set_xlim(runs.span[0] - 1, runs.span[1])

    remark = _band_name(runs, band, confidence)
    lines.finish(panels, runs, [remark], _clock_name(runs, width), heights, ylim)
    return panels.returned()


def _band_name(runs: Runs, band: str | None, confidence: float) -> str:
    if band == "spread":
        among = f" of {bands.SPREAD_RUNS:,}" if runs.units > bands.SPREAD_RUNS else ""
        return labels.sample(runs, f"middle {labels.percent(confidence)}{among}")
    return labels.sample(runs, f"{labels.percent(confidence)} CI" if band else "")


def _clock_name(runs: Runs, width: int) -> str:
    """Label the x axis with what one point of `width` windows is."""
    name = runs.clock.capitalize()
    if runs.counts_episodes:  # Its points stretch to hold whole episodes.
        return name
    if runs.kind.snapshot and width > 1:
        return f"{name} ({width:,} snapshots averaged)"
    if runs.kind.snapshot:
        return f"{name} (a snapshot every {runs.window:,})" if runs.window > 1 else name
    return f"{name} (means of {width * runs.window:,})" if width * runs.window > 1 else name


def _width(runs: Runs, smooth: int | None) -> int:
    """Give the number of windows in a point."""
    smooth = runs.window if smooth is None else checks.whole("smooth", smooth)
    if smooth % runs.window:
        raise ValueError(f"smooth must be a multiple of the window, {runs.window}, not {smooth}")
    length = len(runs.times)
    return min(length, max(smooth // runs.window, math.ceil(length / _MAX_POINTS)))


def _draw(ax: Axes, curve: bands.Band, line: lines.Line, row: int, with_band: bool) -> None:
    times, mean, low, high = curve
    shown = np.isfinite(mean)
    # A point with no neighbour would be a line of no length.
    alone = shown & ~np.append(shown[1:], False) & ~np.append(False, shown[:-1])
    markers = {"marker": "o", "markersize": 4, "markevery": alone} if alone.any() else {}
    ax.plot(times, np.where(shown, mean, np.nan), label=line.label, lw=1.2, **line.look | markers)
    if with_band:
        ax.fill_between(times, low, high, **line.band_look)
        if alone.any():
            ax.vlines(times[alone], low[alone], high[alone], color=line.look["color"], alpha=0.5)
    # Marks at every point would run together, so only some get one, the first among them.
    sparse = np.arange(0, len(times), math.ceil(len(times) / _MAX_MARKS))
    places = np.union1d(sparse, np.flatnonzero(~shown)[:1])
    lines.mark_lost(ax, times[places], mean[places], line, row)
