"""Exact figures to hold a learning curve against."""

from collections.abc import Collection
from functools import cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..exact.answers import evaluate, solve
from ..mdp.mdp import MDP
from ..plan.experiment import eval_steps_for
from ..policies import epsilon_greedy
from ..statistics.blocks import Floats
from ..statistics.origin import ENV, Environments, Problems, sweep_arguments
from ..statistics.runs import Runs
from .legend import NOTE

_OPTIMUM, _BEST_SOFT, _SOFT_OPTIMUM = "optimum", "best ε-greedy policy", "ε-greedy on q*"
_OPTIMAL_GAIN = "optimal gain"
_DASHES = {_BEST_SOFT: (4, 1.5, 1, 1.5), _SOFT_OPTIMUM: (2, 2)}
_MEASURES = ("returns", "discounted_returns", "greedy_return", "rewards")
FIXED_POINT_ERRORS = ("value_error", "projected_error")
_TIE = 1e-7  # Ten times the solver's tolerance.


class References:
    """The exact lines of one picture. Each is solved for once, however many panels show it."""

    def __init__(self, env: Environments, runs: Runs, axes_of_lines: Collection[str]) -> None:
        self._problems = Problems(runs.data, env)
        if ENV in axes_of_lines and len(set(self._problems.all)) > 1:
            raise ValueError("exact lines need a panel for each environment; choose another hue")
        for each in self._problems.all:
            marks_switches = each.switch_steps and runs.clock == "step"
            if not (has_lines(each, runs.measure) or marks_switches):
                advice = "; give fixed_point= instead" * (runs.measure in FIXED_POINT_ERRORS)
                raise ValueError(
                    f"env gives exact returns, which are no reference for {runs.measure}{advice}"
                )
        self._arguments = sweep_arguments(runs.data)
        if not self._arguments:
            raise ValueError("env needs the whole Dataset, whose attributes hold its max_steps")
        other_ways_to_act = ("temperature", "behaviour_policy")
        self._is_epsilon_greedy = all(self._arguments.get(n) is None for n in other_ways_to_act)
        self._best, self._on_q_star = cache(_best_return), cache(_return_on_q_star)
        self._gain = cache(_optimal_gain)

    def draw(self, ax: Axes, runs: Runs) -> Floats:
        """Draw those that hold for every curve of the panel, and give their heights.

        Those of pooled environments are means. Those of a world that switches are in pieces.
        """
        problems = self._problems.of(runs.data)
        parts = [runs]
        if runs.pool == ENV:
            parts = [runs.at({ENV: place}) for place in range(runs.units)]
        switches = {step for each in problems for step in each.switch_steps}
        # Where time is in episodes, each run switches at another time, so only the end is known.
        starts = [0, *sorted(switches)] if runs.clock == "step" else [max(switches, default=0)]
        suffix = " at the end" if starts[0] else ""
        drawn = [np.empty(0)]
        for start, end in zip(starts, [*starts[1:], np.inf], strict=True):
            span = max(start, runs.span[0] - 1), min(end, runs.span[1])
            if len(starts) > 1 and span[0] >= span[1]:
                continue
            if len(starts) > 1 and start >= runs.span[0]:
                ax.axvline(start, color="0.5", lw=0.8, label="the world changes", gid=NOTE)
            each_problem = [
                self._heights(problem, problem.phase_after(start), part)
                for problem, part in zip(problems, parts, strict=False)
            ]
            for name in each_problem[0]:
                height = np.mean([heights.get(name, np.nan) for heights in each_problem])
                piece = span if len(starts) > 1 else None
                drawn.append(draw_level(ax, name + suffix, float(height), piece))
        return np.concatenate(drawn)

    def _heights(self, env: MDP, phase: MDP, runs: Runs) -> dict[str, float]:
        """Returns are within `max_steps`, like those of the curves."""
        horizon = self._limit(runs, "max_steps")
        epsilon, gamma = _shared(runs, "epsilon"), _shared(runs, "gamma")
        discount = gamma if runs.measure == "discounted_returns" else 1.0
        if runs.measure == "greedy_return":
            steps = eval_steps_for(phase, self._limit(runs, "eval_steps"), horizon)
            return {_OPTIMUM: self._best(phase, 1.0, 0.0, steps)}
        if runs.measure == "rewards" and not env.can_end:
            if horizon is None:
                return {_OPTIMAL_GAIN: self._gain(phase)}
            return {_OPTIMUM: self._best(phase, 1.0, 0.0, horizon) / horizon}
        has_returns = env.can_end or horizon is not None
        if runs.measure not in _MEASURES[:2] or not has_returns or discount is None:
            return {}
        heights = {_OPTIMUM: self._best(phase, discount, 0.0, horizon)}
        if epsilon and self._is_epsilon_greedy:
            heights[_BEST_SOFT] = self._best(phase, discount, epsilon, horizon)
            if gamma is not None:
                heights[_SOFT_OPTIMUM] = self._on_q_star(phase, discount, epsilon, horizon, gamma)
        return heights

    def _limit(self, runs: Runs, name: str) -> int | None:
        steps = _shared(runs, name) if name in runs.data.coords else self._arguments.get(name)
        return int(steps) if steps and np.isfinite(steps) else None


def has_lines(env: MDP, measure: str) -> bool:
    return measure in _MEASURES and not (measure == "rewards" and env.can_end)


def draw_level(
    ax: Axes, name: str, height: float, span: tuple[float, float] | None = None
) -> Floats:
    """Draw a line across the panel, or over `span`, and give its height."""
    dashes = _DASHES.get(name.removesuffix(" at the end"), (6, 2))
    look: dict[str, Any] = {"color": "0.2", "lw": 0.9, "dashes": dashes, "label": name, "gid": NOTE}
    if np.isfinite(height) and span is None:
        ax.axhline(height, **look)
    elif np.isfinite(height) and span is not None:
        ax.plot(span, [height, height], **look)
    return np.array([height])


def _best_return(env: MDP, discount: float, epsilon: float, horizon: int | None) -> float:
    return float(solve(env, gamma=discount, epsilon=epsilon, horizon=horizon)["start_value"])


def _optimal_gain(env: MDP) -> float:
    return float(solve(env, criterion="average")["gain"])


def _return_on_q_star(
    env: MDP, discount: float, epsilon: float, horizon: int | None, gamma: float
) -> float:
    try:
        q = solve(env, gamma=gamma)["q"]
    except ValueError:  # There is no finite q*, though returns within max_steps are finite.
        return np.nan
    # Clipping makes the actions that the solver cannot tell apart tie exactly.
    policy = epsilon_greedy(q.clip(max=q.max("action") - _TIE), epsilon)
    return float(evaluate(env, policy, gamma=discount, horizon=horizon)["start_value"])


def _shared(runs: Runs, name: str) -> float | None:
    """Give the value of a setting if it is one number throughout `runs`."""
    try:
        (value,) = set(np.ravel(runs.data.coords.get(name, [])).tolist())
        return float(value)
    except (TypeError, ValueError):  # There are several, or it is a schedule.
        return None
