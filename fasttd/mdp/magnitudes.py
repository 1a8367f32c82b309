"""Numbers that stand for something else: a speck of rounding for 0, a huge penalty for "never"."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# No probability further from 0 than these is taken for rounding.
LARGEST_RESIDUE = 2.0**-50
_LOWEST_RESIDUE, _LOWEST_FLOAT32_RESIDUE = -1e-12, -1e-6
_RESIDUE_STEP = 2.0**-62


def is_zero(probability: Any) -> Any:
    """Whether a probability, or each of an array, is 0 or what rounding leaves of 1 - 0.8 - 0.2.

    Such a residue may be positive. It then has only a few binary digits, because the subtraction
    cancelled the others, and that tells it from a chance that is really tiny, such as 1e-16.
    """
    single = getattr(probability, "dtype", None) == np.float32
    lowest = _LOWEST_FLOAT32_RESIDUE if single else _LOWEST_RESIDUE
    zero = (probability >= lowest) & (probability <= LARGEST_RESIDUE)
    if not isinstance(zero, np.ndarray):
        return zero and (probability <= 0 or float(probability) % _RESIDUE_STEP == 0)
    if (specks := zero & (probability > 0)).any():
        zero[specks] = probability[specks].astype(float) % _RESIDUE_STEP == 0
    return zero


def huge_penalties(reward: NDArray[np.float64], ratio: float = 1e6) -> NDArray[np.bool_]:
    """Mark the costs that are over `ratio` times the size of every other reward, and of 1.

    Some other reward must differ from 0, so a problem whose rewards are all large has none.
    """
    finite = np.isfinite(reward)
    least = max(1.0, float(reward.max(initial=0, where=finite)))
    if reward.min(initial=0, where=finite) / ratio < -least:
        costs = np.unique(-reward[finite & (reward < 0)])
        after_gap = costs / ratio > np.maximum(np.append(0, costs[:-1]), least)
        after_gap[0] &= (reward > 0).any()
        if after_gap.any():
            return reward <= -float(costs[after_gap.argmax()])
    return np.zeros(reward.shape, bool)
