"""A grid world with its values and its policy."""

from functools import partial

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, Normalize
from matplotlib.image import AxesImage
from matplotlib.patheffects import withStroke

from ..mdp.grid import Grid
from ..mdp.mdp import MDP
from ..mdp.path import GreedyPath, greedy_path
from ..statistics.blocks import read
from ..statistics.runs import Floats, Result, as_dataset, fixed_settings
from . import labels, style
from .panels import AxesLike, Panels
from .references import check_environment

_TIE = 1e-9


def policy(result: Result, env: MDP, *, ax: AxesLike | None = None) -> AxesLike:
    """Draw a grid world with each cell's value, its best actions, and the greedy path.

    `result` is an exact solution, or a sweep that recorded `q`. Of several seeds the first is
    drawn; choose another with `.sel(seed=...)`. Cells where no episode acts are left blank.

    >>> import fasttd as td
    >>> env = td.envs.cliff_walking()
    >>> td.plot.policy(td.solve(env), env).get_xlabel()
    'The greedy path ends after 13 steps'
    """
    data = as_dataset(result)
    values, preferences = _tables(data, env)
    if env.grid is None:
        raise ValueError(f"env, {env!r}, is not a grid world")
    facets = {str(dim): pd.Index(values[dim].to_numpy()) for dim in values.dims[:-1]}
    rows, columns = env.grid.shape
    cell = min(0.7, 9 / columns, 7 / rows)
    size = (max(columns * cell, 3) + 1, rows * cell + 1.4)
    panels = Panels(facets, ax, size, maps=True)

    shown = np.where(env.reachable, read(values.variable), np.nan)
    norm = style.colour_scale(shown)
    colours = colormaps["cividis"].with_extremes(bad="0.92")
    captions = []
    for panel, place in panels:
        here = shown[tuple(place.values())]
        image = _draw_cells(panel, env.grid, here, colours, norm)
        caption = ""
        if np.isnan(here[env.reachable]).any():
            caption = "The run diverged or is unfinished"
        elif preferences is not None:
            table = read(preferences.isel(place).variable)
            _draw_arrows(panel, env, table, image.to_rgba(here))
            caption = _draw_path(panel, env.grid, greedy_path(env, table))
        captions.append(caption)
    panels.colour_bar(image, "Value")
    kind = "Exact values" if "start_value" in data else ""
    panels.label(fixed_settings(values.to_dataset(name="v")), kind)
    for panel, caption in zip(panels.axes, captions, strict=True):
        panel.set_xlabel(caption, size=9)
    return panels.returned()


def _tables(data: xr.Dataset, env: MDP) -> tuple[xr.DataArray, xr.DataArray | None]:
    """Give the values of states, and numbers that are highest at the actions to draw."""
    check_environment(env, data)
    if "seed" in data.dims:
        data = data.isel(seed=0)
    if "q" not in data and "v" not in data:
        raise ValueError("the result holds no values; record 'q' in the sweep")
    for dim, size in zip(("state", "action"), env.legal.shape, strict=True):
        if (dim == "state" or "q" in data) and not data.get_index(dim).equals(
            pd.Index(env.coords[dim])
        ):
            raise ValueError(f"the result must hold all {size} of env's {dim}s, in order")
    data = data.transpose(..., "state", "action", missing_dims="ignore")
    values = data["v"] if "v" in data else data["q"].max("action")
    for flag, sound in {"diverged": False, "finished": True}.items():
        if flag in data:
            values = values.where(data[flag] == sound)
    # Without discounting, an action that never ends can tie with the best; `policy` avoids it.
    return values, data["policy"] if "policy" in data.data_vars else data.get("q")


def _cell_points(ax: Axes, grid: Grid) -> float:
    rows, columns = grid.shape
    return 72 * min(ax.bbox.width / columns, ax.bbox.height / rows) / ax.figure.dpi


def _draw_cells(
    ax: Axes, grid: Grid, values: Floats, colours: Colormap, norm: Normalize
) -> AxesImage:
    points = _cell_points(ax, grid)
    image = ax.imshow(values.reshape(grid.shape), colours, norm, interpolation="nearest")
    walls = np.where(grid.letters == "#", 1.0, np.nan).reshape(grid.shape)
    ax.imshow(walls, "gray_r", vmin=0, vmax=1, interpolation="nearest")
    ax.set(xticks=[], yticks=[])
    if points < 8:
        return image
    backgrounds = image.to_rgba(np.ma.masked_invalid(values))
    for state, (row, column) in enumerate(grid.positions):
        value, letter, background = values[state], str(grid.letters[state]), backgrounds[state]
        # An outline in the cell's colour keeps text legible where the path runs under it.
        outline = [withStroke(linewidth=2.5, foreground=background)]
        write = partial(ax.text, c=style.ink_on(background), path_effects=outline, zorder=4)
        if letter not in ".#" and np.isnan(value):
            write(column, row, letter, ha="center", va="center", size=min(points / 2.5, 12))
        elif letter not in ".#":
            write(column - 0.45, row - 0.44, letter, va="top", size=min(points / 3, 9))
        if points > 20 and not np.isnan(value):
            text, size = labels.number(value), min(points / 4.5, 8)
            write(column + 0.47, row + 0.48, text, ha="right", va="bottom", size=size)
    return image


def _draw_arrows(ax: Axes, env: MDP, table: Floats, backgrounds: Floats) -> None:
    """Draw an arrow for every best action, while cells are large enough to show one."""
    assert env.grid is not None
    if _cell_points(ax, env.grid) < 4:
        return
    table = np.where(env.legal, table, -np.inf)
    best = np.isclose(table, table.max(axis=1, keepdims=True), rtol=_TIE, atol=0)
    states, actions = np.nonzero(best & env.legal & env.reachable[:, None])
    row, column = env.grid.positions[states].T
    moves = np.array(env.grid.moves, float)[actions]
    down, right = (0.32 * moves / np.maximum(np.hypot(*moves.T), 1)[:, None]).T
    inks = [style.ink_on(colour) for colour in backgrounds[states]]
    in_cells = {"angles": "xy", "scale_units": "xy", "units": "xy", "scale": 1, "width": 0.03}
    ax.quiver(column, row, right, down, color=inks, headwidth=5, zorder=3, **in_cells)  # type: ignore[arg-type]


def _draw_path(ax: Axes, grid: Grid, path: GreedyPath) -> str:
    row, column = grid.positions[list(path.states)].T
    width = min(3, max(1, _cell_points(ax, grid) / 8))
    halo = [withStroke(linewidth=width + 1.5, foreground="white")]
    ax.plot(column, row, c="crimson", lw=width, path_effects=halo, gid="path")
    if not path.ends:
        ax.plot(column[-1], row[-1], "X", c="crimson", mec="white", ms=4 * width)
    steps = f"{len(path.actions):,} step{'s' * (len(path.actions) != 1)}"
    return f"The greedy path {'ends' if path.ends else 'loops'} after {steps}"
