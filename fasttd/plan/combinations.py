"""Which settings combine."""

from collections.abc import Callable, Mapping
from typing import Any

from ..kernels.job import Clock
from ..kernels.targets import RULES
from ..learners.user_rule import UserRule
from ..schedules import Schedule
from .experiment import Experiment
from .settings import SETTINGS

_ONE_STEP = "a network learns from one-step targets"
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
    ("n_step", "network", _ONE_STEP),
    ("trace_decay", "network", _ONE_STEP),
    ("monte_carlo", "network", _ONE_STEP),
    (
        "planning_steps",
        "network",
        "give the network a replay buffer to learn from remembered steps",
    ),
    ("features", "network", "give the features to the Network, or leave it out for linear values"),
]


def needs_action(algorithm: str | UserRule) -> bool:
    rule = algorithm if isinstance(algorithm, UserRule) else RULES.get(algorithm)
    return rule is not None and rule.needs_action


def refuse_clashes(cell: Mapping[str, Any], experiment: Experiment, target_policy: object) -> None:
    """Check `cell`, which stands for all cells of its kind."""

    def clash(first: str, second: str, reason: str) -> ValueError:
        return ValueError(
            f"{spelled(cell, first)} does not combine with {spelled(cell, second)}: {reason}"
        )

    for first, second, reason in _CLASHES:
        if uses(cell, first) and uses(cell, second):
            raise clash(first, second, reason)
    for waits in ("monte_carlo", "update"):
        if uses(cell, waits) and cell["max_steps"] is None:
            raise ValueError(
                f"{spelled(cell, waits)} needs max_steps: a frozen policy can loop for ever"
            )
    for approximation in ("network", "features"):
        if uses(cell, approximation) and clock_of(cell["alpha"]) == "visit":
            raise clash("alpha", approximation, "an update moves many values at once")
    if uses(cell, "exploring_starts") and "online_regret" in experiment.record:
        raise ValueError(
            "exploring_starts does not combine with record='online_regret', which is measured "
            "from the environment's own starts"
        )
    if network := cell.get("network"):
        _refuse_for_network(cell, network, experiment, clash)


def _refuse_for_network(
    cell: Mapping[str, Any],
    network: Any,
    experiment: Experiment,
    clash: Callable[[str, str, str], ValueError],
) -> None:
    if uses(cell, "next_action") and network.replays:
        raise clash(
            "next_action",
            "network",
            "it is on-policy, and the next actions in a replay buffer were chosen by older "
            "policies; leave replay out to learn from the newest batch, or use expected_sarsa",
        )
    if uses(cell, "double_q") and network.target_every is None:
        raise clash(
            "double_q",
            "network",
            "Double DQN values the best action with the target network, so set target_every",
        )
    if network.episodes_per_update:
        setting = f"episodes_per_update={network.episodes_per_update}"
        if cell["max_steps"] is None:
            raise ValueError(f"{setting} needs max_steps: a frozen policy can loop for ever")
        if network.episodes_per_update > experiment.budget:
            raise ValueError(
                f"{setting} is never reached in {experiment.unit}s={experiment.budget}"
            )


def uses(cell: Mapping[str, Any], feature: str) -> bool:
    if feature in SETTINGS:
        return bool(cell.get(feature) != SETTINGS[feature].default)
    algorithm = cell["algorithm"]
    if feature == "next_action":
        return needs_action(algorithm)
    return bool(algorithm == feature)


def spelled(cell: Mapping[str, Any], feature: str) -> str:
    name = feature if feature in SETTINGS else "algorithm"
    return f"{name}={cell[name]!r}"


def clock_of(value: object) -> Clock:
    return value.clock if isinstance(value, Schedule) else "constant"
