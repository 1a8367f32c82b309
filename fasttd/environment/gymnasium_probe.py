"""Playing a copy of a Gymnasium environment, to see that it does what its table says.

This finds a subclass that shapes rewards or moves the agent in `step`. It is a sample, so it can
miss a rare difference.
"""

import copy
import math
from contextlib import suppress
from typing import Any

import gymnasium
import numpy as np

from .draft import Draft, checked_start

_STEPS = 2000
_LONGEST_EPISODE = 1000
_RESETS = 1000


class Probe:
    """Holds a copy that draws nothing, so that the caller's episode and generator are untouched."""

    def __init__(self, env: Any, states: range, actions: range) -> None:
        self._name, self._states, self._actions = type(env).__name__, states, actions
        self._env = copy.copy(env)
        for name, value in vars(env).items():
            if name != "P":
                with suppress(TypeError):  # A window or an open file cannot be copied.
                    vars(self._env)[name] = copy.deepcopy(value, {id(env): self._env})
        self._env.render_mode = None

    def start(self) -> object:
        """Give the distribution that it declares, or else the state that it always starts in."""
        for name in ("initial_state_distrib", "isd"):
            if hasattr(self._env, name):
                return getattr(self._env, name)
        if type(self._env).reset is not gymnasium.Env.reset:
            seen = {self._reset(seed) for seed in range(_RESETS)}
            if len(seen) == 1:
                return seen.pop()
        raise ValueError(
            f"{self._name} has no initial_state_distrib and no single start state; pass start="
        )

    def check(self, draft: Draft, limit: int | None, check_start: bool) -> None:
        """Refuse an environment that does something that `draft` rules out."""
        kind = type(self._env)
        if kind.step is gymnasium.Env.step:
            return
        self._walk(draft, limit, check_start)
        # A walk seldom finds a far goal. Gymnasium's own problems keep their state in `s`, so a
        # subclass of one can be put anywhere.
        inherited = any(
            base.__module__.startswith("gymnasium.envs.toy_text") for base in kind.mro()
        )
        if inherited and not kind.step.__module__.startswith("gymnasium."):
            live = np.unique(draft.outcomes.next_state[~draft.outcomes.terminated])
            for index, action in np.argwhere(draft.legal[live]).tolist():
                self._env.s = state = int(live[index])
                self._step(draft, state, action)

    def _walk(self, draft: Draft, limit: int | None, check_start: bool) -> None:
        start, rng = checked_start(draft.start, len(self._states)), np.random.default_rng(0)
        state, elapsed = None, 0
        for seed in range(_STEPS):
            if state is None:
                state, elapsed = self._reset(seed), 0
                if check_start and not start[state]:
                    raise ValueError(
                        f"{self._name} started in {draft.state_name(state)}, which its start "
                        "distribution rules out; pass start="
                    )
            legal = np.flatnonzero(draft.legal[state])
            if not len(legal):  # The checks of the MDP itself will name this dead end.
                return
            action = int(legal[rng.integers(len(legal))])
            state, terminated, truncated = self._step(draft, state, action)
            elapsed += 1
            if terminated or elapsed in (limit, _LONGEST_EPISODE):
                state = None
            elif truncated:
                raise ValueError(
                    f"{self._name} cut an episode short after {elapsed} steps; pass max_steps="
                )

    def _reset(self, seed: int) -> int:
        observation = self._env.reset(seed=seed)[0]
        if not self._env.observation_space.contains(observation):
            raise ValueError(f"{self._name} started in {observation!r}, which is not a state of P")
        return int(observation) - self._states.start

    def _step(self, draft: Draft, state: int, action: int) -> tuple[int, bool, bool]:
        observation, reward, terminated, truncated, _ = self._env.step(self._actions[action])
        outcomes, pair = draft.outcomes, state * len(self._actions) + action
        span = outcomes.span(pair)
        for i in range(span.start, span.stop):
            if (
                self._states[outcomes.next_state[i]] == observation
                and outcomes.terminated[i] == terminated
                and math.isclose(outcomes.reward[i], reward, rel_tol=1e-6, abs_tol=1e-9)
            ):
                return int(outcomes.next_state[i]), terminated, truncated
        raise ValueError(
            f"P does not describe {self._name}: at {draft.pair_name(pair)}, step gave state "
            f"{observation}, reward {reward} and terminated={terminated}, which P rules out"
        )
