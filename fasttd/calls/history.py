"""Every step of one run."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .. import checks
from ..kernels.record.history import RECORD
from ..mdp.mdp import MDP, require_env
from ..run.dispatch import run_here
from ..run.runner import Runner
from .sweep import plan_control

_FOR_CURVES = {"record", "window", "eval_steps"}
_OPTIONS = ("seed", "target_policy", "behaviour_policy", "episodes", "steps", "max_steps")


def history(env: MDP, seed: int = 0, **settings: Any) -> pd.DataFrame:
    """Give a row for each step of the run that `sweep` makes with this seed and these settings.

    `next_action` is missing after a terminal outcome. On the last step of a cut episode or of a
    budget of steps, it is the action that was drawn and not taken.

    >>> import fasttd as td
    >>> steps = td.history(td.envs.cliff_walking(), seed=3, algorithm="sarsa", episodes=2)
    >>> int(steps.terminated.sum())
    2
    """
    seeds = np.array([checks.whole("seed", seed, 0, 2**63 - 1)])
    for name in settings.keys() & _FOR_CURVES:
        raise TypeError(f"history gives every step and no curve, so it takes no {name}")
    plan = plan_control(require_env(env, may_switch=True), "history", _OPTIONS, **settings)
    if plan.design.size > 1:
        name = next(name for name, labels in plan.design.axes.items() if len(labels) > 1)
        raise ValueError(
            f"history follows one run, so {name} must be one value, not {plan.design[name]}"
        )
    logging = partial(Runner, loop="history", extra={"log": None})
    # The run is made twice: first to learn how much room its log needs.
    n_steps = run_here(plan, seeds, 1, runner_for=logging)["total_steps"].item()
    checks.fits_in_memory(f"a history of {n_steps:,} steps", 200 * n_steps, "use a smaller budget")
    log = np.empty(n_steps, RECORD)
    run_here(plan, seeds, 1, runner_for=partial(logging, extra={"log": log.view(np.int64)}))

    states, actions = pd.Index(env.coords["state"]), pd.Index(env.coords["action"])
    return pd.DataFrame(
        {
            "episode": log["episode"].copy(),
            "state": states.take(log["state"]),
            "action": actions.take(log["action"]),
            "reward": log["reward"].copy(),
            "next_state": states.take(log["next_state"]),
            "next_action": pd.array(actions.tolist()).take(log["next_action"], allow_fill=True),
            "terminated": log["terminated"].astype(bool),
            "truncated": log["truncated"].astype(bool),
        },
        copy=False,
    )
