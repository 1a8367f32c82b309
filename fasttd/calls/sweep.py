"""The main call: learn with every combination of settings and every seed."""

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Executor
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from .. import checks
from ..distributions import Distribution
from ..mdp.mdp import MDP, require_env
from ..plan.design import read_axis
from ..plan.experiment import Experiment
from ..plan.plan import Plan
from ..plan.settings import READERS, Table, read_grid, read_policy, read_seeds
from ..plan.unused import refuse_unused, with_defaults
from ..run.binding.layout import read_threads
from ..run.labelling import label, refuse_if_too_large
from ..run.runner import Runner
from ..run.threads import Progress
from ..schedules import Schedule

if TYPE_CHECKING:
    from distributed import Client

    from ..network import Network

Value = TypeVar("Value")
Swept: TypeAlias = Value | Sequence[Value] | NDArray[Any]
Algorithm: TypeAlias = str | Callable[..., float]


def sweep(
    env: MDP,
    *,
    algorithm: Swept[Algorithm] = "q_learning",
    alpha: Swept[float | Schedule] | None = None,
    epsilon: Swept[float | Schedule] | None = None,
    temperature: Swept[float | Schedule] | None = None,
    gamma: Swept[float] | None = None,
    initial_q: Swept[float | Distribution] | ArrayLike | None = None,
    update: Swept[str] | None = None,
    n_step: Swept[int] = 1,
    trace_decay: Swept[float] | None = None,
    trace: Swept[str] | None = None,
    planning_steps: Swept[int] = 0,
    network: "Swept[Network | None]" = None,
    target_policy: ArrayLike | Literal["greedy"] | None = None,
    behaviour_policy: ArrayLike | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    max_steps: int | None = None,
    seeds: int | Sequence[int] | NDArray[np.integer] = 1,
    record: str | Sequence[str] = ("returns", "lengths"),
    window: int | None = None,
    threads: int | None = None,
    progress: bool | None = True,
    store: str | PathLike[str] | None = None,
    executor: "Executor | Client | None" = None,
    **parameters: Swept[float],
) -> xr.Dataset:
    """Run an independent learner for every combination of settings and every seed.

    A setting given as a list or a flat array becomes a dimension of the result. A run depends only
    on the environment, its own settings and its seed.

    Settings
    --------
    algorithm
        "q_learning", "sarsa", "expected_sarsa", "double_q", "monte_carlo", or your own function
        `(values, probabilities, action, **parameters)` that gives the next state's value.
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
    n_step, trace_decay, trace, planning_steps
        n-step returns; λ, with "accumulating" (the default) or "replacing" traces; Dyna planning.
    network
        A `fasttd.Network` in place of the table. `alpha` is then its learning rate.

    Options
    -------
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
        Any of "returns", "lengths", "q", "regret", "q_error", "visits" and a network's "weights".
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
    plan = plan_control(
        env,
        sweep.__kwdefaults__ or (),
        algorithm=algorithm,
        alpha=alpha,
        epsilon=epsilon,
        temperature=temperature,
        gamma=gamma,
        initial_q=initial_q,
        update=update,
        n_step=n_step,
        trace_decay=trace_decay,
        trace=trace,
        planning_steps=planning_steps,
        network=network,
        target_policy=target_policy,
        behaviour_policy=behaviour_policy,
        episodes=episodes,
        steps=steps,
        max_steps=max_steps,
        record=record,
        window=window,
        **parameters,
    )
    return carry_out(plan, seeds, threads, progress, store, executor)


def plan_control(env: MDP, arguments: Collection[str] = (), /, **chosen: Any) -> Plan:
    """Check the arguments of `sweep` that decide what the runs do. Its defaults apply.

    `arguments` are the names that the caller takes.
    """
    require_env(env)
    given = with_defaults(DEFAULTS | chosen)
    limits = {
        name: given.pop(name) for name in ("episodes", "steps", "max_steps", "window", "record")
    }
    behaviour, target = given.pop("behaviour_policy"), given.pop("target_policy")
    if given["alpha"] is None:
        given["alpha"] = _default_alpha(given["network"])
    if given["network"] is None:
        del given["network"]
    if given["temperature"] is None:
        del given["temperature"]
        if given["epsilon"] is None:
            given["epsilon"] = 0.1 if behaviour is None else 0.0
    elif given.pop("epsilon") is not None or behaviour is not None:
        other = "epsilon" if behaviour is None else "behaviour_policy"
        raise ValueError(f"temperature does not combine with {other}: each chooses how to act")
    settings = {name: given.pop(name) for name in DEFAULTS if name in given}
    grid = read_grid(env, settings, given, arguments=arguments)
    refuse_unused(grid, chosen)
    networks = filter(None, grid["network"] if "network" in settings else [])
    n_weights = max((network.n_weights(env) for network in networks), default=0)
    return Plan(
        env,
        grid,
        Experiment.read(env, **limits, n_weights=n_weights),
        None if behaviour is None else read_policy(env, "behaviour_policy", behaviour),
        _target_policy(env, target),
    )


def carry_out(
    plan: Plan,
    seeds: object,
    threads: object,
    progress: object,
    store: object = None,
    executor: object = None,
) -> xr.Dataset:
    chosen = read_seeds(seeds)
    if not isinstance(progress, bool | np.bool_ | None):
        raise TypeError(f"progress must be True or False, not {progress!r}")
    shown = progress is None or bool(progress)
    if store is not None or executor is not None:
        from ..scale.dispatch import sweep_in_batches

        return sweep_in_batches(plan, chosen, threads, shown, store, executor)
    threads = read_threads(threads)
    refuse_if_too_large(plan, len(chosen))
    total = plan.grid.size * len(chosen) * plan.experiment.budget
    with Progress(total, plan.experiment.unit, shown) as bar:
        arrays = Runner(plan).run(range(plan.grid.size), chosen, threads, bar.update)
    return label(plan, chosen, arrays)


def _default_alpha(network: object) -> float:
    networks = read_axis("network", network, READERS["network"]).values
    if any(networks) and not all(networks):
        raise ValueError(
            "network has both a table (None) and a network, and no default alpha suits both; "
            "give alpha, such as [0.001, 0.1]"
        )
    return 0.001 if any(networks) else 0.1


def _target_policy(env: MDP, policy: object) -> Table | Literal["greedy"] | None:
    if isinstance(policy, str):
        checks.choice("target_policy", policy, ["greedy"])
        return "greedy"
    return None if policy is None else read_policy(env, "target_policy", policy)


DEFAULTS = {
    name: default
    for name, default in (sweep.__kwdefaults__ or {}).items()
    if name not in ("seeds", "threads", "progress", "store", "executor")
}
