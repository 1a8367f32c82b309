"""For `initial_q`, `initial_v` and `initial_weights`. Each seed draws every entry afresh."""

from dataclasses import dataclass
from typing import Literal

from . import checks

__all__ = ["Distribution", "normal", "uniform"]


@dataclass(frozen=True, repr=False)
class Distribution:
    """`location` plus `spread` times a draw from N(0, 1) or U[0, 1)."""

    label: str
    kind: Literal["normal", "uniform"]
    location: float
    spread: float

    def __repr__(self) -> str:
        return self.label


def normal(mean: float = 0, sd: float = 1) -> Distribution:
    """The Gaussian distribution.

    >>> normal(0, 0.1)
    normal(0, 0.1)
    """
    mean, sd = (
        checks.rounded(checks.number("mean", mean)),
        checks.rounded(checks.number("sd", sd, 0)),
    )
    return Distribution(f"normal({mean:.12g}, {sd:.12g})", "normal", mean, sd)


def uniform(low: float = 0, high: float = 1) -> Distribution:
    """The uniform distribution from `low` to `high`."""
    low = checks.number("low", low)
    low, high = checks.rounded(low), checks.rounded(checks.number("high", high, low))
    spread = checks.number("high - low", high - low)
    return Distribution(f"uniform({low:.12g}, {high:.12g})", "uniform", low, spread)
