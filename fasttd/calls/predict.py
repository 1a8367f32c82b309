"""Learn the state values of a given policy."""

import inspect
from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from .. import checks
from ..distributions import Distribution
from ..mdp.mdp import MDP, require_env
from ..plan.design import Reader
from ..plan.experiment import PREDICTION_RECORDS, Experiment
from ..plan.plan import Plan
from ..plan.settings import READERS, read_grid, read_policy
from ..plan.unused import refuse_unknown, refuse_unused, with_defaults
from ..schedules import Schedule
from .sweep import Swept, carry_out

if TYPE_CHECKING:
    from distributed import Client

PREDICTION_READERS: dict[str, Reader] = {
    **READERS,
    "algorithm": partial(checks.choice, options=("td", "monte_carlo")),
    "epsilon": READERS["gamma"],  # A number from 0 to 1: a schedule would move the true values.
}


def predict(
    env: MDP,
    policy: ArrayLike,
    *,
    algorithm: Swept[str] = "td",
    alpha: Swept[float | Schedule] = 0.1,
    epsilon: Swept[float] = 0.0,
    gamma: Swept[float] | None = None,
    initial_v: Swept[float | Distribution] | ArrayLike = 0.0,
    update: Swept[str] | None = None,
    n_step: Swept[int] = 1,
    trace_decay: Swept[float] | None = None,
    trace: Swept[str] | None = None,
    episodes: int,
    max_steps: int | None = None,
    seeds: int | Sequence[int] | NDArray[np.integer] = 1,
    record: str | Sequence[str] = ("v", "rms_error"),
    window: int | None = None,
    threads: int | None = None,
    progress: bool | None = True,
    store: str | PathLike[str] | None = None,
    executor: "Executor | Client | None" = None,
    **unknown: NoReturn,
) -> xr.Dataset:
    """Learn the values of `policy`, or of its ε-soft version, by "td" or "monte_carlo".

    The settings and options mean what they do in `sweep`. A table for `initial_v` is a Series, or
    a DataArray along "state". `rms_error` is the distance from the exact values after each episode,
    over the states that the policy can reach; `record` also takes "returns" and "lengths".

    >>> import fasttd as td
    >>> env = td.envs.random_walk()
    >>> result = predict(env, [0] * env.n_states, alpha=[0.05, 0.1], episodes=100, seeds=20)
    >>> dict(result.rms_error.sizes)
    {'alpha': 2, 'seed': 20, 'episode': 100}
    """
    refuse_unknown(unknown, inspect.getfullargspec(predict).kwonlyargs)
    settings: dict[str, Any] = {
        "algorithm": algorithm,
        "alpha": alpha,
        "epsilon": epsilon,
        "gamma": gamma,
        "initial_v": initial_v,
        "update": update,
        "n_step": n_step,
        "trace_decay": trace_decay,
        "trace": trace,
    }
    grid = read_grid(require_env(env), with_defaults(settings), {}, PREDICTION_READERS)
    refuse_unused(grid, settings)
    experiment = Experiment.read(
        env,
        episodes=episodes,
        max_steps=max_steps,
        window=window,
        record=record,
        recordable=PREDICTION_RECORDS,
    )
    plan = Plan(env, grid, experiment, read_policy(env, "policy", policy))
    return carry_out(plan, seeds, threads, progress, store, executor)
