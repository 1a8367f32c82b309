"""The exact answers that one cell's runs are measured against, in one phase of its environment."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import brentq

from ..exact.answers import evaluate, solve
from ..exact.approximation import PredictionTask
from ..exact.horizon import backward_induction
from ..exact.model import look_ahead, model_of, paying
from ..exact.regret import GreedyRegret, GreedyReturn, Poll
from ..mdp.mdp import MDP, reach
from ..plan.experiment import eval_steps_for
from ..plan.plan import Plan
from ..plan.tables import GivenTable
from ..policies import Floats, shares

Judge = Callable[[Floats, Poll], Mapping[str, Any]]
"""Gives measures of each of a stack of tables. It calls `poll` often, which may raise to stop."""


class Yardstick:
    """Each answer is worked out on first use."""

    def __init__(self, plan: Plan, cell: Mapping[str, Any], phase: MDP) -> None:
        self._plan, self._cell, self._phase = plan, cell, phase
        self._gamma, self._max_steps = cell["gamma"], cell["max_steps"]

    def judge(self, name: str) -> Judge:
        """The function that takes the measure `name` of tables."""
        match name:
            case "regret":
                regret = GreedyRegret(self._phase, self._gamma, self._max_steps)
                return lambda q, poll: dict(zip((name, "never_ends"), regret(q, poll), strict=True))
            case "greedy_return":
                steps = eval_steps_for(
                    self._phase, self._plan.experiment.eval_steps, self._max_steps
                )
                earned = GreedyReturn(self._phase, steps)
                return lambda tables, poll: {name: earned(self._action_values(tables), poll)}
            case "value_error" | "projected_error":
                error = getattr(self._prediction_task, name)
                error(np.zeros((1, self._phase.n_states)))  # Any refusal comes before the runs.
                return lambda v, poll: {name: error(v)}
            case _:
                exact, weights = self.exact_and_weights(name)
                return lambda tables, poll: {name: _distance(tables, exact, weights)}

    def exact_and_weights(self, name: str) -> tuple[Floats, Floats]:
        """The flat table that `q_error` or `rms_error` is a distance from, and its weights."""
        phase, target = self._phase, self._plan.target_policy
        if self._plan.predicts:
            policy = self._behaviour if target is None else self._entries(target)
            exact = evaluate(phase, policy, self._gamma).v.to_numpy()
            counted = reach(phase, policy > 0)[0]
        else:
            if name == "rms_error" and isinstance(target, GivenTable):
                exact = evaluate(phase, self._entries(target), self._gamma).q.to_numpy()
            else:
                exact = self._solved(
                    f"{name} needs q*", "a lower gamma", gamma=self._gamma
                ).q.values
            # No estimate is ever near the -inf of an action that may lose reward for ever.
            counted = np.isfinite(exact) & phase.reachable[:, None]
            if not counted.any():
                raise ValueError(f"{name} needs finite exact values; pass a lower gamma")
        return np.where(counted, exact, 0).ravel(), (counted / counted.sum()).ravel()

    def best_rate(self) -> float:
        """The most that can be earned, undiscounted, for each episode or step of the budget."""
        experiment, limit = self._plan.experiment, self._max_steps
        need = "online_regret needs a finite optimum"
        if experiment.unit == "episode":
            return float(self._solved(need, "max_steps", gamma=1, horizon=limit).start_value)
        if limit is None or limit >= experiment.budget:
            return float(self._solved(need, "max_steps", criterion="average").gain)
        return _best_gain_within(self._phase, limit)

    @cached_property
    def _behaviour(self) -> Floats:
        assert self._plan.behaviour_policy is not None
        epsilon, given = self._cell["epsilon"], self._entries(self._plan.behaviour_policy)
        softened: Floats = (1 - epsilon) * given + epsilon * shares(self._phase.legal)
        return softened

    @cached_property
    def _prediction_task(self) -> PredictionTask:
        features, target = self._cell.get("features"), self._plan.target_policy
        matrix = features.matrix_for(self._cell["env"]) if features else None
        policy = self._behaviour if target is None else self._entries(target)
        return PredictionTask(
            self._phase, matrix, policy, self._behaviour, self._gamma, self._max_steps
        )

    def _entries(self, policy: object) -> Floats:
        assert isinstance(policy, GivenTable)
        return policy.entries_for(self._cell["env"])

    def _action_values(self, tables: Floats) -> Floats:
        return look_ahead(self._phase, self._gamma, tables) if self._plan.predicts else tables

    def _solved(self, need: str, remedy: str, **arguments: Any) -> Any:
        try:
            return solve(self._phase, **arguments)
        except ValueError as error:
            # The solver's own advice names arguments that a sweep lacks.
            cause, advised, _ = str(error).partition("; pass ")
            raise ValueError(f"{need}, but {cause}{f'; pass {remedy}' * bool(advised)}") from None


def _distance(tables: Floats, exact: Floats, weights: Floats) -> Floats:
    counted = np.flatnonzero(weights)
    with np.errstate(over="ignore", invalid="ignore"):
        gaps = tables.reshape(len(tables), -1).take(counted, axis=1) - exact[counted]
        distance: Floats = np.sqrt((weights[counted] * gaps * gaps).sum(1))
    return distance


def _best_gain_within(env: MDP, max_steps: int) -> float:
    """The best reward per step when episodes are cut, and so start again, after `max_steps`.

    It is the cost per step at which the best episode just breaks even.
    """
    model, _ = model_of(env, 1.0)

    def surplus(cost: float) -> float:
        charged = paying(model, model.reward - cost)
        return float(backward_induction(charged, max_steps)[1] @ env.start)

    low, high = model.reward.min(), model.reward.max()
    if surplus(low) <= 0 or surplus(high) >= 0:
        return float(low if surplus(low) <= 0 else high)
    return float(brentq(surplus, low, high, xtol=1e-14 * (high - low)))
