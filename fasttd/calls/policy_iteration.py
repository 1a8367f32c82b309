"""Generalised policy iteration: evaluate by temporal differences, then improve greedily."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from .. import checks
from ..exact.model import look_ahead
from ..mdp.mdp import MDP, reach, require_env
from ..plan.design import Column, Design
from ..plan.environments import Environments
from ..plan.experiment import Experiment, read_seeds
from ..plan.outputs import OutputShape
from ..plan.plan import Plan
from ..plan.reading import read_design
from ..plan.settings import algorithm_of, fraction, settings_of
from ..plan.tables import GivenTable, read_policy
from ..policies import shares
from ..run.binding.layout import read_threads
from ..run.dispatch import run_here
from ..run.labelling import label
from ..run.sheet import Arrays
from ..schedules import Schedule
from .arguments import Swept, arguments_of

_PREDICTS = {"td": True, "sarsa": False, "expected_sarsa": False, "monte_carlo": False}
"""The algorithms that evaluate a policy, and whether each learns V and not Q."""


def policy_iteration(
    env: MDP,
    policy: ArrayLike | None = None,
    *,
    algorithm: Swept[str] = "td",
    alpha: Swept[float | Schedule] = 0.1,
    epsilon: Swept[float] = 0.1,
    gamma: Swept[float] | None = None,
    n_step: Swept[int] = 1,
    trace_decay: Swept[float] = 0.0,
    episodes: int,
    max_steps: int | None = None,
    max_rounds: int = 100,
    margin: float = 0.0,
    seeds: int | Sequence[int] | NDArray[np.integer] = 1,
    threads: int | None = None,
    **own: Any,
) -> xr.Dataset:
    """Improve `policy`, by default the uniform one, until a round leaves it as it was.

    A round follows the ε-soft policy for `episodes`, carrying on from the last round's values, and
    then acts greedily on `q`. "td" learns V and looks one step ahead through the model; "sarsa",
    "expected_sarsa" and "monte_carlo" learn Q without one. A state keeps its actions unless another
    is better by more than `margin`, which can be set above the noise where actions are nearly tied.
    Best actions that tie at their initial value share the state, and a run goes on while it reaches
    a state with an action whose value still awaits evidence.

    Each run gives its `policy`, the last `q`, its number of `rounds`, and whether it `converged`
    within `max_rounds` or `diverged`.

    >>> import fasttd as td
    >>> result = policy_iteration(td.envs.slippery_corridor(), episodes=200, max_steps=100, seeds=5)
    >>> bool(result.converged.all())
    True
    """
    arguments = arguments_of(locals())
    envs, settings = Environments(require_env(env)), settings_of("policy_iteration")
    settings["algorithm"] = settings["algorithm"]._replace(default="td", check=_evaluator)
    settings["epsilon"] = settings["epsilon"]._replace(check=fraction)
    design = read_design(envs, settings, arguments, arguments.keys() - {*own, *settings})
    if not design.present("max_steps"):
        raise ValueError("policy_iteration needs max_steps: a policy on the way can loop for ever")
    first = read_policy(envs, "policy", shares(env.legal) if policy is None else policy)
    plan = Plan(envs, design, Experiment.read("sweep", arguments, design), behaviour_policy=first)
    chosen = read_seeds(seeds)
    max_rounds, margin = checks.whole("max_rounds", max_rounds), checks.number("margin", margin, 0)
    n_runs = design.size * len(chosen)
    checks.fits_in_memory(f"{n_runs:,} runs", 100 * n_runs * env.legal.size, "use fewer seeds")

    iterate = partial(_iterate, plan, chosen, first, max_rounds, margin, read_threads(threads))
    cells = [iterate(cell) for cell in range(design.size)]
    arrays = {name: np.stack([cell[name] for cell in cells]) for name in cells[0]}
    outputs = {
        name: OutputShape(("state", "action")[: array.ndim - 2], array.shape[2:], array.dtype.type)
        for name, array in arrays.items()
    }
    return label(plan, chosen, arrays, outputs).drop_vars("window")


def _evaluator(name: str, value: object) -> Any:
    return algorithm_of(name, value, _PREDICTS[checks.choice(name, value, _PREDICTS)])


def _iterate(
    plan: Plan,
    seeds: NDArray[np.int64],
    first: GivenTable,
    max_rounds: int,
    margin: float,
    threads: int,
    cell: int,
) -> Arrays:
    """Take one cell's runs through their rounds together, dropping each as it settles."""
    settings = plan.design.cell(cell)
    env = settings["env"]
    learned = "v" if settings["algorithm"].predicts else "q"
    policy = np.repeat(first.entries_for(env)[None], len(seeds), axis=0)
    q, rounds = np.zeros(policy.shape), np.zeros(len(seeds), np.int64)
    values = np.zeros(policy.shape[:2] if learned == "v" else policy.shape)
    diverged, active = np.zeros(len(seeds), bool), np.arange(len(seeds))
    initial = look_ahead(env, settings["gamma"], values[:1])[0] if learned == "v" else 0.0
    lacks_evidence = _EvidenceCheck(env, settings["gamma"], settings["epsilon"], initial)
    experiment = replace(plan.experiment, record=(learned,))
    for number in range(max_rounds):
        fixed = {name: value for name, value in settings.items() if name != "initial_q"}
        fixed |= {f"initial_{learned}": GivenTable({env: values[active]})}
        design = Design({}, {name: Column([value]) for name, value in fixed.items()})
        acting = GivenTable({env: policy[active]})
        evaluation = Plan(plan.envs, design, experiment, learned == "v", acting, round=number)
        found = run_here(evaluation, seeds[active], threads)
        values[active], diverged[active] = found[learned][0], found["diverged"][0]
        q[active] = (
            look_ahead(env, settings["gamma"], values[active]) if learned == "v" else values[active]
        )
        rounds[active] += 1
        untried = (q[active] == initial) & env.legal
        improved = _improved(policy[active], q[active], margin, untried)
        unsettled = (improved != policy[active]).any((1, 2))
        for run in np.flatnonzero(~unsettled & untried.any((1, 2))):
            unsettled[run] = lacks_evidence(improved[run], untried[run])
        policy[active] = improved
        if not (active := active[unsettled]).size:
            break
    converged = ~diverged
    converged[active] = False
    return {
        "policy": policy,
        "q": q,
        "rounds": rounds,
        "converged": converged,
        "diverged": diverged,
    }


def _improved(
    policy: NDArray[Any], q: NDArray[Any], margin: float, untried: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """Turn greedy in each state where some action in use is beaten by more than `margin`.

    Nothing favours one `untried` action over another, so where such are best, all are taken.
    """
    best = np.fmax.reduce(q, axis=-1, keepdims=True)
    beaten = ((policy > 0) & (q < best - margin)).any(-1, keepdims=True)
    blind = ((untried & (q == best)) | (policy == 0)).all(-1, keepdims=True)
    return np.where(beaten | blind, shares(q == best), policy)


class _EvidenceCheck:
    """Tells a value that awaits evidence from one that is rightly still its initial value."""

    def __init__(self, env: MDP, gamma: float, epsilon: float, initial: NDArray[Any] | float):
        self._env, self._gamma, self._explores = env, gamma, epsilon > 0
        rewards = look_ahead(env, gamma, np.zeros((1, env.n_states)))[0]
        self._pays, self._misjudged = env.legal & (rewards != 0), env.legal & (rewards != initial)

    def __call__(self, policy: NDArray[np.float64], untried: NDArray[np.bool_]) -> bool:
        """Whether more episodes could move an `untried` value in a state that `policy` reaches."""
        env, outcomes = self._env, self._env.outcomes
        taken = env.legal if self._explores else policy > 0
        untried = untried & taken & reach(env, policy > 0)[0][:, None]
        if (untried & self._misjudged).any():
            return True
        if not (self._gamma and untried.any()):
            return False
        onward = np.repeat(untried.ravel(), np.diff(outcomes.offsets)) & ~outcomes.terminated
        next_states = np.bincount(outcomes.next_state[onward], minlength=env.n_states) > 0
        return bool((self._pays & taken)[reach(env, taken, next_states)[0]].any())
