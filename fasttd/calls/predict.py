"""Learn the state values of a given policy."""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from ..distributions import Distribution
from ..plan.environments import Environments
from ..plan.experiment import Experiment
from ..plan.plan import Plan
from ..plan.reading import read_design
from ..plan.settings import algorithm_of, fraction, settings_of
from ..plan.tables import read_policy
from ..schedules import Schedule
from .arguments import AlgorithmLike, Envs, PerEnv, Swept, Trials, arguments_of
from .carry_out import carry_out

if TYPE_CHECKING:
    from distributed import Client


def predict(
    env: Envs,
    policy: PerEnv[ArrayLike],
    *,
    algorithm: Swept[AlgorithmLike] | None = None,
    alpha: Swept[float | Schedule] | None = None,
    epsilon: Swept[float] | None = None,
    gamma: Swept[float] | None = None,
    initial_v: Swept[float | Distribution] | PerEnv[ArrayLike] | None = None,
    update: Swept[str] | None = None,
    n_step: Swept[int] | None = None,
    trace_decay: Swept[float] | None = None,
    trace: Swept[str] | None = None,
    correction: Swept[str] | None = None,
    features: Any = None,
    initial_weights: Swept[Distribution] | PerEnv[ArrayLike] | None = None,
    trials: Trials | None = None,
    behaviour_policy: PerEnv[ArrayLike] | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    max_steps: int | None = None,
    eval_steps: int | None = None,
    seeds: int | Sequence[int] | NDArray[np.integer] = 1,
    record: str | Sequence[str] = ("v", "rms_error"),
    window: int | None = None,
    threads: int | None = None,
    progress: bool | None = True,
    store: str | PathLike[str] | None = None,
    executor: "Executor | Client | None" = None,
    **own: Any,
) -> xr.Dataset:
    """Learn the values of `policy`, or of its ε-soft version, by default with "td".

    With `behaviour_policy`, that acts instead, made ε-soft by `epsilon`, and importance sampling
    corrects for it. The other settings and options mean what they do in `sweep`. A table for
    `initial_v` is a Series, or a DataArray along "state".

    `rms_error` is the distance from the exact values after each episode, over the states that the
    policy can reach. `value_error` weighs each state by the time spent in it, as does
    `projected_error`, the projected Bellman error.

    >>> import fasttd as td
    >>> env = td.envs.random_walk()
    >>> result = predict(env, [0] * env.n_states, alpha=[0.05, 0.1], episodes=100, seeds=20)
    >>> dict(result.rms_error.sizes)
    {'alpha': 2, 'seed': 20, 'episode': 100}
    """
    arguments = arguments_of(locals())
    envs, settings = Environments(env), settings_of("predict")
    settings["algorithm"] = settings["algorithm"]._replace(
        default="td", check=partial(algorithm_of, predicts=True)
    )
    # A schedule would move the true values, or the weights of their errors.
    settings["epsilon"] = settings["epsilon"]._replace(default=0.0, check=fraction)
    design = read_design(envs, settings, arguments, arguments.keys() - {*own, *settings})
    experiment = Experiment.read("predict", arguments, design)
    acting, target = read_policy(envs, "policy", policy), None
    if behaviour_policy is not None:
        acting, target = read_policy(envs, "behaviour_policy", behaviour_policy), acting
    plan = Plan(
        envs, design, experiment, predicts=True, behaviour_policy=acting, target_policy=target
    )
    return carry_out(plan, seeds, threads, progress, store, executor)
