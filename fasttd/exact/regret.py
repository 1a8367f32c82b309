"""What the greedy policies of many tables lose against the optimum."""

from collections.abc import Callable

import numpy as np

from ..kernels.exact.chain import distinct_greedy
from ..kernels.exact.model import EPSILON, Flags, Floats
from ..mdp.mdp import MDP
from .chain import Chain, batch_size
from .horizon import backward_induction, values_within
from .methods import UnboundedError
from .model import Tolerance, edited, model_of, owners
from .optimum import optimum

# A loss below this share of the optimum is rounding.
_ROUNDING = 1e-13


class GreedyRegret:
    """The exact loss from the start of greedy policies, which share equally among exact ties.

    A policy and the optimum are both valued over `horizon` steps, or without limit. Threads may
    share one instance. A table's result depends on nothing but that table.
    """

    def __init__(self, env: MDP, gamma: float, horizon: int | None) -> None:
        self._model, self._cell = model_of(env, gamma)
        self._shape = env.legal.shape
        self._roots = np.flatnonzero(env.start)
        self._start = env.start[self._roots]
        felt = horizon is not None and gamma**horizon > EPSILON**2
        self._horizon = horizon if felt else None
        self._optimum = float(self._from_start(self._optimal_values(env)[self._roots]))
        if self._optimum == -np.inf:
            raise ValueError(
                "regret needs a finite optimum, but from the start every policy may lose reward "
                "for ever; pass max_steps, or a gamma below 1"
            )

    def __call__(self, q: Floats, poll: Callable[[], None] = lambda: None) -> tuple[Floats, Flags]:
        """Give the regret of each (state, action) table, and whether its policy may never end.

        Regret is +inf where the policy's value is -inf, and NaN where that is undefined. `poll`
        is called every so often, and may raise to give up.
        """
        if q.shape[1:] != self._shape:
            raise ValueError(f"q must be a batch of {self._shape} tables, not of shape {q.shape}")
        tables = np.require(q, float, ["C", "W"]).reshape(len(q), self._shape[0] * self._shape[1])
        regret, never_ends = np.empty(len(q)), np.empty(len(q), bool)
        size = batch_size(self._model)
        for first in range(0, len(q), size):
            batch = slice(first, first + size)
            regret[batch], never_ends[batch] = self._judge(tables[batch], poll)
        return regret, never_ends

    def _judge(self, tables: Floats, poll: Callable[[], None]) -> tuple[Floats, Flags]:
        poll()
        weights, which = np.empty((len(tables), len(self._cell))), np.empty(len(tables), np.int64)
        count = distinct_greedy(self._model, self._cell, tables, self._roots, weights, which)
        chain = Chain(self._model, weights[:count], self._roots)
        v = chain.values() if self._horizon is None else values_within(chain, self._horizon, poll)
        roots = chain.first_state[:-1, None] + np.arange(len(self._roots))
        loss = self._optimum - self._from_start(v[roots])
        loss[loss <= _ROUNDING * abs(self._optimum)] = 0
        return loss[which], chain.endless[roots].any(axis=1)[which]

    def _from_start(self, v: Floats) -> Floats:
        # A running sum has one order of addition, whatever the size of the batch.
        return np.cumsum(v * self._start, axis=-1)[..., -1]

    def _optimal_values(self, env: MDP) -> Floats:
        reachable = env.reachable[owners(self._model.first_pair)]
        model, _ = edited(self._model, reachable, ~env.reachable)
        if self._horizon is not None:
            return backward_induction(model, self._horizon)[1]
        try:
            return optimum(model, "auto", Tolerance(EPSILON * np.abs(model.reward).max())).v
        except UnboundedError as error:
            raise ValueError(
                f"regret needs a finite optimum, but {error.describe(env)}; "
                "pass max_steps, or a gamma below 1"
            ) from None
