"""The values and the policy of a solution, or of what a run has learned."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.colors import Normalize
from numpy.typing import NDArray

from ..mdp.mdp import MDP
from ..statistics.blocks import Floats, read
from ..statistics.origin import CLOCKS, ENV, Environments, Problems
from ..statistics.runs import Result, as_dataset, fixed_settings
from . import by_pair, by_state, grid_world, labels, style
from .legend import add_legend
from .panels import AxesLike, Panels, check_count

_TIE = 1e-9  # Exact values that should be equal differ by less than this share of their size.
_WITH_ACTIONS = 1.5  # How much taller a panel by state is with its actions below its values.
_MAX_TIMES, _USUAL_TIMES = 8, 4


def policy(result: Result, env: Environments, *, ax: AxesLike | None = None) -> AxesLike:
    """Draw each state's value and best actions: on the map of a grid world, or else by state.

    States that are tuples of numbers, such as (position, velocity), are drawn over a plane.

    `result` is an exact solution, or a sweep that recorded `q` or `v`. Of several seeds the first
    is drawn; choose another with `.sel(seed=...)`. States where no episode acts are left out.
    The result of `evaluate` does not hold its policy, so only its values are drawn.

    `q_over_time` or `v_over_time` is drawn at each of its times or, if it has over eight, at four
    that grow in ratio. Choose others with `.sel(episode=[...])`.

    >>> import fasttd as td
    >>> env = td.envs.cliff_walking()
    >>> td.plot.policy(td.solve(env), env).get_xlabel()
    'The greedy path ends after 13 steps'
    """
    data = _tables(as_dataset(result))
    problems = Problems(data, env)
    values = data["v"] if "v" in data else data["q"].max("action")
    for flag, sound in {"diverged": False, "finished": True}.items():
        # A table that was taken before its run diverged is sound, and a later one holds NaN.
        if flag in data and not _clock(data):
            values = values.where(data[flag] == sound)
    # Without discounting, an action that never ends can tie with the best; `policy` avoids it.
    # Beside the `v` of some given policy, the greedy actions of `q` would pass for that policy.
    preferred = "policy" if "policy" in data.data_vars else None if "v" in data else "q"
    data = data.assign(v=values.copy(data=read(values.variable)))

    grids = [each.grid.shape for each in problems.all if each.grid]
    overlaid = None if grids or preferred or _clock(data) not in values.dims else _clock(data)
    dims = [str(dim) for dim in values.dims[:-1] if dim != overlaid]
    facets = {dim: labels.along(data, dim) for dim in dims}
    places = [dict(zip(dims, at, strict=True)) for at in np.ndindex(*map(len, facets.values()))]
    check_count("panels", {dim: len(each) for dim, each in facets.items()})
    parts = [_part(data.isel(place), problems) for place in places]
    map_shape = max(grids) if len(grids) == len(problems.all) else None
    share = not grids and ENV not in facets
    panels = Panels(facets, ax, map_shape, share, _WITH_ACTIONS if preferred else 1)
    remark = ""
    if "start_value" in data or "gain" in data:
        remark = "exact values" if preferred else "values of the policy evaluated"
    panels.label(fixed_settings(data), [remark])

    shown = [np.where(problem.reachable, part["v"], np.nan) for problem, part in parts]
    maps = {}
    scales = _colour_scales([part for _, part in parts], shown)
    for panel, (problem, part), here, scale in zip(panels.axes, parts, shown, scales, strict=True):
        if "diverged" in part and pd.isna(part["diverged"].to_numpy()):
            panel.set_axis_off()  # This setting was never run.
            continue
        failed = "diverged" in data and np.isnan(here[..., problem.reachable]).any()
        best = None
        if preferred and not failed:
            best = _best_actions(problem, read(part[preferred].variable))
        if overlaid:
            by_state.draw_times(panel, problem, here, labels.along(data, overlaid))
        elif problem.grid is not None:
            grid_world.draw(panel, problem, here, best, scale)
            maps[scale] = panel.images[0]
        elif plane := by_pair.plane_of(problem):
            by_pair.draw(panel, problem, plane, here, best)
        else:
            by_state.draw(panel, problem, here, best)
        if failed:
            panel.set_xlabel("The run diverged or is unfinished", size=labels.SMALL)
    for image in maps.values():
        panels.colour_bar(image, "Value")
    if overlaid:
        add_legend(panels.axes, panels.own_figure)
    return panels.returned()


def _colour_scales(parts: list[xr.Dataset], values: list[Floats]) -> list[Normalize]:
    """The panels of one environment share a scale. Each has rewards of its own size."""
    groups = defaultdict(list)
    names = [part[ENV].item() if ENV in part.coords else None for part in parts]
    for name, own in zip(names, values, strict=True):
        groups[name].append(own.ravel())
    scales = {name: style.colour_scale(np.concatenate(own)) for name, own in groups.items()}
    return [scales[name] for name in names]


def _clock(data: xr.Dataset) -> str | None:
    return next((name for name in CLOCKS if name in data.coords), None)


def _tables(data: xr.Dataset) -> xr.Dataset:
    """Keep one seed's tables, under the names `q` and `v` even if they are over time."""
    if "seed" in data.dims:
        data = data.isel(seed=0)
    kept = [name for name in ("diverged", "finished", "total_steps") if name in data]
    if timed := {f"{name}_over_time": name for name in "qv" if f"{name}_over_time" in data}:
        data = data[[*timed, *kept]].rename(timed)
        if (count := data.sizes.get(clock := _clock(data), 1)) > _MAX_TIMES:
            times = np.geomspace(max(1, count / 100), count, _USUAL_TIMES)
            data = data.isel({clock: np.unique(times.round().astype(int)) - 1})
    elif "q" in data or "v" in data:
        kept += [
            name for name in ("q", "v", "policy", "start_value", "gain") if name in data.data_vars
        ]
        data = data[kept].drop_vars(CLOCKS, errors="ignore")
    else:
        raise ValueError("the result holds no values; record 'q' in the sweep")
    return data.transpose(..., "state", "action", missing_dims="ignore")


def _part(data: xr.Dataset, problems: Problems) -> tuple[MDP, xr.Dataset]:
    """Give one panel's problem, and its tables without the padding that larger problems need."""
    (env,) = problems.of(data)
    for dim in ("state", "action") if "q" in data else ("state",):
        held, own = data.get_index(dim), pd.Index(env.coords[dim])
        places: Any = slice(None) if held.equals(own) else None
        if places is None and ENV in data.coords:
            if held.equals(pd.RangeIndex(len(held))) and len(held) >= len(own):
                places = slice(len(own))
            elif own.isin(held).all():
                places = held.get_indexer(own)
        if places is None:
            raise ValueError(f"the result must hold all {len(own)} of env's {dim}s, in order")
        data = data.isel({dim: places})
    if env.switch_steps:
        steps = data["step"] if "step" in data.coords else data.get("total_steps", np.inf)
        if _clock(data) == "episode":
            raise ValueError("to draw a world that switches at several times, sweep with steps=")
        env = env.phase_after(float(np.max(steps)) - 1)
    return env, data


def _best_actions(env: MDP, preferences: Floats) -> NDArray[np.bool_]:
    """Mark every legal action that ties for the best, in each state where an episode acts."""
    table = np.where(env.legal & ~np.isnan(preferences), preferences, -np.inf)
    best = np.isclose(table, table.max(axis=1, keepdims=True), rtol=_TIE, atol=0)
    return np.asarray(best & env.legal & env.reachable[:, None])
