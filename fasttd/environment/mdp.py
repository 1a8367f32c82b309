"""A finite Markov decision process."""

import hashlib
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .outcomes import Outcomes


class MDP:
    """A finite Markov decision process."""

    outcomes: Outcomes
    legal: NDArray[np.bool_]
    start: NDArray[np.float64]
    gamma: float
    max_steps: int | None
    n_states: int
    n_actions: int
    state_labels: tuple[object, ...] | None = None
    action_labels: tuple[object, ...] | None = None

    def __init__(
        self,
        next_state: ArrayLike,
        reward: ArrayLike,
        *,
        probability: ArrayLike | None = None,
        terminated: ArrayLike | None = None,
        start: ArrayLike = 0,
        legal: ArrayLike | None = None,
        reward_sd: ArrayLike | None = None,
        gamma: float = 1.0,
        max_steps: int | None = None,
    ) -> None:
        shape = np.shape(next_state)
        self.n_states, self.n_actions = shape[:2]
        self.legal = np.ones(shape[:2], bool) if legal is None else np.array(legal, bool)
        weights = np.broadcast_to(1.0 if probability is None else probability, shape)
        keep = (np.atleast_3d(weights) > 0) & self.legal[:, :, None]

        def kept(values: ArrayLike, dtype: type) -> NDArray[np.generic]:
            return np.atleast_3d(np.broadcast_to(values, shape))[keep].astype(dtype)

        self.outcomes = Outcomes(
            np.concatenate([[0], keep.sum(2).cumsum()]),
            kept(next_state, np.int32),
            kept(weights, float),
            kept(reward, float),
            kept(False if terminated is None else terminated, bool),
            None if reward_sd is None else kept(reward_sd, float),
        )
        self.start = np.array(start if np.ndim(start) else np.arange(shape[0]) == start, float)
        self.gamma, self.max_steps = gamma, max_steps

    @cached_property
    def digest(self) -> str:
        """A fingerprint of the dynamics and the start distribution."""
        arrays = [array for array in (*self.outcomes, self.start) if array is not None]
        return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]
