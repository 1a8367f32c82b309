"""The main call: learn with every combination of settings and every seed."""

from collections.abc import Collection, Sequence
from concurrent.futures import Executor
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from .. import checks
from ..distributions import Distribution
from ..plan.environments import Environments
from ..plan.experiment import Experiment
from ..plan.names import OPTIONS
from ..plan.plan import Plan
from ..plan.reading import read_design
from ..plan.settings import settings_of
from ..plan.tables import GivenTable, read_policy
from ..schedules import Schedule
from .arguments import AlgorithmLike, Envs, PerEnv, Swept, Trials, arguments_of
from .carry_out import carry_out

if TYPE_CHECKING:
    from distributed import Client

    from ..network import Network


def sweep(
    env: Envs,
    *,
    algorithm: Swept[AlgorithmLike] | None = None,
    alpha: Swept[float | Schedule] | None = None,
    epsilon: Swept[float | Schedule] | None = None,
    temperature: Swept[float | Schedule] | None = None,
    gamma: Swept[float] | None = None,
    initial_q: Swept[float | Distribution] | PerEnv[ArrayLike] | None = None,
    update: Swept[str] | None = None,
    n_step: Swept[int] | None = None,
    trace_decay: Swept[float] | None = None,
    trace: Swept[str] | None = None,
    correction: Swept[str] | None = None,
    planning_steps: Swept[int] | None = None,
    planning_bonus: Swept[float] | None = None,
    exploring_starts: Swept[bool] | None = None,
    network: "Swept[Network | None]" = None,
    features: Any = None,
    initial_weights: Swept[Distribution] | PerEnv[ArrayLike] | None = None,
    trials: Trials | None = None,
    target_policy: PerEnv[ArrayLike] | Literal["greedy"] | None = None,
    behaviour_policy: PerEnv[ArrayLike] | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    max_steps: int | None = None,
    eval_steps: int | None = None,
    seeds: int | Sequence[int] | NDArray[np.integer] = 1,
    record: str | Sequence[str] = ("returns", "lengths"),
    window: int | None = None,
    threads: int | None = None,
    progress: bool | None = True,
    store: str | PathLike[str] | None = None,
    executor: "Executor | Client | None" = None,
    **own: Any,
) -> xr.Dataset:
    """Run an independent learner for every combination of settings and every seed.

    A setting given as a list or a flat array becomes a dimension of the result. So does a list or a
    dict of environments. A run depends only on its environment, its own settings and its seed.

    Settings
    --------
    algorithm
        "q_learning" by default, another built-in name, a subclass of `fasttd.Learner`, or a
        function `(values, probabilities, action, **parameters)` that gives the next state's value.
        An algorithm's own settings are further arguments of this call.
    alpha, epsilon, temperature
        A number, or a schedule from `fasttd.schedules`. `temperature` selects Boltzmann exploration
        in place of ε-greedy. `epsilon` defaults to 0.1, or to 0 with a `behaviour_policy`.
        `alpha` defaults to 0.1, or to 0.001 with a `network`.
    gamma
        The discount; by default the environment's.
    initial_q
        A number, by default 0, a (state, action) table, or one of `fasttd.distributions`.
    update
        "step" by default, or "episode" to play each episode with Q frozen and then learn it.
    n_step, trace_decay, trace, correction
        n-step returns; or λ, with "accumulating" (the default), "replacing" or "dutch" traces.
        `correction` is "none", "tree", "importance", "retrace" or "watkins".
    planning_steps, planning_bonus
        Dyna's planned updates for each real step, and κ of Dyna-Q+.
    exploring_starts
        Begin each episode with a state and an action drawn uniformly.
    features, initial_weights
        A (state, feature) matrix in which Q is linear, or a labelled dict of them as an axis. The
        weights start from a number, by default 0, a vector or a distribution.
    network
        A `fasttd.Network` in place of the table. `alpha` is then its learning rate.

    Options
    -------
    trials
        A DataFrame or a list of dicts, with a row of settings for each: the dimension `trial`.
    target_policy
        What Expected SARSA averages over: the policy that acts, "greedy", or a table.
    behaviour_policy
        A fixed policy to follow, ε-soft with `epsilon`, in place of acting on Q.
    episodes, steps
        The budget of each run; give exactly one.
    max_steps
        Cuts an episode short; by default the environment's. A cut episode still bootstraps.
    seeds
        A count, for the seeds from 0 on, or a list of seeds.
    record
        The curves "returns", "lengths", "discounted_returns", "greedy_return", "regret",
        "online_regret", "q_error" and "rms_error"; the tables "q", "visits", "weights" and a
        learner's own; and any of those tables at each window's end, as in "q_over_time".
    eval_steps
        The steps within which "greedy_return" is earned. It does not affect training.
    window
        Averages each curve over this many episodes or steps. It must divide the budget.
    threads, progress
        By default every core that the process may use, and a bar once the work passes a second.
    store
        A folder that keeps runs as they finish. The same call again does only those that are
        missing, and the result is lazy.
    executor
        A Dask client or a `concurrent.futures.Executor` to run on. It changes no bit of the result.

    >>> import fasttd as td
    >>> result = td.sweep(td.envs.cliff_walking(), alpha=[0.1, 0.5], episodes=200, seeds=50)
    >>> dict(result.returns.sizes)
    {'alpha': 2, 'seed': 50, 'episode': 200}
    """
    arguments = arguments_of(locals())
    plan = plan_control(env, "sweep", arguments.keys() - own.keys(), **arguments)
    return carry_out(plan, seeds, threads, progress, store, executor)


def plan_control(
    env: object, call: str = "sweep", options: Collection[str] = OPTIONS, /, **arguments: Any
) -> Plan:
    """Check the arguments of a call that learns action values, and that takes `options`."""
    envs, settings = Environments(env), settings_of(call)
    behaviour, target = arguments.get("behaviour_policy"), arguments.get("target_policy")
    if behaviour is not None:
        settings["epsilon"] = settings["epsilon"]._replace(default=0.0)
    design = read_design(envs, settings, arguments, {*options} - settings.keys())
    for algorithm in design["algorithm"]:
        if call == "learn_from" and algorithm.learner.whole_episodes:
            raise ValueError(
                f"learn_from learns from one step at a time, and {algorithm} needs whole episodes"
            )
    if behaviour is not None and design.present("temperature"):
        raise ValueError(
            "temperature does not combine with behaviour_policy: each chooses how to act"
        )
    return Plan(
        envs,
        design,
        Experiment.read("sweep" if call == "history" else call, arguments, design),
        behaviour_policy=None
        if behaviour is None
        else read_policy(envs, "behaviour_policy", behaviour),
        target_policy=_target_policy(envs, target),
    )


def _target_policy(envs: Environments, policy: object) -> GivenTable | Literal["greedy"] | None:
    if isinstance(policy, str):
        checks.choice("target_policy", policy, ["greedy"])
        return "greedy"
    return None if policy is None else read_policy(envs, "target_policy", policy)
