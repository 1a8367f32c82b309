"""How long each run lasts, and what is kept of it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from .. import checks
from ..mdp.mdp import MDP

CONTROL_RECORDS = ("returns", "lengths", "q", "regret", "q_error", "visits", "weights")
PREDICTION_RECORDS = ("v", "rms_error", "returns", "lengths")
_STEP_RECORDS = ("rewards", "episodes")
_CURVES = ("returns", "lengths", "regret", "q_error", "rms_error", *_STEP_RECORDS)


class Output(NamedTuple):
    """One variable of a result, as far as a single run is concerned."""

    dims: tuple[str, ...]
    shape: tuple[int, ...]
    dtype: type

    @property
    def nbytes(self) -> int:
        return 8 * math.prod(self.shape)


@dataclass(frozen=True)
class Experiment:
    unit: Literal["episode", "step"]
    budget: int
    window: int
    max_steps: int | None
    record: tuple[str, ...]
    n_weights: int = 0
    """Of the largest network."""

    @classmethod
    def read(
        cls,
        env: MDP,
        *,
        episodes: object,
        steps: object = None,
        max_steps: object,
        window: object = None,
        record: Any = (),
        recordable: Sequence[str] = CONTROL_RECORDS,
        n_weights: int = 0,
    ) -> Self:
        if (episodes is None) == (steps is None):
            raise TypeError(f"give exactly one of episodes and steps, not {episodes=} and {steps=}")
        unit: Literal["episode", "step"] = "step" if episodes is None else "episode"
        budget = checks.whole(f"{unit}s", steps if episodes is None else episodes, high=2**53)
        window = 1 if window is None else checks.whole("window", window)
        if budget % window:
            raise ValueError(f"window={window} must divide {unit}s={budget}")
        limit = env.max_steps if max_steps is None else checks.whole("max_steps", max_steps)
        if unit == "episode" and limit is None and not env.can_end:
            raise ValueError(
                f"episodes={budget} can never be reached, as no episode of this environment can "
                "end; set max_steps, or give the budget as steps"
            )
        recordable = (*recordable, *_STEP_RECORDS) if unit == "step" else recordable
        names = [record] if isinstance(record, str) or not isinstance(record, Iterable) else record
        chosen = {checks.choice("record", name, recordable) for name in names}
        if "weights" in chosen and not n_weights:
            raise ValueError("record='weights' needs a network; a table is recorded as 'q'")
        kept = tuple(name for name in recordable if name in chosen)
        return cls(unit, budget, window, limit, kept, n_weights)

    def outputs(self, env: MDP) -> Mapping[str, Output]:
        curve = Output((self.unit,), (self.budget // self.window,), np.float64)
        table = ("state", "action"), env.legal.shape
        kinds = {
            **dict.fromkeys(_CURVES, curve),
            "q": Output(*table, np.float64),
            "visits": Output(*table, np.int64),
            "v": Output(("state",), (env.n_states,), np.float64),
            "weights": Output(("weight_index",), (self.n_weights,), np.float64),
        }
        outputs = {name: kinds[name] for name in self.record}
        if "regret" in outputs:
            outputs["never_ends"] = curve
        if self.unit == "step" and outputs.keys() & {"returns", "lengths"}:
            outputs["rewards"] = outputs["episodes"] = curve
        count = Output((), (), np.int64)
        flag = Output((), (), np.bool_)
        return outputs | {"truncations": count, "total_steps": count, "diverged": flag}

    def describe(self) -> dict[str, object]:
        return {
            f"{self.unit}s": self.budget,
            "max_steps": self.max_steps,
            "window": self.window,
            "record": list(self.record),
        }
