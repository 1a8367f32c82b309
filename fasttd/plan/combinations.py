"""Which settings combine. An algorithm counts by what it does, and never by its name."""

from collections.abc import Mapping
from typing import Any

from ..kernels.recipe import ONLINE, Recipe
from ..learners.algorithm import Algorithm
from .experiment import Experiment
from .settings import SETTINGS

type Cell = Mapping[str, Any]

_ONE_STEP = "a network learns from one-step targets"
_TO_THE_END = "its returns already run to the end of the episode"
_OWN_UPDATE = "it defines `learn`, and so makes its own update from each single step"
_CLASHES = [
    ("n_step", "trace_decay", "they are two ways to look several steps ahead"),
    ("planning_steps", "n_step", "planned steps do not form a trajectory"),
    ("planning_steps", "trace_decay", "planned steps do not form a trajectory"),
    ("planning_steps", "whole_episodes", "a planned step has no return"),
    ("whole_episodes", "n_step", _TO_THE_END),
    ("whole_episodes", "trace_decay", _TO_THE_END),
    ("own_update", "n_step", _OWN_UPDATE),
    ("own_update", "trace_decay", _OWN_UPDATE),
    ("n_step", "network", _ONE_STEP),
    ("trace_decay", "network", _ONE_STEP),
    ("whole_episodes", "network", _ONE_STEP),
    ("own_update", "network", "it defines `learn`, where a network takes only `next_value`"),
    (
        "planning_steps",
        "network",
        "give the network a replay buffer to learn from remembered steps",
    ),
    ("features", "network", "give the features to the Network, or leave it out for linear values"),
]


def refuse_clashes(cell: Cell, experiment: Experiment) -> None:
    """Check `cell`, which stands for all cells of its kind, before its algorithm is traced."""
    for first, second, reason in _CLASHES:
        if uses(cell, first) and uses(cell, second):
            raise _clash(cell, first, second, reason)
    if uses(cell, "own_update") and uses(cell, "whole_episodes"):
        raise ValueError(f"{spelled(cell, 'algorithm')} cannot set whole_episodes: {_OWN_UPDATE}")
    for waits in ("whole_episodes", "update"):
        if uses(cell, waits) and cell["max_steps"] is None:
            raise ValueError(
                f"{spelled(cell, waits)} needs max_steps: a frozen policy can loop for ever"
            )
    for approximation in ("network", "features"):
        if uses(cell, approximation) and getattr(cell["alpha"], "clock", None) == "visit":
            raise _clash(cell, "alpha", approximation, "an update moves many values at once")
    if uses(cell, "features") and uses(cell, "trace_decay") and cell["trace"] == "replacing":
        entries = cell["features"].matrix_for(cell["env"]).data
        if (entries != entries[:1]).any():
            reason = "replacing needs features that are either on or off; use 'dutch'"
            raise _clash(cell, "trace", "features", reason)
    if cell["algorithm"].predicts and cell.get("correction") == "watkins":
        raise ValueError(
            "correction='watkins' needs a greedy action, and prediction learns no action values; "
            "use 'tree', 'importance' or 'retrace'"
        )
    if uses(cell, "exploring_starts") and "online_regret" in experiment.record:
        raise ValueError(
            "exploring_starts does not combine with record='online_regret', which is measured "
            "from the environment's own starts"
        )
    if (network := cell.get("network")) and network.episodes_per_update:
        setting = f"episodes_per_update={network.episodes_per_update}"
        if cell["max_steps"] is None:
            raise ValueError(f"{setting} needs max_steps: a frozen policy can loop for ever")
        if network.episodes_per_update > experiment.budget:
            raise ValueError(
                f"{setting} is never reached in {experiment.unit}s={experiment.budget}"
            )


def refuse_unmet_needs(cell: Cell, recipe: Recipe) -> None:
    """Check that the settings give the algorithm what its trace reads."""
    network = cell.get("network")
    if recipe.chooses_ahead and uses(cell, "planning_steps"):
        raise _clash(cell, "planning_steps", "algorithm", "a planned step has no next action")
    updates = recipe.learn, recipe.move_toward
    if getattr(cell["alpha"], "clock", None) == "visit" and any(
        "alpha" in each.details("setting") for each in recipe.routines() if each not in updates
    ):
        reason = "it reads self.alpha outside `learn`, where no pair is being updated"
        raise _clash(cell, "alpha", "algorithm", reason)
    if recipe.chooses_ahead and network and network.replays:
        raise _clash(
            cell,
            "algorithm",
            "network",
            "it is on-policy, and the next actions in a replay buffer were chosen by older "
            "policies; leave replay out to learn from the newest batch, or use expected_sarsa",
        )
    if network and network.target_every is None and ONLINE in recipe.details("read", "row"):
        raise _clash(
            cell,
            "algorithm",
            "network",
            "it holds the online network against the target network, so set target_every",
        )


def uses(cell: Cell, trait: str) -> bool:
    """`trait` is a setting, or "whole_episodes" or "own_update" of the algorithm."""
    if trait in SETTINGS:
        return bool(cell.get(trait) != SETTINGS[trait].default)
    algorithm: Algorithm = cell["algorithm"]
    if trait == "whole_episodes":
        return algorithm.learner.whole_episodes
    stands_aside = uses(cell, "network") and algorithm.with_network is not None
    return algorithm.overrides_learn and not stands_aside


def spelled(cell: Cell, trait: str) -> str:
    """The argument behind `trait`, as the user wrote it."""
    if trait in SETTINGS and trait != "algorithm":
        return f"{trait}={cell[trait]!r}"
    algorithm: Algorithm = cell["algorithm"]
    return f"algorithm={algorithm.name!r}" if algorithm.is_built_in else f"algorithm={algorithm}"


def _clash(cell: Cell, first: str, second: str, reason: str) -> ValueError:
    return ValueError(
        f"{spelled(cell, first)} does not combine with {spelled(cell, second)}: {reason}"
    )
