"""How long each run lasts, which seeds it has, and what is kept of it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from .. import checks
from ..mdp.mdp import MDP
from .design import Design
from .measures import MEASURES, OVER_TIME
from .own import own_tables

Seeds = NDArray[np.int64]

_FEWEST_EVAL_STEPS = 100


@dataclass(frozen=True)
class Experiment:
    unit: Literal["episode", "step"]
    budget: int
    window: int
    record: tuple[str, ...] = ()
    eval_steps: int | None = None

    @classmethod
    def read(cls, call: str, arguments: Mapping[str, Any], design: Design) -> Self:
        episodes, steps, window, eval_steps = map(
            arguments.get, ("episodes", "steps", "window", "eval_steps")
        )
        record = arguments.get("record", ())
        if (episodes is None) == (steps is None):
            raise TypeError(f"give exactly one of episodes and steps, not {episodes=} and {steps=}")
        unit: Literal["episode", "step"] = "step" if episodes is None else "episode"
        budget = checks.whole(f"{unit}s", steps if episodes is None else episodes, high=2**53)
        window = 1 if window is None else checks.whole("window", window)
        if budget % window:
            raise ValueError(f"window={window} must divide {unit}s={budget}")
        options = _recordable(call, unit, own_tables(dict.fromkeys(design["algorithm"])))
        names = [record] if isinstance(record, str) or not isinstance(record, Iterable) else record
        chosen = {checks.choice("record", name, options) for name in names}
        if eval_steps is not None and "greedy_return" not in chosen:
            raise ValueError("eval_steps has no effect unless record has 'greedy_return'")
        limit = None if eval_steps is None else checks.whole("eval_steps", eval_steps)
        return cls(unit, budget, window, tuple(name for name in options if name in chosen), limit)

    @property
    def n_windows(self) -> int:
        return self.budget // self.window

    @property
    def times(self) -> NDArray[np.int64]:
        """The last episode or step of each window."""
        return np.arange(1, self.n_windows + 1) * self.window

    @property
    def judged(self) -> list[str]:
        """The recorded measures that hold a run's values against an exact answer."""
        return [name for name in self.record if name in MEASURES and MEASURES[name].judges_values]


def eval_steps_for(env: MDP, eval_steps: int | None, max_steps: int | None) -> int:
    """By default there is room for any path that visits no state more than twice."""
    return eval_steps or max_steps or max(_FEWEST_EVAL_STEPS, 2 * env.n_states)


def _recordable(call: str, unit: str, own: Sequence[str]) -> list[str]:
    measures = {
        name: measure
        for name, measure in MEASURES.items()
        if call in measure.calls and (unit == "step" or not measure.needs_steps)
    }
    tables = [*(name for name, measure in measures.items() if measure.is_table), *own]
    if call == "learn_from":  # It has no windows.
        return tables
    return [*measures, *own, *(name + OVER_TIME for name in tables)]


def read_seeds(seeds: Any) -> Seeds:
    if isinstance(seeds, list | tuple) and any(isinstance(seed, list | tuple) for seed in seeds):
        raise ValueError(f"seeds must be a count or a flat list, not {seeds!r:.80}")
    if np.ndim(seeds if not isinstance(seeds, range) else []) == 0:
        seeds = range(checks.whole("seeds", seeds))
    if isinstance(seeds, range) and seeds and 0 <= seeds.start < seeds.stop < 2**63:
        checks.fits_in_memory(f"seeds={len(seeds)}", 40 * len(seeds), "use fewer seeds")
        return np.arange(seeds.start, seeds.stop, seeds.step, dtype=np.int64)
    array = np.asarray(seeds)
    if array.ndim != 1 or not array.size:
        raise ValueError(
            f"seeds must be a count or a flat list that is not empty, not {seeds!r:.80}"
        )
    if array.dtype.kind not in "iu" or array.min() < 0 or array.max() >= 2**63:
        array = np.array(
            [checks.whole(f"seeds[{i}]", s, 0, 2**63 - 1) for i, s in enumerate(seeds)]
        )
    ordered = np.sort(array)
    if (repeated := ordered[1:][ordered[1:] == ordered[:-1]]).size:
        raise ValueError(f"seeds has {repeated[0]} more than once; the runs would be identical")
    return array.astype(np.int64)
