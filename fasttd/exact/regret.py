"""What the greedy policies of many tables earn, and what they lose against the optimum.

Each class is called with a stack of (state, action) tables, and a `poll` that is called every so
often and may raise to give up. Threads may share an instance, and a table's result depends on
nothing but that table.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..kernels.exact.model import EPSILON, Flags, Floats, Indices
from ..mdp.mdp import MDP
from .chain import Chain
from .greedy import GreedyPolicies
from .horizon import backward_induction, values_within
from .methods import UnboundedError
from .model import Tolerance, edited, owners
from .optimum import optimum

Poll = Callable[[], None]

# A loss below this share of the optimum is rounding.
_ROUNDING = 1e-13


class GreedyReturn:
    """The exact expected undiscounted return of greedy policies in their first `steps` steps."""

    def __init__(self, env: MDP, steps: int) -> None:
        self._greedy, self._steps = GreedyPolicies(env, 1.0), steps

    def __call__(self, q: Floats, poll: Poll = lambda: None) -> Floats:
        return self._greedy.scores(q, partial(self._judge, poll))

    def _judge(self, poll: Poll, weights: Floats) -> Floats:
        chain, roots = _chain_from_start(self._greedy, weights)
        return self._greedy.from_start(values_within(chain, self._steps, poll)[roots])


class GreedyRegret:
    """The exact loss from the start of greedy policies, over `horizon` steps or without limit."""

    def __init__(self, env: MDP, gamma: float, horizon: int | None) -> None:
        self._greedy = greedy = GreedyPolicies(env, gamma)
        felt = horizon is not None and gamma**horizon > EPSILON**2
        self._horizon = horizon if felt else None
        self._optimum = float(greedy.from_start(self._optimal_values(env)[greedy.roots]))
        if self._optimum == -np.inf:
            raise ValueError(
                "regret needs a finite optimum, but from the start every policy may lose reward "
                "for ever; pass max_steps, or a gamma below 1"
            )

    def __call__(self, q: Floats, poll: Poll = lambda: None) -> tuple[Floats, Flags]:
        """Give the regret of each table, and whether its policy may never end.

        Regret is +inf where the policy's value is -inf, and NaN where that is undefined.
        """
        regret, never_ends = self._greedy.scores(q, partial(self._judge, poll)).reshape(-1, 2).T
        return regret, never_ends > 0

    def _judge(self, poll: Poll, weights: Floats) -> Floats:
        poll()
        chain, roots = _chain_from_start(self._greedy, weights)
        v = chain.values() if self._horizon is None else values_within(chain, self._horizon, poll)
        loss = self._optimum - self._greedy.from_start(v[roots])
        loss[loss <= _ROUNDING * abs(self._optimum)] = 0
        return np.column_stack([loss, chain.endless[roots].any(axis=1)])

    def _optimal_values(self, env: MDP) -> Floats:
        reachable = env.reachable[owners(self._greedy.model.first_pair)]
        model, _ = edited(self._greedy.model, reachable, ~env.reachable)
        if self._horizon is not None:
            return backward_induction(model, self._horizon)[1]
        try:
            return optimum(model, "auto", Tolerance(EPSILON * np.abs(model.reward).max())).v
        except UnboundedError as error:
            raise ValueError(
                f"regret needs a finite optimum, but {error.describe(env)}; "
                "pass max_steps, or a gamma below 1"
            ) from None


def _chain_from_start(greedy: GreedyPolicies, weights: Floats) -> tuple[Chain, Indices]:
    """Give the policies' chain, and a row for each with the places of the start states in it."""
    chain = Chain(greedy.model, weights, greedy.roots)
    return chain, chain.first_state[:-1, None] + np.arange(len(greedy.roots))
