"""Values and best actions over a plane, for states such as (position, velocity)."""

from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import Normalize
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import NDArray

from ..matching import spelled
from ..mdp.mdp import MDP
from ..statistics.blocks import Floats, Places
from . import labels
from .panels import vacate_bottom

_FEWEST_STATES = 20  # So few are easier to read one by one.
_MAX_CELLS_PER_STATE = 4
_MAX_BLOCKS = 4
_MAX_NAMED_ACTIONS = 8


class Plane(NamedTuple):
    """A state's first number runs across and its second up. The rest of it picks a block."""

    states: Places
    rows: Places
    columns: Places
    across: Floats
    """The number of each column, and NaN for the empty ones between blocks."""
    up: Floats
    blocks: dict[str, float]
    """The name of each, and its middle column."""


def plane_of(env: MDP) -> Plane | None:
    """Lay out the reachable states, if they are tuples that fill much of a lattice."""
    states = np.flatnonzero(env.reachable)
    parts = []
    for label in env.coords["state"][states].tolist():
        match spelled(label):
            case tuple((int() | float() as first, int() | float() as second, *rest)):
                parts.append((first, second, ", ".join(map(str, rest))))
            case _:
                return None
    if len(parts) < _FEWEST_STATES:
        return None
    table = pd.DataFrame(parts, columns=["first", "second", "rest"])
    up, rows = np.unique(table["second"], return_inverse=True)
    columns, blocks = np.empty(len(table), np.intp), {}
    across: list[float] = []
    for name, block in table.groupby("rest", sort=False):
        numbers, places = np.unique(block["first"], return_inverse=True)
        columns[block.index] = len(across) + places
        blocks[str(name)] = len(across) + (len(numbers) - 1) / 2
        across += [*numbers, np.nan]
    is_sparse = len(across) * len(up) > _MAX_CELLS_PER_STATE * len(states)
    if is_sparse or len(blocks) > _MAX_BLOCKS or min(table["first"].nunique(), len(up)) < 2:
        return None
    return Plane(states, rows, columns, np.array(across[:-1]), up, blocks)


def draw(ax: Axes, env: MDP, plane: Plane, values: Floats, best: NDArray[np.bool_] | None) -> None:
    """Draw the values on `ax`, and give up its lower half to the actions if there are any."""
    lowest = ax
    if best is not None and env.n_actions > 1:
        lowest = ax.figure.add_subplot(vacate_bottom(ax, 0.5))
        _draw_actions(lowest, env, plane, best)
    _draw_cells(ax, plane, values, "Value", cmap="cividis")
    ax.tick_params(labelbottom=lowest is ax)
    lowest.set_xlabel("State[0]")
    if len(plane.blocks) > 1:
        look: dict[str, Any] = {"ha": "center", "va": "bottom", "size": "x-small"}
        for name, middle in plane.blocks.items():
            ax.text(middle, 1.01, labels.literal(name), transform=ax.get_xaxis_transform(), **look)
        ax.set_title(ax.get_title(), size=labels.SMALL, pad=1.6 * labels.small_points())


def _draw_actions(ax: Axes, env: MDP, plane: Plane, best: NDArray[np.bool_]) -> None:
    """Each action has a colour. Where several tie, the cell is grey."""
    count = env.n_actions
    chosen = np.where(best.sum(axis=1) == 1, best.argmax(axis=1), -1)
    is_few = count <= _MAX_NAMED_ACTIONS
    colours = colormaps["viridis"].resampled(count).with_extremes(under="0.7")
    label = "Action" + "\n(grey: a tie)" * bool((chosen[plane.states] < 0).any())
    bar = _draw_cells(ax, plane, chosen, label, cmap=colours, norm=Normalize(-0.5, count - 0.5))
    names = pd.Index(env.coords["action"])
    labels.name_places(bar.yaxis, names.astype(str) if is_few else names)


def _draw_cells(ax: Axes, plane: Plane, figures: NDArray[Any], label: str, **look: Any) -> Axes:
    """Colour each state's cell by its figure, and give the axes of the colour bar."""
    cells = np.full((len(plane.up), len(plane.across)), np.nan)
    cells[plane.rows, plane.columns] = figures[plane.states]
    image = ax.imshow(cells, aspect="auto", origin="lower", interpolation="nearest", **look)
    ax.set_ylabel("State[1]")
    longest = max(len(labels.number(each)) for each in plane.across)
    _number_cells(
        ax.xaxis, plane.across, labels.letters_in(labels.inches_across(ax)) // (longest + 3)
    )
    _number_cells(ax.yaxis, plane.up, "auto")
    ax.tick_params(labelsize=labels.SMALL)
    bar = ax.figure.colorbar(image, ax=ax, label=label, pad=0.02, aspect=10).ax
    bar.tick_params(labelsize=labels.SMALL)
    return bar


def _number_cells(axis: Axis, numbers: Floats, room: int | Literal["auto"]) -> None:
    names = {place: labels.number(each) for place, each in enumerate(numbers) if np.isfinite(each)}
    axis.set_major_locator(MaxNLocator(room or 1, integer=True))
    axis.set_major_formatter(FuncFormatter(lambda place, _: names.get(int(place), "")))
