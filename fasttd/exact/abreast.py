"""Values from the start over a limited horizon, for a batch of policies of one model."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from ..kernels.exact.abreast import Edges, sum_abreast
from ..kernels.exact.horizon import doubling_cost
from ..kernels.exact.model import WORK, Flags, Floats, Indices, Model
from ..kernels.exact.vectors import WIDTH
from ..kernels.world.slots import aligned_zeros
from .chain import Chain
from .horizon import values_within
from .model import n_states, owners

# How many edges of one lane cost as much as one move of a policy that is followed alone.
_LANE_GAIN = 12


class LimitedValues:
    """Follows policies that branch side by side in a vector, and the others one at a time."""

    def __init__(self, model: Model, horizon: int) -> None:
        self._model, self._horizon = model, horizon

    def __call__(
        self, weights: Floats, chain: Chain, roots: Indices, poll: Callable[[], None]
    ) -> Floats:
        """Give (policy, root) values. `chain` must follow the rows of `weights` from `roots`."""
        abreast = self._quicker_abreast(chain)
        v = values_within(chain, self._horizon, poll, skipped=abreast)[chain.places_of(roots)]
        rows = np.flatnonzero(abreast)
        for first in range(0, len(rows), WIDTH):
            poll()
            lanes = rows[first : first + WIDTH]
            weight = _aligned_zeros(len(self._edges.next_state))
            work = _aligned_zeros(3 * n_states(self._model)).reshape(3, -1, WIDTH)
            last = sum_abreast(
                self._model, self._edges, weights[lanes], self._horizon, weight, work
            )
            v[lanes] = work[last, roots, : len(lanes)].T
        return v

    def _quicker_abreast(self, chain: Chain) -> Flags:
        sizes, moves = np.diff(chain.first_state), np.diff(chain.model.offsets[chain.first_state])
        branching = moves > sizes  # A policy with one way to go soon ends or repeats itself.
        if not branching.any():
            return branching
        cost = self._horizon * (len(self._edges.next_state) + n_states(self._model)) / _LANE_GAIN
        alone = np.minimum(
            float(self._horizon) * (moves + sizes), doubling_cost(sizes, self._horizon)
        )
        return np.asarray(branching & (cost < np.minimum(alone, WORK / WIDTH)))

    @cached_property
    def _edges(self) -> Edges:
        model, n = self._model, n_states(self._model)
        source = owners(model.offsets[model.first_pair])
        edges, of_move = np.unique(source * n + model.next_state, return_inverse=True)
        return Edges(
            edges.searchsorted(n * np.arange(n + 1)), (edges % n).astype(np.uint32), of_move
        )


def _aligned_zeros(n_rows: int) -> Floats:
    """Rows that begin on a cache line: a vector that straddles two loads at half the speed."""
    return aligned_zeros(n_rows, WIDTH).view(np.float64)
