"""Values and best actions against the state, for a problem that has no map."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from ..mdp.mdp import MDP
from ..statistics.blocks import Floats
from ..statistics.runs import Labels
from . import labels, style
from .panels import vacate_bottom

_MAX_VECTOR_MARKS = 5000  # More would make a PDF slow to open, so they are drawn as an image.
_FEW_STATES = 30


def draw(ax: Axes, env: MDP, values: Floats, best: NDArray[np.bool_] | None) -> None:
    """Draw the values on `ax`, and give up its lower part to the actions if there are any."""
    states = pd.Index(env.coords["state"][env.reachable])
    look: dict[str, Any] = {
        "linestyle": "none",
        "marker": "o",
        "markersize": np.clip(30 / np.sqrt(len(states)), 1, 5),
        "markeredgewidth": 0,
        "rasterized": len(states) > _MAX_VECTOR_MARKS,
    }
    across = _places(ax.xaxis, states)
    ax.plot(across, values[env.reachable], gid="values", **look)
    ax.set_ylabel("Value")
    ax.grid(alpha=0.25)
    lowest = ax
    if best is not None and env.n_actions > 1:
        ax.tick_params(labelbottom=False)
        lowest = ax.figure.add_subplot(vacate_bottom(ax, 0.4), sharex=ax)
        _places(lowest.xaxis, states)
        up = _places(lowest.yaxis, pd.Index(env.coords["action"]))
        state, action = np.nonzero(best[env.reachable])
        lowest.plot(across[state], up[action], color="crimson", gid="actions", **look)
        lowest.set_ylabel("Action")
        lowest.grid(alpha=0.25)
    lowest.set_xlabel("State")


def draw_times(ax: Axes, env: MDP, values: Floats, times: Labels) -> None:
    """Draw a line through the values at each time."""
    across = _places(ax.xaxis, pd.Index(env.coords["state"][env.reachable]))
    order = across.argsort()
    marks: dict[str, Any] = {"marker": "o", "markersize": 3} if len(across) <= _FEW_STATES else {}
    for time, row, look in zip(times, values, style.line_styles("time", times), strict=True):
        label = f"{times.name} {time:,}"
        ax.plot(across[order], row[env.reachable][order], lw=1.2, label=label, **look | marks)
    ax.set(xlabel="State", ylabel="Value")
    ax.grid(alpha=0.25)


def _places(axis: Axis, names: Labels) -> NDArray[Any]:
    """Give the positions of `names` along `axis`: numbers lie at their values, text in turn."""
    if names.dtype.kind in "iuf":
        whole = names.dtype.kind != "f"
        axis.set_major_locator(MaxNLocator("auto", integer=whole, steps=[1, 2, 5, 10]))
        return names.to_numpy()
    labels.name_places(axis, names)
    axis.axes.set(**{"xlim" if axis is axis.axes.xaxis else "ylim": (-0.5, len(names) - 0.5)})
    return np.arange(len(names))
