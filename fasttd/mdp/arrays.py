"""Reading an MDP from (state, action) or (state, action, outcome) arrays."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import checks
from .draft import check_size, offsets_of
from .magnitudes import is_zero
from .outcomes import Outcomes

_DIMS = ("state", "action", "outcome")
_BYTES_PER_OUTCOME = 30


def read_arrays(
    next_state: ArrayLike,
    reward: ArrayLike,
    probability: ArrayLike | None = None,
    terminated: ArrayLike | None = None,
    legal: ArrayLike | None = None,
    reward_sd: ArrayLike | None = None,
) -> tuple[Outcomes, NDArray[np.bool_]]:
    """Give the outcomes that can happen, as a `Draft` holds them, and the mask of legal actions."""
    targets = real_numbers("next_state", next_state)
    if targets.dtype == bool:
        raise TypeError("next_state must hold state numbers, not booleans")
    if targets.ndim not in (2, 3) or not targets.size:
        raise ValueError(
            "next_state must be a (state, action) or (state, action, outcome) array with at "
            f"least one of each, not one of shape {targets.shape}"
        )
    given = targets.shape
    check_size(*given[:2])
    targets = np.atleast_3d(targets)
    if probability is None and targets.shape[2] > 1:
        raise ValueError(f"probability is needed, as next_state has {given[2]} outcomes an action")

    weights = real_numbers("probability", 1.0 if probability is None else probability)
    if weights.shape == given[2:] != ():
        weights = weights[None, None]
    possible = _spread("probability", ~np.asarray(is_zero(weights), bool), given)
    weights = _spread("probability", weights, given)
    checks.fits_in_memory("this MDP", 2 * targets.size, "leave out outcomes that cannot happen")
    mask = _flags("legal", _spread("legal", True if legal is None else legal, given[:2]), True)
    keep = possible & mask
    n_kept = int(np.count_nonzero(keep))
    checks.fits_in_memory("this MDP", n_kept * _BYTES_PER_OUTCOME, "it needs fewer outcomes")
    whole = n_kept == keep.size

    def kept(values: NDArray[Any], dtype: type) -> NDArray[Any]:
        if whole:
            return np.array(values, dtype, order="C").ravel()
        return np.asarray(values[keep], dtype)

    ends = _spread("terminated", False if terminated is None else terminated, given)
    outcomes = Outcomes(
        np.arange(0, n_kept + 1, keep.shape[2]) if whole else offsets_of(keep.sum(axis=2)),
        targets.ravel() if whole else targets[keep],
        kept(weights, float),
        kept(_spread("reward", reward, given), float),
        kept(_flags("terminated", ends, keep), bool),
        None if reward_sd is None else kept(_spread("reward_sd", reward_sd, given), float),
    )
    return outcomes, mask[:, :, 0].copy()


def real_numbers(name: str, value: object) -> NDArray[Any]:
    """Give an array of numbers. None may pad the entries that are ignored: it becomes NaN."""
    with suppress(TypeError, ValueError):
        value = array = np.asarray(value)
        if array.dtype == object and array.ndim:
            value = array.astype(float)
    return checks.numbers(name, value)


def _spread(name: str, value: object, shape: tuple[int, ...]) -> NDArray[Any]:
    """Broadcast to (state, action, outcome) from the left: NumPy would misread (state, action)."""
    array = real_numbers(name, value)
    full, padded = (*shape, 1)[:3], array.shape + (1,) * (3 - array.ndim)
    if array.ndim not in (0, 2, 3) or any(
        size not in (1, wanted) for size, wanted in zip(padded, full, strict=True)
    ):
        shapes = " or ".join(map(str, dict.fromkeys([shape, shape[:2]])))
        raise ValueError(
            f"{name} has shape {array.shape}; to match next_state it must be one value or have "
            f"shape {shapes}"
        )
    return np.broadcast_to(array.reshape(padded), full)


def _flags(name: str, values: NDArray[Any], used: NDArray[np.bool_] | bool) -> NDArray[np.bool_]:
    if values.dtype == bool:
        return values
    dims = _DIMS if values.shape[2] > 1 else _DIMS[:2]
    shape = values.shape[: len(dims)]
    bad = (values != 0) & (values != 1) & used
    checks.refuse(bad.reshape(shape), name, values.reshape(shape), dims, "it must be True or False")
    return np.asarray(values == 1)
