"""A checked description of a sweep: everything about it but the seeds and where it runs."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import checks
from ..learners.user_rule import UserRule
from ..mdp.mdp import MDP, reach
from .combinations import kind_of, refuse_clashes, waits_for_episode
from .design import Grid
from .experiment import Experiment
from .settings import Table

_BYTES_PER_CELL = 500


class Group(NamedTuple):
    """Cells that can share a call of a kernel, and the settings of one of them."""

    example: dict[str, Any]
    cells: NDArray[np.int64]


@dataclass(frozen=True)
class Plan:
    env: MDP
    grid: Grid
    experiment: Experiment
    behaviour_policy: Table | None = None
    target_policy: Table | Literal["greedy"] | None = None
    round: int = 0
    """Picks other random streams for the same seeds."""

    def __post_init__(self) -> None:
        size = self.grid.size
        checks.fits_in_memory(
            f"a grid of {size:,} cells", _BYTES_PER_CELL * size, "sweep fewer values"
        )
        for example, _ in self.groups():
            refuse_clashes(example)
            if (setting := waits_for_episode(example)) and self.experiment.max_steps is None:
                raise ValueError(f"{setting} needs max_steps: a frozen policy can loop for ever")
            if example.get("network"):
                from .networks import refuse_misfits

                refuse_misfits(self.env, self.experiment, example)
        self._refuse_endless_policy()

    def _refuse_endless_policy(self) -> None:
        policy, experiment = self.behaviour_policy, self.experiment
        if policy is None or experiment.unit == "step" or experiment.max_steps is not None:
            return
        if 0 in self.grid["epsilon"] and not reach(self.env, policy.entries > 0)[1]:
            raise ValueError(
                f"episodes={experiment.budget} can never be reached, as the policy ends no "
                "episode; set max_steps, or an epsilon above 0"
            )

    def groups(self) -> list[Group]:
        return [Group(*group) for group in self.grid.split(kind_of)]

    @property
    def guard(self) -> int:
        """Without `max_steps`, an episode this long is taken never to end."""
        return max(10**8, 1000 * self.env.legal.size)

    def describe(self) -> dict[str, object]:
        """The settings as plain data. Plans that are described alike give the same runs."""
        described: dict[str, object] = {
            name: axis.labels if axis.swept else axis.labels[0]
            for name, axis in self.grid.axes.items()
        }
        for name in ("behaviour_policy", "target_policy"):
            if policy := getattr(self, name):
                described[name] = str(policy)
        if rules := [rule for rule in self.grid["algorithm"] if isinstance(rule, UserRule)]:
            described["rules"] = {str(rule): rule.digest for rule in rules}
        return described | self.experiment.describe()
