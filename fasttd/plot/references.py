"""Exact returns to hold a learning curve against. Like it, they are undiscounted and cut short."""

from functools import cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes

import fasttd as td

from ..mdp.mdp import MDP, require_env
from ..statistics.blocks import Floats
from ..statistics.origin import check_environment, sweep_arguments
from ..statistics.runs import Runs
from .legend import NOTE

_OPTIMUM, _BEST_SOFT, _SOFT_OPTIMUM = "optimum", "best ε-greedy policy", "ε-greedy on q*"
_DASHES = {_OPTIMUM: (6, 2), _BEST_SOFT: (4, 1.5, 1, 1.5), _SOFT_OPTIMUM: (2, 2)}
_TIE = 1e-7  # Ten times the solver's tolerance.


class References:
    """The exact lines of one picture. Each is solved for once, however many panels show it."""

    def __init__(self, env: MDP, runs: Runs) -> None:
        check_environment(runs.data, require_env(env).digest)
        if runs.measure != "returns" and (env.can_end or runs.measure != "rewards"):
            raise ValueError(f"env gives exact returns, which are no reference for {runs.measure}")
        if not (arguments := sweep_arguments(runs.data)):
            raise ValueError("env needs the whole Dataset, whose attributes hold its max_steps")
        self._env, self._horizon = env, arguments["max_steps"]
        self._has_returns = runs.measure == "returns" and (env.can_end or self._horizon is not None)
        other_ways_to_act = ("temperature", "behaviour_policy")
        self._is_epsilon_greedy = all(arguments.get(name) is None for name in other_ways_to_act)
        self._best, self._on_q_star = cache(self._best_return), cache(self._return_on_q_star)

    def draw(self, ax: Axes, runs: Runs) -> Floats:
        """Draw those that hold for every curve of the panel, and give their heights."""
        if not self._has_returns:
            return np.empty(0)
        heights = {_OPTIMUM: self._best(0.0)}
        epsilon, gamma = _shared(runs, "epsilon"), _shared(runs, "gamma")
        if epsilon and self._is_epsilon_greedy:
            heights[_BEST_SOFT] = self._best(epsilon)
            if gamma is not None:
                heights[_SOFT_OPTIMUM] = self._on_q_star(epsilon, gamma)
        for name, height in heights.items():
            if np.isfinite(height):
                ax.axhline(height, color="0.2", lw=0.9, dashes=_DASHES[name], label=name, gid=NOTE)
        return np.array(list(heights.values()))

    def _best_return(self, epsilon: float) -> float:
        best = td.solve(self._env, gamma=1, epsilon=epsilon, horizon=self._horizon)
        return float(best["start_value"])

    def _return_on_q_star(self, epsilon: float, gamma: float) -> float:
        try:
            q = td.solve(self._env, gamma=gamma)["q"]
        except ValueError:  # There is no finite q*, though returns within max_steps are finite.
            return np.nan
        # Clipping makes the actions that the solver cannot tell apart tie exactly.
        policy = td.epsilon_greedy(q.clip(max=q.max("action") - _TIE), epsilon)
        return float(td.evaluate(self._env, policy, gamma=1, horizon=self._horizon)["start_value"])


def _shared(runs: Runs, name: str) -> float | None:
    """Give the value of a setting if it is one number throughout `runs`."""
    values: Any = np.ravel(runs.data.coords.get(name, []))
    try:
        return float(values.item())
    except ValueError:  # There are several, or it is a schedule.
        return None
