"""Which settings combine."""

from collections.abc import Hashable, Mapping
from typing import Any

from ..distributions import Distribution
from ..kernels.job import Clock
from ..kernels.targets import RULES
from ..learners.user_rule import UserRule
from ..schedules import Schedule

NEUTRAL = {"update": "step", "n_step": 1, "trace_decay": 0.0, "planning_steps": 0}
"""The values at which these settings leave one-step learning as it is."""

_CLASHES = [
    ("n_step", "trace_decay", "they are two ways to look several steps ahead"),
    ("planning_steps", "n_step", "planned steps do not form a trajectory"),
    ("planning_steps", "trace_decay", "planned steps do not form a trajectory"),
    ("planning_steps", "next_action", "a planned step has no next action"),
    ("planning_steps", "monte_carlo", "a planned step has no return"),
    ("monte_carlo", "n_step", "Monte Carlo already looks to the end of the episode"),
    ("monte_carlo", "trace_decay", "Monte Carlo already looks to the end of the episode"),
    ("double_q", "n_step", "each step updates only one of its two tables"),
    ("double_q", "trace_decay", "each step updates only one of its two tables"),
]


def kind_of(name: str, value: Any) -> Hashable:
    """Values of the same kind share a kernel and a call of it."""
    if name in ("algorithm", "update", "n_step", "trace", "planning_steps", "network"):
        return value  # type: ignore[no-any-return]
    if name == "trace_decay":
        return bool(value)
    return value.kind if isinstance(value, Distribution) else clock_of(value)


def needs_action(algorithm: str | UserRule) -> bool:
    rule = algorithm if isinstance(algorithm, UserRule) else RULES.get(algorithm)
    return rule is not None and rule.needs_action


def waits_for_episode(cell: Mapping[str, Any]) -> str | None:
    """Name the setting, if any, that keeps the table frozen until the episode ends."""
    return next(
        (spelled(cell, name) for name in ("monte_carlo", "update") if uses(cell, name)), None
    )


def refuse_clashes(cell: Mapping[str, Any]) -> None:
    for first, second, reason in _CLASHES:
        if uses(cell, first) and uses(cell, second):
            raise ValueError(
                f"{spelled(cell, first)} does not combine with {spelled(cell, second)}: {reason}"
            )


def uses(cell: Mapping[str, Any], feature: str) -> bool:
    if feature in NEUTRAL:
        return bool(cell.get(feature, NEUTRAL[feature]) != NEUTRAL[feature])
    algorithm = cell["algorithm"]
    if feature == "next_action":
        return needs_action(algorithm)
    return bool(algorithm == feature)


def spelled(cell: Mapping[str, Any], feature: str) -> str:
    name = feature if feature in NEUTRAL else "algorithm"
    return f"{name}={cell[name]!r}"


def clock_of(value: object) -> Clock:
    return value.clock if isinstance(value, Schedule) else "constant"
