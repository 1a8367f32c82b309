"""Exact returns to hold a learning curve against. Like it, they are undiscounted and cut short."""

import json
from functools import cache
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

import fasttd as td

from ..mdp.mdp import MDP
from ..statistics.runs import Floats, Runs

_OPTIMUM, _BEST_SOFT, _SOFT_OPTIMUM = "optimum", "best ε-greedy policy", "ε-greedy on q*"
_DASHES = {_OPTIMUM: (6, 2), _BEST_SOFT: (4, 1.5, 1, 1.5), _SOFT_OPTIMUM: (2, 2)}
_TIE = 1e-7  # Ten times the solver's tolerance.


def check_environment(env: object, result: xr.Dataset) -> None:
    if not isinstance(env, MDP):
        raise TypeError(f"env must be the MDP that the result came from, not {env!r:.80}")
    if result.attrs.get("environment", env.digest) != env.digest:
        raise ValueError(f"env, {env!r}, is not the environment that the result came from")


class References:
    def __init__(self, env: MDP, runs: Runs) -> None:
        check_environment(env, runs.data)
        if runs.measure != "returns":
            raise ValueError(f"env gives exact returns, which are no reference for {runs.measure}")
        if "settings" not in runs.data.attrs:
            raise ValueError("env needs the whole Dataset, whose attributes hold its max_steps")
        settings = json.loads(runs.data.attrs["settings"])
        self._env, self._horizon = env, settings["max_steps"]
        # Over steps a long episode weighs more, so the curve does not approach a policy's return.
        self._acts_on_q = runs.clock == "episode" and all(
            settings.get(name) is None for name in ("temperature", "behaviour_policy")
        )
        self._best, self._on_q_star = cache(self._best_return), cache(self._return_on_q_star)

    def draw(self, ax: Axes, runs: Runs) -> Floats:
        """Draw those that hold for every curve of the panel, and give their heights."""
        heights = {_OPTIMUM: self._best(0.0)}
        epsilon, gamma = _shared(runs, "epsilon"), _shared(runs, "gamma")
        if epsilon and self._acts_on_q:
            heights[_BEST_SOFT] = self._best(epsilon)
            if gamma is not None:
                heights[_SOFT_OPTIMUM] = self._on_q_star(epsilon, gamma)
        for name, height in heights.items():
            if np.isfinite(height):
                ax.axhline(
                    height, color="0.2", lw=0.9, dashes=_DASHES[name], label=name, gid="note"
                )
        return np.array(list(heights.values()))

    def _best_return(self, epsilon: float) -> float:
        best = td.solve(self._env, gamma=1, epsilon=epsilon, horizon=self._horizon)
        return float(best["start_value"])

    def _return_on_q_star(self, epsilon: float, gamma: float) -> float:
        try:
            q = td.solve(self._env, gamma=gamma)["q"]
        except ValueError:  # There is no finite q*, though returns within max_steps are finite.
            return np.nan
        policy = td.epsilon_greedy(q.clip(max=q.max("action") - _TIE), epsilon)
        return float(td.evaluate(self._env, policy, gamma=1, horizon=self._horizon)["start_value"])


def _shared(runs: Runs, name: str) -> float | None:
    """Give the value of a setting if it is one number throughout `runs`."""
    values: Any = np.ravel(runs.data.coords.get(name, []))
    try:
        return float(values.item())
    except ValueError:  # There are several, or it is a schedule.
        return None
