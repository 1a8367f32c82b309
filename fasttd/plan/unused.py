"""Refuse a setting that was given and that no run would use."""

import difflib
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from ..learners.user_rule import UserRule
from .combinations import uses
from .design import Grid

UNLESS_GIVEN = {"initial_q": 0.0, "update": "step", "trace_decay": 0.0, "trace": "accumulating"}
"""Defaults that are None in a signature, so as to tell them from the same value given."""

_OTHER_NAMES = {
    "alpha": ("learning_rate", "lr", "step_size"),
    "gamma": ("discount", "discount_factor", "discount_rate"),
    "epsilon": ("eps", "exploration", "exploration_rate"),
    "temperature": ("tau", "temp"),
    "trace_decay": ("lambda", "lam", "lmbda"),
    "n_step": ("n",),
    "initial_q": ("q0", "q_init", "initial_value"),
    "initial_v": ("v0", "v_init", "initial_value"),
    "algorithm": ("algo", "method"),
    "episodes": ("n_episodes", "num_episodes"),
    "steps": ("num_steps", "timesteps", "total_timesteps"),
    "max_steps": ("max_episode_steps", "time_limit"),
    "seeds": ("runs", "n_runs", "n_seeds", "num_seeds", "random_state"),
    "passes": ("epochs", "n_epochs"),
    "threads": ("n_jobs", "workers"),
}
_LIKELY = 0.8
"""The share of letters that a slip of the hand leaves in place."""


def with_defaults(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: UNLESS_GIVEN.get(name) if value is None else value for name, value in settings.items()
    }


def refuse_unused(grid: Grid, settings: Mapping[str, Any]) -> None:
    """`settings` are as the user gave them. A setting that some cell of `grid` uses is fine."""
    given = {name for name, value in settings.items() if value is not None}
    algorithms, networks = grid["algorithm"], grid["network"] if "network" in given else [None]
    if "trace" in given and "trace_decay" not in given:
        raise ValueError("trace has no effect without trace_decay, the λ of the traces")
    if "initial_q" in given and any(networks):
        raise ValueError(
            f"initial_q={grid['initial_q'][-1]!r} does not combine with network="
            f"{next(filter(None, networks))}: its values come from weights drawn from the seed"
        )
    if "update" in given and "step" in grid["update"]:
        if set(algorithms) == {"monte_carlo"}:
            raise ValueError(f"update='step' {_WAITS} algorithm='monte_carlo'")
        if all(network and network.episodes_per_update for network in networks):
            raise ValueError(f"update='step' {_WAITS} episodes_per_update")
    if "target_policy" in given and not any(map(averages, algorithms)):
        # Looking several steps ahead, any rule of the user's is corrected towards the policy.
        looks_ahead = any(
            uses({name: value}, name) for name in ("n_step", "trace_decay") for value in grid[name]
        )
        if not (looks_ahead and any(isinstance(each, UserRule) for each in algorithms)):
            raise ValueError(
                f"target_policy does not combine with algorithm={algorithms[0]!r}: only "
                "expected_sarsa and rules that read their probabilities average over a policy"
            )


_WAITS = "is not possible, as learning waits for the end of an episode with"


def averages(algorithm: str | UserRule) -> bool:
    """Whether the next state's value depends on the probabilities of its actions."""
    if isinstance(algorithm, UserRule):
        return algorithm.needs_policy
    return algorithm == "expected_sarsa"


def refuse_unknown(names: Iterable[str], known: Collection[str]) -> None:
    """Refuse the first of `names`, and suggest one of the `known` where it was likely meant."""
    for name in names:
        meanings = {other: each for each in known for other in _OTHER_NAMES.get(each, ())}
        meanings |= {each: each for each in known}
        near = difflib.get_close_matches(name.lower(), meanings, n=1, cutoff=_LIKELY)
        hint = f"; did you mean {meanings[near[0]]}?" if near else ""
        raise TypeError(f"this call has no setting or option called {name}{hint}")
