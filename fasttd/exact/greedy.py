"""The greedy policies of many tables, each distinct one of which is judged only once."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels.exact.greedy import distinct_greedy, equal_shares
from ..kernels.exact.model import Floats
from ..mdp.mdp import MDP, require_env
from .chain import batch_size
from .model import model_of

_MEMORY_BYTES = 16_000_000
_BYTES_PER_ENTRY = 200  # What a dict spends on a score, beside the policy's own bits.


class GreedyPolicies:
    """Greedy policies share equally among exact ties, and are followed from the start.

    Learners keep a policy for long, and agree with each other, so an instance remembers recent
    scores. It therefore serves one kind of score. Threads may share it.
    """

    def __init__(self, env: MDP, gamma: float) -> None:
        self.model, self._place = model_of(require_env(env), gamma)
        self.roots = np.flatnonzero(env.start)
        self._start, self._shape = env.start[self.roots], env.legal.shape
        self._known: dict[bytes, bytes] = {}

    def scores(self, q: Floats, judge: Callable[[Floats], Floats]) -> Floats:
        """Give the scores of the (state, action) tables `q`, one table after another.

        `judge` takes a row of the pairs' probabilities for each policy, and gives a score, or a
        row of scores, for each. That must depend on nothing but the policy.
        """
        if q.shape[1:] != self._shape:
            raise ValueError(f"q must be a batch of {self._shape} tables, not of shape {q.shape}")
        tables = np.require(q, float, ["C", "W"]).reshape(len(q), self._shape[0] * self._shape[1])
        words = -(-len(self._place) // 64)
        policies, which = np.zeros((len(q), words), np.uint64), np.empty(len(q), np.int64)
        count = distinct_greedy(self.model, self._place, tables, self.roots, policies, which)

        if len(self._known) * (8 * words + _BYTES_PER_ENTRY) > _MEMORY_BYTES:
            self._known = {}  # Not cleared, as another thread may be reading it.
        known, keys = self._known, _rows_as_bytes(policies[:count])
        new = [row for row, key in enumerate(keys) if key not in known]
        size = batch_size(self.model)
        for rows in (new[first : first + size] for first in range(0, len(new), size)):
            weights = np.empty((len(rows), len(self._place)))
            equal_shares(self.model.first_pair, policies[rows], weights)
            known.update(
                zip([keys[row] for row in rows], _rows_as_bytes(judge(weights)), strict=True)
            )
        scores = np.frombuffer(b"".join(map(known.__getitem__, keys)))
        return scores.reshape(count, -1).take(which, axis=0).ravel() if count else np.empty(0)

    def from_start(self, v: Floats) -> Floats:
        """Average the values of the roots, which lie along the last axis."""
        # A running sum has one order of addition, whatever the size of the batch.
        return np.cumsum(v * self._start, axis=-1)[..., -1]


def _rows_as_bytes(array: NDArray[Any]) -> list[bytes]:
    row = f"V{array.itemsize * math.prod(array.shape[1:])}"
    return list(np.ascontiguousarray(array).view(row).ravel().tolist())
