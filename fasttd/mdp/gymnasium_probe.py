"""Playing a copy of a Gymnasium environment, to see that it does what its table says.

This finds a subclass that shapes rewards or moves the agent in `step`. It is a sample, so it can
miss a rare difference.
"""

import inspect
import math
from collections.abc import Hashable
from contextlib import suppress
from typing import Any

import numpy as np

from .draft import Draft, checked_start
from .gymnasium_layers import author, is_a, layers, silent_copy

_STEPS = 2000
_LONGEST_EPISODE = 1000
_RESETS = 1000


class Probe:
    """Plays `env`, whose observations `states` numbers and whose actions are `actions` in order."""

    def __init__(self, env: Any, states: dict[Hashable, int], actions: list[Hashable]) -> None:
        self._name, self._states, self._actions = type(env).__name__, states, actions
        self._env = silent_copy(env)
        self._takes_seed = self._has("reset") and all(
            {"seed", "kwargs"} & set(inspect.signature(layer.reset).parameters)
            for layer in layers(self._env)
        )

    def only_start(self) -> int:
        """Give the state that it always starts in."""
        if self._has("reset"):
            seen = {self._reset(seed) for seed in range(_RESETS)}
            if len(seen) == 1:
                return seen.pop()
        raise ValueError(
            f"{self._name} has no initial_state_distrib and no single start state; pass start="
        )

    def check(self, draft: Draft, limit: int | None, check_start: bool) -> None:
        """Refuse an environment that does something that `draft` rules out."""
        if not self._has("step"):
            return
        self._walk(draft, limit, check_start)
        # A walk seldom finds a far goal. Gymnasium's own problems keep their state in `s`, so a
        # subclass of one can be put anywhere.
        inherited = is_a(self._env, "FrozenLakeEnv", "CliffWalkingEnv", "TaxiEnv")
        if inherited and author(self._env, "step") is None:
            live = np.unique(draft.outcomes.next_state[~draft.outcomes.terminated])
            for index, action in np.argwhere(draft.legal[live]).tolist():
                self._env.s = state = int(live[index])
                self._step(draft, state, action)

    def _has(self, method: str) -> bool:
        """The base class's method is only a placeholder."""
        return author(layers(self._env)[-1], method) != "Env"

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
        # The old interface has no `seed` here, and gives the observation without an `info`.
        found = self._env.reset(seed=seed) if self._takes_seed else self._env.reset()
        has_info = isinstance(found, tuple) and len(found) == 2 and isinstance(found[1], dict)
        observation = found[0] if has_info else found
        if (state := self._number(observation)) is None:
            raise ValueError(f"{self._name} started in {observation!r}, which is not a state of P")
        return state

    def _number(self, observation: Any) -> int | None:
        with suppress(TypeError):
            is_scalar = getattr(observation, "ndim", None) == 0
            return self._states.get(observation.item() if is_scalar else observation)
        return None

    def _step(self, draft: Draft, state: int, action: int) -> tuple[int, bool, bool]:
        observation, reward, *flags, info = self._env.step(self._actions[action])
        if len(flags) == 2:
            terminated, truncated = flags
        else:  # The old interface has one flag for both.
            truncated = isinstance(info, dict) and info.get("TimeLimit.truncated", False)
            terminated = flags[0] and not truncated
        outcomes, pair = draft.outcomes, state * len(self._actions) + action
        span, arrival = outcomes.span(pair), self._number(observation)
        for i in range(span.start, span.stop):
            if (
                (terminated or outcomes.next_state[i] == arrival)
                and outcomes.terminated[i] == terminated
                and math.isclose(outcomes.reward[i], reward, rel_tol=1e-6, abs_tol=1e-9)
            ):
                return int(outcomes.next_state[i]), terminated, truncated
        raise ValueError(
            f"P does not describe {self._name}: at {draft.pair_name(pair)}, step gave state "
            f"{observation}, reward {reward} and terminated={terminated}, which P rules out"
        )
