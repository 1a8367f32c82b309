"""A grid world's map, with each cell's value, its best actions and the greedy path."""

import textwrap
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.patheffects import withStroke
from numpy.typing import NDArray

from ..mdp.grid import Grid
from ..mdp.mdp import MDP
from ..mdp.path import GreedyPath, greedy_path
from ..statistics.blocks import Floats
from ..words import counted
from . import labels, style

# Cells narrower than this many points have no room for arrows, and for text.
_ARROW_POINTS, _TEXT_POINTS = 4, 8


def draw(
    ax: Axes, env: MDP, values: Floats, best: NDArray[np.bool_] | None, scale: Normalize
) -> None:
    grid = env.grid
    assert grid is not None
    rows, columns = grid.shape
    cell_points = 72 * min(ax.bbox.width / columns, ax.bbox.height / rows) / ax.figure.dpi
    colours = colormaps["cividis"].with_extremes(bad="0.92")
    image = ax.imshow(values.reshape(grid.shape), colours, scale, interpolation="nearest")
    walls = np.where(grid.letters == "#", 1.0, np.nan).reshape(grid.shape)
    ax.imshow(walls, "gray_r", vmin=0, vmax=1, interpolation="nearest")
    ax.set(xticks=[], yticks=[])
    backgrounds = image.to_rgba(np.ma.masked_invalid(values))
    if cell_points >= _TEXT_POINTS:
        _write_cells(ax, grid, values, backgrounds)
    if best is not None:
        if cell_points >= _ARROW_POINTS:
            _draw_arrows(ax, grid, best, backgrounds)
        _draw_path(ax, grid, greedy_path(env, best), np.clip(cell_points / 12, 1, 2))


def _write_cells(ax: Axes, grid: Grid, values: Floats, backgrounds: Floats) -> None:
    """Write each cell's value at its lower right, and any special letter at its upper left."""
    texts = [labels.number(value) for value in values]
    room = (0.68 * max(map(len, texts)), 3.6)
    for (row, column), value, text, letter, background in zip(
        grid.positions, values, texts, grid.letters.tolist(), backgrounds, strict=True
    ):
        # An outline in the cell's colour keeps text legible where the path runs under it.
        outline = [withStroke(linewidth=1.5, foreground=background)]
        look: dict[str, Any] = {"c": style.ink_on(background), "path_effects": outline, "zorder": 4}
        if not np.isnan(value):
            x, y = column + 0.47, row + 0.5
            labels.FittedText(ax, x, y, text, room, ha="right", va="bottom", **look)
        if letter in ".#":
            continue
        letter = labels.literal(letter)
        if np.isnan(value):
            labels.FittedText(ax, column, row, letter, (1.5, 1.5), ha="center", va="center", **look)
        else:
            labels.FittedText(ax, column - 0.45, row - 0.44, letter, (2.5, 2.5), va="top", **look)


def _draw_arrows(ax: Axes, grid: Grid, best: NDArray[np.bool_], backgrounds: Floats) -> None:
    states, actions = np.nonzero(best)
    row, column = grid.positions[states].T
    moves = np.array(grid.moves, float)[actions]
    down, right = (0.34 * moves / np.maximum(np.hypot(*moves.T), 1)[:, None]).T
    inks = [style.ink_on(colour) for colour in backgrounds[states]]
    in_cells = {"angles": "xy", "scale_units": "xy", "units": "xy", "scale": 1, "width": 0.04}
    ax.quiver(column, row, right, down, color=inks, headwidth=5, zorder=3, **in_cells)  # type: ignore[arg-type]


def _draw_path(ax: Axes, grid: Grid, path: GreedyPath, width: float) -> None:
    row, column = grid.positions[list(path.states)].T
    halo = [withStroke(linewidth=width + 1, foreground="white")]
    ax.plot(column, row, c="crimson", lw=width, path_effects=halo, gid="path")
    if not path.ends:
        ax.plot(column[-1], row[-1], "X", c="crimson", mec="white", ms=5 * width)
    steps = counted(len(path.actions), "step")
    ending = "ends" if path.ends else "loops"
    room = max(20, labels.letters_in(labels.inches_across(ax)))
    ax.set_xlabel(textwrap.fill(f"The greedy path {ending} after {steps}", room), size=labels.SMALL)
