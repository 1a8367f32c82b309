"""Values that change during a run: for `alpha`, `epsilon`, `temperature` or a learner's floats.

A schedule is a function of t, the number of episodes or steps that came before.

>>> linear(1.0, 0.1, over=3).values(5).round(3)
array([1. , 0.7, 0.4, 0.1, 0.1])
"""

import hashlib
import math
from dataclasses import dataclass, field
from typing import Literal, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import checks
from .kernels.runtime.schedules import FORMULA, Clock, tabulator

__all__ = ["Schedule", "exponential", "linear", "polynomial", "sequence", "visit_count"]

By = Literal["episode", "step"]


@dataclass(frozen=True, repr=False)
class Schedule:
    """Made by the functions of this module. Its `label` stands for it in results."""

    label: str
    clock: Clock
    start: float
    low: float
    high: float
    slope: float = 0.0
    decay: float = 0.0
    power: float = 0.0
    settles: float = math.inf
    """The t from which the value no longer changes."""
    listed: NDArray[np.float64] | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        return self.label

    def values(self, count: int) -> NDArray[np.float64]:
        """The values at t = 0 to `count` - 1."""
        count = checks.whole("count", count)
        checks.fits_in_memory(f"count={count}", 8 * count, "ask for fewer values")
        if self.listed is not None:
            return self.listed.take(np.arange(count), mode="clip")
        values = np.empty(count)
        tabulator()({"formula": self.formula, "values": values, "count": count})
        return values

    @property
    def formula(self) -> NDArray[np.float64]:
        """The parameters of the one formula that all schedules but `sequence` share."""
        return np.array([getattr(self, name) for name in FORMULA], float)


def linear(start: float, end: float, over: int, by: By = "episode") -> Schedule:
    """start + (end - start) t / over, and `end` once `over` episodes or steps have passed."""
    start, end, over = _level("start", start), _level("end", end), checks.whole("over", over)
    label = _label("linear", by, start, end, over=over)
    low, high = sorted([start, end])
    return Schedule(label, by, start, low, high, slope=(end - start) / over, settles=over + 1)


def exponential(start: float, rate: float, end: float = 0, by: By = "episode") -> Schedule:
    """max(end, start × rateᵗ)."""
    start = _level("start", start)
    end, rate = _level("end", end, start), _level("rate", rate, 1)
    decay = -math.log(rate) if rate else 1e3
    settles = _log_ratio(start, end) / decay + 2 if decay else 0
    label = _label("exponential", by, start, rate=rate, end=end)
    return Schedule(label, by, start, end, start, decay=decay, settles=settles)


def polynomial(start: float, power: float = 1, end: float = 0, by: By = "episode") -> Schedule:
    """max(end, start / (t + 1)^power)."""
    start, power = _level("start", start), _level("power", power)
    end = _level("end", end, start)
    settles = math.exp(min(_log_ratio(start, end) / power, 700)) + 2 if power else 0
    label = _label("polynomial", by, start, power=power, end=end)
    return Schedule(label, by, start, end, start, power=power, settles=settles)


def visit_count(power: float = 1) -> Schedule:
    """1 / n^power at the nth update of a pair, for α, or else at the nth visit to a state."""
    power = _level("power", power)
    return Schedule(f"visit_count({power:.12g})", "visit", 1.0, 0.0, 1.0, power=power)


def sequence(values: ArrayLike, by: By = "episode") -> Schedule:
    """Your own value for each episode or step. The last one holds from then on."""
    listed = checks.numbers("values", values).astype(float)
    if listed.ndim != 1 or not listed.size:
        raise ValueError(f"values must be a flat list of numbers, not of shape {listed.shape}")
    bad = ~(np.isfinite(listed) & (listed >= 0))
    checks.refuse(bad, "values", listed, ["position"], "each must be finite and at least 0")
    listed.setflags(write=False)
    digest = hashlib.sha256(listed.data).hexdigest()[:8]
    label = _label("sequence", by, f"{listed[0]:g} to {listed[-1]:g} in {len(listed)}, #{digest}")
    low, high = listed.min(), listed.max()
    return Schedule(label, by, listed[0], low, high, settles=len(listed) - 1, listed=listed)


def _level(name: str, value: object, high: float = math.inf) -> float:
    return checks.rounded(checks.number(name, value, 0, high))


def _log_ratio(start: float, end: float) -> float:
    """ln(start / end), up to the 700 past which the kernels' exp gives 0."""
    return min(math.log(start) - math.log(end), 700) if end else 700


def _label(name: str, by: object, *values: float | str, **named: float) -> str:
    by = cast(By, checks.choice("by", by, ("episode", "step")))
    parts = [value if isinstance(value, str) else f"{value:.12g}" for value in values]
    parts += [f"{key}={value:.12g}" for key, value in named.items() if value]
    return f"{name}({', '.join(parts + ['by step'] * (by == 'step'))})"
