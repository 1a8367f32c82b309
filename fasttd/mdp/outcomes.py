"""The outcomes of every state and action, stored as compressed sparse rows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Outcomes(NamedTuple):
    """Pair `p = state * n_actions + action` owns the entries `offsets[p]:offsets[p + 1]`.

    An illegal pair owns none, and a legal one at least one. Probabilities are positive and total
    one for each legal pair. Every array is contiguous and read-only.
    """

    offsets: NDArray[np.int64]
    next_state: NDArray[np.int32]
    probability: NDArray[np.float64]
    reward: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    reward_sd: NDArray[np.float64] | None

    def span(self, pair: int) -> slice:
        """The entries that one pair owns."""
        return slice(int(self.offsets[pair]), int(self.offsets[pair + 1]))
