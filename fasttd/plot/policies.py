"""The values and the policy of a solution, or of what a run has learned."""

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ..mdp.mdp import MDP, require_env
from ..statistics.blocks import Floats, read
from ..statistics.origin import check_environment
from ..statistics.runs import Result, as_dataset, fixed_settings
from . import by_state, grid_world, labels, style
from .panels import AxesLike, Panels

_TIE = 1e-9  # Exact values that should be equal differ by less than this share of their size.


def policy(result: Result, env: MDP, *, ax: AxesLike | None = None) -> AxesLike:
    """Draw each state's value and best actions: on the map of a grid world, or else by state.

    `result` is an exact solution, or a sweep that recorded `q` or `v`. Of several seeds the first
    is drawn; choose another with `.sel(seed=...)`. States where no episode acts are left out.
    The result of `evaluate` does not hold its policy, so only its values are drawn.

    >>> import fasttd as td
    >>> env = td.envs.cliff_walking()
    >>> td.plot.policy(td.solve(env), env).get_xlabel()
    'The greedy path ends after 13 steps'
    """
    data = as_dataset(result)
    values, preferences = _tables(data, require_env(env))
    facets = {str(dim): pd.Index(values[dim].to_numpy()) for dim in values.dims[:-1]}
    panels = Panels(facets, ax, env.grid.shape if env.grid else None)
    remark = ""
    if "start_value" in data:
        remark = "exact values" if preferences is not None else "values of the policy evaluated"
    panels.label(fixed_settings(values.to_dataset(name="v")), [remark])

    shown = np.where(env.reachable, read(values.variable), np.nan)
    colour_scale = style.colour_scale(shown)
    for panel, place in panels:
        here = shown[tuple(place.values())]
        failed = "diverged" in data and np.isnan(here[env.reachable]).any()
        best = None
        if preferences is not None and not failed:
            best = _best_actions(env, read(preferences.isel(place).variable))
        if env.grid is None:
            by_state.draw(panel, env, here, best)
        else:
            grid_world.draw(panel, env, here, best, colour_scale)
        if failed:
            panel.set_xlabel("The run diverged or is unfinished", size=labels.SMALL)
    if env.grid is not None:
        panels.colour_bar(panels.axes[0].images[0], "Value")
    return panels.returned()


def _tables(data: xr.Dataset, env: MDP) -> tuple[xr.DataArray, xr.DataArray | None]:
    """Give the values of states, and numbers that are highest at the actions to draw."""
    check_environment(data, env.digest)
    if "seed" in data.dims:
        data = data.isel(seed=0)
    if "q" not in data and "v" not in data:
        raise ValueError("the result holds no values; record 'q' in the sweep")
    for dim in ("state", "action") if "q" in data else ("state",):
        if not data.get_index(dim).equals(pd.Index(env.coords[dim])):
            size = len(env.coords[dim])
            raise ValueError(f"the result must hold all {size} of env's {dim}s, in order")
    data = data.transpose(..., "state", "action", missing_dims="ignore")
    values = data["v"] if "v" in data else data["q"].max("action")
    for flag, sound in {"diverged": False, "finished": True}.items():
        if flag in data:
            values = values.where(data[flag] == sound)
    # Without discounting, an action that never ends can tie with the best; `policy` avoids it.
    if "policy" in data.data_vars:
        return values, data["policy"]
    # Beside the `v` of some given policy, the greedy actions of `q` would pass for that policy.
    return values, None if "v" in data else data["q"]


def _best_actions(env: MDP, preferences: Floats) -> NDArray[np.bool_]:
    """Mark every legal action that ties for the best, in each state where an episode acts."""
    table = np.where(env.legal & ~np.isnan(preferences), preferences, -np.inf)
    best = np.isclose(table, table.max(axis=1, keepdims=True), rtol=_TIE, atol=0)
    return np.asarray(best & env.legal & env.reachable[:, None])
