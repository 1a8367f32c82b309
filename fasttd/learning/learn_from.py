"""Learn from logged transitions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from .. import checks
from ..environment.mdp import MDP, require_env
from ..kernels.replay import replayer
from ..kernels.targets import RULES
from ..schedules import Schedule
from .batch import Runner
from .combinations import NEUTRAL, needs_action
from .layout import read_threads
from .log import Log, read_log
from .plan import Plan
from .result import label, refuse_if_too_large
from .sweep import Algorithm, Swept, plan_control
from .threads import Progress
from .user_rule import UserRule

_NOT_FOR_LOGS = (*NEUTRAL, "trace", "network", "episodes", "steps", "max_steps", "record", "window")


def learn_from(
    log: pd.DataFrame | Mapping[str, Any],
    *,
    algorithm: Swept[Algorithm] = "q_learning",
    alpha: Swept[float | Schedule] = 0.1,
    gamma: Swept[float] | None = None,
    passes: int = 1,
    env: MDP | None = None,
    columns: Mapping[str, Any] | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: bool = True,
    **settings: Any,
) -> xr.Dataset:
    """Learn `q` from a table of transitions, in row order, by any one-step rule.

    The log needs `state`, `action`, `reward`, `next_state` and `terminated`, and may have
    `episode`, `truncated` and `next_action`; `columns` maps any of these names to the log's own.
    `settings` are those of `sweep`, such as Expected SARSA's `epsilon`, and `seed` draws a random
    `initial_q`.

    `visits` counts each pair's rows. Without `env`, an action never logged in a state is illegal
    there, and `q` is NaN wherever nothing was learned. With it, such pairs keep `initial_q`.

    >>> log = {"state": ["a", "b"], "action": "go", "reward": [0, 1], "next_state": ["b", "end"],
    ...        "terminated": [False, True]}
    >>> learn_from(log, alpha=1, gamma=0.9, passes=2).q.sel(action="go").to_series().to_dict()
    {'a': 0.9, 'b': 1.0, 'end': nan}
    """
    for name in settings.keys() & _NOT_FOR_LOGS:
        raise TypeError(f"learn_from applies one-step rules to a table, so it takes no {name}")
    if env is None and gamma is None:
        raise TypeError("learn_from needs gamma, or an env to take it from")
    passes = checks.whole("passes", passes, high=10**9)
    seed = checks.whole("seed", seed, 0, 2**63 - 1)
    rows = read_log(log, columns, None if env is None else require_env(env))
    n_updates = passes * len(rows.states)
    settings |= {"algorithm": algorithm, "alpha": alpha, "gamma": gamma}
    plan = plan_control(rows.env, (), steps=n_updates, window=n_updates, record="q", **settings)
    for rule in plan.grid["algorithm"]:
        if not isinstance(rule, UserRule):
            checks.choice("algorithm", rule, RULES)

    refuse_if_too_large(plan, 1)
    seeds, arguments = np.array([seed]), rows.arguments()
    runner = Runner(plan, lambda variant: replayer(variant._replace(may_diverge=True)))
    with Progress(plan.grid.size * n_updates, "row", checks.switch("progress", progress)) as bar:
        arrays = runner.run(
            range(plan.grid.size), seeds, read_threads(threads), bar.update, arguments
        )
    result = label(plan, seeds, arrays)[["q", "diverged"]].isel(seed=0)
    result = result.drop_vars(["seed", "window", "trace", *NEUTRAL])
    result["visits"] = ("state", "action"), rows.tally()
    if env is None:
        result["q"] = result.q.where(_learned(plan, rows))
    return result


def _learned(plan: Plan, rows: Log) -> xr.DataArray:
    """Whether each algorithm updated each pair."""
    needs = [needs_action(algorithm) for algorithm in plan.grid["algorithm"]]
    updated = {need: rows.tally(rows.usable(need)) > 0 for need in set(needs)}
    learned = xr.DataArray(np.array([updated[need] for need in needs]), dims=_DIMS)
    return learned if "algorithm" in plan.grid.dims else learned[0]


_DIMS = ("algorithm", "state", "action")
