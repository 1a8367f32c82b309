"""Student's interval for a mean over seeds: mean ± t(n - 1) · sd / √n."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit  # The quantile of scipy.stats.t, at a fraction of the import.

from .. import checks
from .blocks import row_blocks
from .runs import Floats


class Estimate(NamedTuple):
    mean: Floats
    ci_low: Floats
    ci_high: Floats
    std: Floats


def checked_confidence(confidence: object) -> float:
    level = checks.number("confidence", confidence)
    if not 0 < level < 1:
        raise ValueError(f"confidence must lie between 0 and 1, such as 0.95, not {confidence!r}")
    return level


def from_moments(
    mean: Floats, squares: Floats, count: int | NDArray[Any], confidence: float
) -> Estimate:
    """Estimate from `count` values whose squared deviations from `mean` total `squares`."""
    with np.errstate(invalid="ignore", divide="ignore"):
        std = np.sqrt(squares / (count - 1))
        margin = stdtrit(count - 1, (1 + confidence) / 2) * std / np.sqrt(count)
    # One infinite run proves that the expectation is infinite.
    margin = np.where(np.isinf(mean), 0, margin)
    return Estimate(mean, mean - margin, mean + margin, std)


def estimate(scores: Floats, confidence: float) -> Estimate:
    """Estimate the mean of each row of a `(setting, seed)` table."""
    mean, squares = np.empty((2, len(scores)))
    with np.errstate(invalid="ignore", over="ignore"):
        for rows in row_blocks(*scores.shape):
            mean[rows] = scores[rows].mean(axis=1)
            deviations = scores[rows] - mean[rows, None]
            squares[rows] = np.einsum("ij,ij->i", deviations, deviations)
    return from_moments(mean, squares, scores.shape[1], confidence)
