"""Learn from logged transitions."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from .. import checks
from ..logs.log import Log, read_log
from ..mdp.mdp import MDP, require_env
from ..plan.axes import read_trials
from ..plan.plan import Plan
from ..plan.settings import settings_of
from ..run.binding.layout import read_threads
from ..run.dispatch import run_here
from ..run.labelling import label
from ..run.progress import Progress
from ..run.runner import Runner
from ..schedules import Schedule
from .arguments import AlgorithmLike, Swept, Trials
from .sweep import plan_control

_NOT_FOR_LOGS = settings_of("sweep").keys() - settings_of("learn_from").keys()
_NOT_FOR_LOGS |= {"episodes", "steps", "max_steps", "window"}
_OPTIONS = (
    "passes",
    "env",
    "columns",
    "unknown_states",
    "seed",
    "threads",
    "progress",
    "trials",
    "target_policy",
    "behaviour_policy",
    "steps",
    "window",
    "record",
)
_WAYS_TO_ACT = ("epsilon", "temperature", "behaviour_policy")


def learn_from(
    log: pd.DataFrame | Mapping[str, Any],
    *,
    algorithm: Swept[AlgorithmLike] | None = None,
    alpha: Swept[float | Schedule] | None = None,
    gamma: Swept[float] | None = None,
    trials: Trials | None = None,
    passes: int = 1,
    env: MDP | None = None,
    columns: Mapping[str, Any] | None = None,
    unknown_states: Literal["end", "skip"] | None = None,
    record: str | Sequence[str] = "q",
    seed: int = 0,
    threads: int | None = None,
    progress: bool = True,
    **settings: Any,
) -> xr.Dataset:
    """Learn `q` from a table of transitions, in row order, by any one-step algorithm.

    The log needs `state`, `action`, `reward` and `next_state`, and may have `terminated`,
    `truncated`, `episode` and `next_action`; `columns` maps any of these names to the log's own.
    `settings` are those of `sweep`, such as Expected SARSA's `epsilon`, and `seed` draws a random
    `initial_q` and a learner's own chances. `record` may also name a learner's tables.

    Without `terminated`, a state that no row leaves ends the episode. With it, only the last row of
    an episode may lead to such a state unflagged, unless `unknown_states` is "end" or "skip".

    `visits` counts the rows used for each pair, beside the numbers `skipped` and `inferred_ends`.
    Without `env`, an action never logged in a state is illegal there, and `q` is NaN wherever
    nothing was learned. With it, such pairs keep `initial_q`.

    >>> log = {"state": ["a", "b"], "action": "go", "reward": [0, 1], "next_state": ["b", "end"]}
    >>> learn_from(log, alpha=1, gamma=0.9, passes=2).q.sel(action="go").to_series().to_dict()
    {'a': 0.9, 'b': 1.0, 'end': nan}
    """
    for name in settings.keys() & _NOT_FOR_LOGS:
        raise TypeError(f"learn_from applies one-step algorithms to a table, so it takes no {name}")
    if env is None and gamma is None and (trials is None or not _each_has_gamma(trials)):
        raise TypeError("learn_from needs gamma, or an env to take it from")
    passes = checks.whole("passes", passes, high=10**9)
    seed = checks.whole("seed", seed, 0, 2**63 - 1)
    if unknown_states is not None:
        checks.choice("unknown_states", unknown_states, ("end", "skip"))
    rows = read_log(log, columns, None if env is None else require_env(env), unknown_states)
    n_updates = passes * len(rows.states)
    settings |= {"algorithm": algorithm, "alpha": alpha, "gamma": gamma, "trials": trials}
    budget = {"steps": n_updates, "window": n_updates, "record": record}
    plan = plan_control(rows.env, "learn_from", _OPTIONS, **settings, **budget)
    unused = _unused_settings(plan, settings, describes_run=env is not None)

    seeds, bar = np.array([seed]), Progress("row", checks.switch("progress", progress))
    replaying = partial(Runner, loop="log", extra=rows.inputs())
    arrays = run_here(plan, seeds, read_threads(threads), bar, replaying)
    result = label(plan, seeds, arrays)[[*plan.experiment.record, "diverged"]].isel(seed=0)
    result = result.drop_vars(["seed", "window", *unused])
    result["visits"] = visits = _visits(plan, rows)
    result["skipped"] = len(rows.states) - visits.sum(["state", "action"])
    result["inferred_ends"] = rows.n_inferred_ends
    if env is None and "q" in result:
        result["q"] = result.q.where(visits > 0)
    return result


def _each_has_gamma(trials: Trials) -> bool:
    return None not in read_trials(trials)[1].get("gamma", [None])


def _unused_settings(plan: Plan, settings: Mapping[str, Any], describes_run: bool) -> set[str]:
    """The ways to act that must not label the result, as no algorithm averages over them.

    Giving one is a mistake, unless it is one value among the settings of the run that was logged.
    """
    if any("policy" in recipe.uses for _, recipe in plan.traced()):
        return set()
    for name in _WAYS_TO_ACT:
        column = plan.design.columns.get(name)
        given = column.given if column else settings.get(name) is not None
        if given and ((column and column.dims) or not describes_run):
            raise ValueError(
                f"{name} has no effect, as the log holds the actions; it is only for an algorithm "
                "that averages over the policy that acts, as expected_sarsa does by default"
            )
    return plan.design.columns.keys() & _WAYS_TO_ACT


def _visits(plan: Plan, rows: Log) -> xr.DataArray:
    """An algorithm that needs the next action cannot use a row that lacks one."""
    design, needs = plan.design, np.empty(plan.design.size, int)
    for example, cells in plan.groups:
        needs[cells] = plan.recipe(example).chooses_ahead
    needs = needs.reshape(design.shape)
    dims: list[str] = []
    for dim in design.dims:
        axis = len(dims)
        if dim in design.columns["algorithm"].dims or np.ptp(needs, axis).any():
            dims.append(dim)
        else:
            needs = needs.take(0, axis)
    kinds, places = np.unique(needs, return_inverse=True)
    counts = np.array([rows.visits(bool(kind)) for kind in kinds])
    return xr.DataArray(counts[places.reshape(needs.shape)], dims=(*dims, "state", "action"))
