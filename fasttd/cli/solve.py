"""`python -m fasttd solve`."""

from argparse import Namespace
from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

import fasttd as td

from ..mdp.mdp import MDP
from ..mdp.path import draw_path, greedy_path
from . import files
from .named_environment import environment_from

_OPTIONS = ("gamma", "epsilon", "horizon", "method", "tolerance")
_MAX_SIDE = 30
_MAX_ROWS = 40


def run(arguments: Namespace) -> None:
    env = environment_from(arguments.env)
    files.check_outputs(arguments)
    given = {name: value for name in _OPTIONS if (value := getattr(arguments, name)) is not None}
    solution = td.solve(env, **given)
    if arguments.out is not None:
        files.save_result(solution, arguments.out)

    terms = [f"gamma={given.get('gamma', env.gamma):.12g}"]
    terms += [f"{name}={given[name]:.12g}" for name in ("epsilon", "horizon") if name in given]
    if env.max_steps is not None and "horizon" not in given:
        terms.append(f"no step limit; --horizon {env.max_steps} applies the problem's own")
    print(f"Start value: {float(solution['start_value']):.8g} ({', '.join(terms)})")
    for section in _sections(env, solution, limited="horizon" in given):
        print(f"\n{section}")
    if arguments.plot is not None:
        files.save_picture(td.plot.policy(solution, env), arguments.plot)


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
        yield f"{title}\n{pd.DataFrame(cells).to_string(index=False, header=False)}"
    if env.can_end and not limited:
        yield f"Greedy path\n{draw_path(env, greedy_path(env, solution['policy']))}"


def _listing(table: pd.DataFrame) -> str:
    more = len(table) - _MAX_ROWS
    rest = f"\n... and {more:,} more; --out writes them all" if more > 0 else ""
    return table.head(_MAX_ROWS).to_string(index=False, float_format="{:.6g}".format) + rest
