"""What the greedy policies of many tables earn, and what they lose against the optimum.

Each class is called with a stack of (state, action) tables, and a `poll` that is called every so
often and may raise to give up. Threads may share an instance, and a table's result depends on
nothing but that table.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..kernels.exact.model import EPSILON, Flags, Floats
from ..mdp.mdp import MDP
from .abreast import LimitedValues
from .chain import Chain
from .greedy import GreedyPolicies
from .horizon import backward_induction
from .methods import UnboundedError
from .model import Tolerance, edited, owners
from .optimum import optimum

Poll = Callable[[], None]

# A loss below this share of the optimum is rounding.
_ROUNDING = 1e-13


class GreedyReturn:
    """The exact expected undiscounted return of greedy policies in their first `steps` steps."""

    def __init__(self, env: MDP, steps: int) -> None:
        self._greedy = GreedyPolicies(env, 1.0)
        self._limited = LimitedValues(self._greedy.model, steps)

    def __call__(self, q: Floats, poll: Poll = lambda: None) -> Floats:
        return self._greedy.scores(q, partial(self._judge, poll))

    def _judge(self, poll: Poll, weights: Floats) -> Floats:
        greedy = self._greedy
        chain = Chain(greedy.model, weights, greedy.roots)
        return greedy.from_start(self._limited(weights, chain, greedy.roots, poll))


class GreedyRegret:
    """The exact loss from the start of greedy policies, over `horizon` steps or without limit."""

    def __init__(self, env: MDP, gamma: float, horizon: int | None) -> None:
        self._greedy = greedy = GreedyPolicies(env, gamma)
        if horizon is not None and gamma**horizon <= EPSILON**2:
            horizon = None  # The discount leaves nothing of what the limit cuts off.
        self._limited = None if horizon is None else LimitedValues(greedy.model, horizon)
        self._optimum = float(greedy.from_start(self._optimal_values(env, horizon)[greedy.roots]))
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
        greedy = self._greedy
        chain = Chain(greedy.model, weights, greedy.roots)
        starts = chain.places_of(greedy.roots)
        if self._limited is None:
            v = chain.values()[starts]
        else:
            v = self._limited(weights, chain, greedy.roots, poll)
        loss = self._optimum - greedy.from_start(v)
        loss[loss <= _ROUNDING * abs(self._optimum)] = 0
        return np.column_stack([loss, chain.endless[starts].any(axis=1)])

    def _optimal_values(self, env: MDP, horizon: int | None) -> Floats:
        reachable = env.reachable[owners(self._greedy.model.first_pair)]
        model, _ = edited(self._greedy.model, reachable, ~env.reachable)
        if horizon is not None:
            return backward_induction(model, horizon)[1]
        try:
            return optimum(model, "auto", Tolerance(EPSILON * np.abs(model.reward).max())).v
        except UnboundedError as error:
            raise ValueError(
                f"regret needs a finite optimum, but {error.describe(env)}; "
                "pass max_steps, or a gamma below 1"
            ) from None
