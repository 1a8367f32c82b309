"""`python -m fasttd solve`."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

import fasttd as td

from ..mdp.mdp import MDP
from ..mdp.path import draw_path, greedy_path
from . import files
from .named_environment import environment_from
from .report import aligned

_OPTIONS = ("criterion", "gamma", "epsilon", "horizon", "method", "tolerance")
_MAX_SIDE = 30
_MAX_ROWS = 40


def run(arguments: Namespace) -> None:
    *earlier, env = environment_from(arguments.env).phases
    files.check_outputs(arguments)
    given = {name: value for name in _OPTIONS if (value := getattr(arguments, name)) is not None}
    solution = td.solve(env, **given)
    if arguments.out is not None:
        files.save_result(solution, arguments.out)

    print(_heading(env, solution, given))
    if earlier:
        print("This world switches. What is solved is its last phase.")
    for section in _sections(env, solution, limited="horizon" in given):
        print(f"\n{section}")
    if arguments.plot is not None:
        files.save_picture(td.plot.policy(solution, env), arguments.plot)


def _heading(env: MDP, solution: xr.Dataset, given: dict[str, Any]) -> str:
    terms = [f"{name}={given[name]:.12g}" for name in ("epsilon", "horizon") if name in given]
    if "gain" in solution:
        terms = ["reward per step", *terms, "the values are differential"]
        return f"Gain: {float(solution['gain']):.8g} ({', '.join(terms)})"
    terms.insert(0, f"gamma={given.get('gamma', env.gamma):.12g}")
    if env.max_steps is not None and "horizon" not in given:
        terms.append(f"no step limit; --horizon {env.max_steps} applies the problem's own")
    return f"Start value: {float(solution['start_value']):.8g} ({', '.join(terms)})"


def _sections(env: MDP, solution: xr.Dataset, limited: bool) -> Iterator[str]:
    """Give the values and the best actions, as maps if they fit a terminal, or else as a list."""
    values = solution["v"].to_numpy().round(12) + 0  # Adding zero turns -0 into 0.
    actions = env.coords["action"][solution["policy"].to_numpy().argmax(axis=1)]
    # With a horizon, the best action changes as the steps run out.
    action = "first action" if limited else "action"
    if env.grid is None or max(env.grid.shape) > _MAX_SIDE:
        table = {"state": env.coords["state"], "value": values, action: actions}
        yield _listing(pd.DataFrame(table)[env.reachable])
        return
    for title, texts in {"Value": np.char.mod("%.4g", values), f"Best {action}": actions}.items():
        cells = np.where(env.reachable, texts.astype(str), env.grid.letters).reshape(env.grid.shape)
        yield f"{title}\n{aligned(cells)}"
    if env.can_end and not limited:
        yield f"Greedy path\n{draw_path(env, greedy_path(env, solution['policy']))}"


def _listing(table: pd.DataFrame) -> str:
    more = len(table) - _MAX_ROWS
    rest = f"\n... and {more:,} more; --out writes them all" if more > 0 else ""
    shown = table.head(_MAX_ROWS)
    return (
        aligned(shown.assign(value=shown["value"].map("{:.6g}".format)).to_dict("list"), "keys")
        + rest
    )
