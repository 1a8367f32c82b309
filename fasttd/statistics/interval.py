"""Confidence intervals for a mean over seeds.

Student's interval, mean ± t · sd / √n, assumes no skew. The scores of learners are often skewed,
with a few runs far worse than the rest, and it then misses on the side of those runs. Each end is
therefore moved out to that of Hall's interval wherever that lies further (P. Hall, "On the removal
of skewness by transformation", 1992). Shares get Wilson's interval, which has some width even if
every run came out alike.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit  # Quantiles, without the slow import of scipy.stats.

from .. import checks
from .blocks import Floats, row_blocks


class Estimate(NamedTuple):
    mean: Floats
    ci_low: Floats
    ci_high: Floats
    std: Floats


class Moments:
    """Sums of the first three powers of each row's values, which arrive some columns at a time."""

    def __init__(self, rows: int) -> None:
        self._count = 0
        self._origin, self._powers = np.zeros(rows), np.zeros((3, rows))

    @np.errstate(invalid="ignore", over="ignore")
    def add(self, values: Floats) -> None:
        if self._count == 0:
            # Powers taken about a point near the mean lose no digits when they are centred later.
            self._origin = np.nan_to_num(values.mean(axis=1), nan=0, posinf=0, neginf=0)
        offsets = values - self._origin[:, None]
        self._powers[0] += offsets.sum(axis=1)
        self._powers[1] += np.einsum("ij,ij->i", offsets, offsets)
        self._powers[2] += np.einsum("ij,ij,ij->i", offsets, offsets, offsets)
        self._count += values.shape[1]

    @np.errstate(invalid="ignore", divide="ignore", over="ignore")
    def estimate(self, confidence: float, share: bool = False) -> Estimate:
        n = self._count
        shift, square, cube = self._powers / n
        mean = self._origin + shift
        std = np.sqrt(np.maximum(square - shift**2, 0) * n / (n - 1))
        if share and n > 1:
            return Estimate(mean, *_wilson(mean, n, confidence), std)
        skew = (cube - 3 * shift * square + 2 * shift**3) / std**3
        skew *= n**2 / max((n - 1) * (n - 2), 1)  # A small sample understates it.
        student = stdtrit(n - 1, (1 + confidence) / 2) / np.sqrt(n)  # In standard deviations.
        below = std * np.fmax(student, _hall(student, skew, n))
        above = std * np.fmax(student, -_hall(-student, skew, n))
        # One infinite run proves that the expectation is infinite.
        below, above = np.where(np.isinf(mean), 0, [below, above])
        return Estimate(mean, mean - below, mean + above, std)


def checked_confidence(confidence: object) -> float:
    level = checks.number("confidence", confidence)
    if not 0 < level < 1:
        raise ValueError(f"confidence must lie between 0 and 1, such as 0.95, not {confidence!r}")
    return level


def estimate(scores: Floats, confidence: float, share: bool = False) -> Estimate:
    """Estimate the mean of each row of a `(setting, seed)` table."""
    parts = []
    for rows in row_blocks(*scores.shape):
        moments = Moments(len(scores[rows]))
        moments.add(scores[rows])
        parts.append(moments.estimate(confidence, share))
    return Estimate(*np.concatenate(parts, axis=1))


def estimate_share_difference(differences: Floats, confidence: float) -> Estimate:
    """Estimate the mean of each row of paired differences between two shares.

    It is the share of pairs in which the first leads, less the share in which it trails. The
    margins of their two Wilson intervals are combined as the errors of a difference are.
    """
    plain, n = estimate(differences, confidence), differences.shape[1]
    if n == 1:
        return plain
    leads = np.maximum(differences, 0).mean(axis=1)
    trails = np.maximum(-differences, 0).mean(axis=1)
    # No pair both leads and trails, which fixes the correlation of the two shares.
    correlation = -np.sqrt(leads * trails / np.maximum((1 - leads) * (1 - trails), 1e-300))
    margins = np.abs(np.array(_wilson(leads, n, confidence)) - leads)
    opposite = np.abs(np.array(_wilson(trails, n, confidence))[::-1] - trails)
    below, above = np.sqrt(margins**2 + opposite**2 - 2 * correlation * margins * opposite)
    return plain._replace(ci_low=plain.mean - below, ci_high=plain.mean + above)


def _hall(quantile: float, skew: Floats, n: int) -> Floats:
    """Solve Hall's cubic, x + skew·x²/3 + skew²·x³/27 + skew/6n = `quantile`, for x."""
    target = quantile - skew / (6 * n)
    root = np.cbrt(1 + skew * target)
    solution: Floats = 3 * target / (root**2 + root + 1)  # 3 (root - 1) / skew, safe at no skew.
    return solution


def _wilson(share: Floats, n: int, confidence: float) -> tuple[Floats, Floats]:
    weight = ndtri((1 + confidence) / 2) ** 2 / n
    centre = (share + weight / 2) / (1 + weight)
    margin = np.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    # Rounding must not leave a share of exactly 0 or 1 outside its own interval.
    return np.clip(centre - margin, 0, share), np.clip(centre + margin, share, 1)
