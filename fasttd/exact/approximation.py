"""What linear TD learning tends to, the best that its features allow, and the errors of values.

P and r are the target policy's transitions and rewards, X the features, and D the behaviour's
on-policy distribution. ‖v‖² = Σ D v², and Π projects on the features in that norm. The Bellman
error of v is δ = r + γPv - v. TD(λ)'s fixed point is the v = Xw with X'D Σₖ (γλP)ᵏ δ = 0
(Tsitsiklis and Van Roy, 1997), and that of n-step TD has the sum's first n terms, with λ = 1.
"""

from functools import cached_property

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy import sparse

from .. import checks
from ..features import checked_features
from ..kernels.exact.model import Floats
from ..mdp.mdp import MDP, reach, require_env
from ..policies import as_one_policy
from ..selection_index import selectable
from .answers import evaluate
from .span import DenseSpan, Operator, SparseSpan, span_of
from .visits import (
    NEGLIGIBLE,
    Sparse,
    geometric_sum,
    moves_of,
    on_policy_distribution,
    visits_within,
)


def fixed_point(
    env: MDP,
    policy: ArrayLike,
    features: object,
    *,
    behaviour_policy: ArrayLike | None = None,
    gamma: float | None = None,
    trace_decay: float = 0.0,
    n_step: int = 1,
    max_steps: int | None = None,
) -> xr.Dataset:
    """Find the weights at which the mean update of `predict`, with these arguments, is zero.

    Gives `weights`, `v`, `value_error`, `projected_error`, and the `distribution` by which those
    errors weigh the states. Off policy, TD can move away from its fixed point.

    >>> import fasttd as td
    >>> walk = td.envs.long_walk()
    >>> round(float(fixed_point(walk, [0] * 1000, td.features.groups(walk, 10)).value_error), 3)
    0.117
    """
    trace_decay = checks.number("trace_decay", trace_decay, 0, 1)
    if (n_step := checks.whole("n_step", n_step)) > 1 and trace_decay:
        raise ValueError(f"n_step={n_step} does not combine with trace_decay={trace_decay}")
    task = _checked(env, policy, features, behaviour_policy, gamma, max_steps)
    return _labelled(task, task.fixed_point(trace_decay, n_step))


def best_fit(
    env: MDP,
    policy: ArrayLike,
    features: object,
    *,
    behaviour_policy: ArrayLike | None = None,
    gamma: float | None = None,
    max_steps: int | None = None,
) -> xr.Dataset:
    """Find the weights with the least `value_error`. The result is like that of `fixed_point`.

    >>> import fasttd as td
    >>> walk = td.envs.long_walk()
    >>> round(float(best_fit(walk, [0] * 1000, td.features.groups(walk, 10)).value_error), 3)
    0.054
    """
    task = _checked(env, policy, features, behaviour_policy, gamma, max_steps)
    return _labelled(task, task.best_fit())


class PredictionTask:
    """Scores estimates of one policy's values. What a score needs is worked out on first use.

    `features` is None for a table, and the policies are checked (state, action) probabilities.
    """

    def __init__(
        self,
        env: MDP,
        features: object,
        policy: Floats,
        behaviour_policy: Floats | None,
        gamma: float,
        max_steps: int | None = None,
    ) -> None:
        self.env, self._policy, self._gamma, self._max_steps = env, policy, gamma, max_steps
        self._behaviour = policy if behaviour_policy is None else behaviour_policy
        refuse_uncovered(env, policy, self._behaviour)
        self._is_table = features is None
        given = sparse.eye_array(env.n_states) if features is None else features
        self.features: Sparse = checked_features(given, env)
        self.distribution = on_policy_distribution(env, self._behaviour, max_steps)
        self._visited = np.flatnonzero(self.distribution)
        self._moves = moves_of(env, policy)

    def value_error(self, values: Floats) -> Floats:
        """‖v - v_π‖, the RMSVE, for each row v of a (..., state) array."""
        with np.errstate(over="ignore", invalid="ignore"):
            return self._length((values - self.true_values)[..., self._visited])

    def projected_error(self, values: Floats) -> Floats:
        """‖Πδ‖, the root mean squared projected Bellman error, for each row likewise."""
        columns, visited = values.reshape(-1, self.env.n_states).T, self._visited
        with np.errstate(over="ignore", invalid="ignore"):
            errors = np.zeros(columns.shape)
            ahead = self._moves.onward @ columns
            errors[visited] = (self._moves.reward[:, None] + self._gamma * ahead - columns)[visited]
            if self._is_table:
                lengths = self._length(errors[visited].T)
            else:
                lengths = self._span.projected_length(errors)
        return lengths.reshape(values.shape[:-1])

    @cached_property
    def true_values(self) -> Floats:
        """v_π, with 0 in the states that do not count."""
        values = evaluate(self.env, self._policy, self._gamma).v.to_numpy()
        values = np.where(self.distribution > 0, values, 0)
        if not (finite := np.isfinite(values)).all():
            raise ValueError(
                f"policy's value is {values[finite.argmin()]} at state "
                f"{self.env.coords['state'].item(finite.argmin())!r}, so no estimate is near it; "
                "pass a lower gamma"
            )
        return values

    def best_fit(self) -> Floats:
        """The weights of Πv_π."""
        if self._is_table:
            return self.true_values
        return self._span.fit(self.true_values[:, None])[:, 0]

    def fixed_point(self, trace_decay: float = 0.0, n_step: int = 1) -> Floats:
        """The weights of the fixed point of TD(λ), or of n-step TD."""
        _ = self.true_values  # Raises first if the true values are infinite.
        if self._is_table or (trace_decay == 1 and self._max_steps is None):
            return self.best_fit()
        onward, _, reward = self._moves
        change = (sparse.eye_array(self.env.n_states) - self._gamma * onward).tocsr()
        credit = self._credit(trace_decay, n_step)
        one_step = (sparse.diags_array(self.distribution) @ change).tocsr()
        right = credit(reward[:, None])[:, 0]
        return self._span.solve(lambda values: credit(change @ values), one_step, right)

    @cached_property
    def _span(self) -> DenseSpan | SparseSpan:
        return span_of(self.features, self.distribution)

    def _length(self, errors: Floats) -> Floats:
        # Unlike a matrix product, this gives a row the same bits however many rows there are.
        squares = np.ascontiguousarray(errors**2 * self.distribution[self._visited])
        length: Floats = np.sqrt(squares.sum(-1))
        return length

    def _credit(self, trace_decay: float, n_step: int) -> Operator:
        """Give the map from columns of Bellman errors to D Σₖ (γλP)ᵏ δ."""
        decay = self._moves.onward * (self._gamma * (trace_decay or 1))
        if trace_decay and self._max_steps is None:
            total = geometric_sum(decay)
            return lambda errors: self.distribution[:, None] * total(errors)
        most = min(np.inf if trace_decay else n_step, self._max_steps or np.inf)
        n_terms, remaining = 0, np.ones(self.env.n_states)
        while n_terms < most and remaining[self._visited].max() > NEGLIGIBLE:
            n_terms, remaining = n_terms + 1, decay @ remaining
        shares = self._shares_with_room(n_terms)

        def credit(errors: Floats) -> Floats:
            total = np.zeros(errors.shape)
            for share in shares:
                total, errors = total + share[:, None] * errors, decay @ errors
            return total

        return credit

    def _shares_with_room(self, n_terms: int) -> list[Floats]:
        """D for each term k. No error comes from beyond a cut, so it omits the last k steps."""
        if self._max_steps is None or n_terms == 1:
            return [self.distribution] * n_terms
        size = 16 * n_terms * self.env.n_states
        checks.fits_in_memory("this fixed point", size, "lower max_steps, n_step or trace_decay")
        onward = moves_of(self.env, self._behaviour).onward
        total, now = visits_within(onward, self.env.start, self._max_steps - n_terms)
        totals = []
        for _ in range(n_terms):
            total, now = total + now, onward.T @ now
            totals.append(total)
        return [visits / total.sum() for visits in reversed(totals)]


def refuse_uncovered(env: MDP, policy: Floats, behaviour_policy: Floats) -> None:
    """Refuse a policy that takes an action which the behaviour never does, in a state it visits."""
    if (uncovered := (policy > 0) & (behaviour_policy == 0)).any():
        uncovered &= reach(env, behaviour_policy > 0)[0][:, None]
    if uncovered.any():
        state, action = np.argwhere(uncovered)[0]
        raise ValueError(
            f"policy takes action {env.coords['action'].item(action)!r} in state "
            f"{env.coords['state'].item(state)!r}, and behaviour_policy never does, so its steps "
            "cannot tell policy's values; give that action a chance"
        )


def _checked(
    env: MDP,
    policy: ArrayLike,
    features: object,
    behaviour_policy: ArrayLike | None,
    gamma: float | None,
    max_steps: int | None,
) -> PredictionTask:
    return PredictionTask(
        require_env(env),
        features,
        as_one_policy(env, policy, "policy"),
        None
        if behaviour_policy is None
        else as_one_policy(env, behaviour_policy, "behaviour_policy"),
        env.gamma if gamma is None else checks.number("gamma", gamma, 0, 1),
        env.max_steps if max_steps is None else checks.whole("max_steps", max_steps),
    )


def _labelled(task: PredictionTask, weights: Floats) -> xr.Dataset:
    v = task.features @ weights
    variables = {
        "weights": ("feature", weights),
        "v": ("state", v),
        "distribution": ("state", task.distribution),
        "value_error": task.value_error(v),
        "projected_error": task.projected_error(v),
    }
    coords = {"state": task.env.coords["state"], "feature": np.arange(len(weights))}
    return selectable(xr.Dataset(variables, coords))
