"""An MDP that can be stepped as a Gymnasium environment."""

from functools import cached_property
from typing import Any, Protocol

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from .. import checks
from .outcomes import Outcomes

Listed = tuple[float, int, float, bool]


class Steppable(Protocol):
    """What stepping needs of an `MDP`, whose module imports this one."""

    outcomes: Outcomes
    legal: NDArray[np.bool_]
    start: NDArray[np.float64]
    max_steps: int | None
    n_states: int
    n_actions: int


class MDPEnv(gymnasium.Env[Any, Any]):
    """Observations and actions are numbers, and `info["action_mask"]` marks the legal actions.

    Gymnasium lets an agent take any action, so an illegal one is replaced by a legal one drawn at
    random. Unlike a penalty or a free pause, that leaves the optimal values as they are.
    """

    def __init__(self, mdp: Steppable) -> None:
        self.mdp = mdp
        self.observation_space = gymnasium.spaces.Discrete(mdp.n_states)
        self.action_space = gymnasium.spaces.Discrete(mdp.n_actions)
        self.initial_state_distrib = mdp.start
        self.spec = EnvSpec(
            "fasttd/MDP-v0",
            f"{__name__}:MDPEnv",
            max_episode_steps=mdp.max_steps,
            kwargs={"mdp": mdp},
        )
        self._start_totals = mdp.start.cumsum()
        self._state: int | None = None
        self._steps = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self._state, self._steps = self._draw(self._start_totals), 0
        return self._state, {"action_mask": self.action_mask(self._state)}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        mdp, outcomes = self.mdp, self.mdp.outcomes
        action = checks.whole("action", action, 0, mdp.n_actions - 1)
        if self._state is None:
            raise gymnasium.error.ResetNeeded("no episode is under way; call reset before step")
        if not mdp.legal[self._state, action]:
            action = int(self.np_random.choice(np.flatnonzero(mdp.legal[self._state])))
        span = outcomes.span(self._state * mdp.n_actions + action)
        outcome = span.start + self._draw(outcomes.probability[span].cumsum())
        state, terminated = int(outcomes.next_state[outcome]), bool(outcomes.terminated[outcome])
        reward = float(outcomes.reward[outcome])
        if outcomes.reward_sd is not None:
            reward = float(self.np_random.normal(reward, outcomes.reward_sd[outcome]))
        self._state, self._steps = None if terminated else state, self._steps + 1
        truncated = not terminated and mdp.max_steps is not None and self._steps >= mdp.max_steps
        return state, reward, terminated, truncated, {"action_mask": self.action_mask(state)}

    def action_mask(self, state: int) -> NDArray[np.int8]:
        """Which actions are legal, in the form that `action_space.sample(mask)` takes."""
        return np.array(self.mdp.legal[state], np.int8)

    @cached_property
    def P(self) -> dict[int, dict[int, list[Listed]]]:
        """A table like FrozenLake's. Rewards are means, and an illegal action's list is empty."""
        outcomes, n_actions = self.mdp.outcomes, self.mdp.n_actions
        columns = outcomes.probability, outcomes.next_state, outcomes.reward, outcomes.terminated
        rows: list[Any] = list(zip(*(column.tolist() for column in columns), strict=True))
        return {
            state: {a: rows[outcomes.span(state * n_actions + a)] for a in range(n_actions)}
            for state in range(self.mdp.n_states)
        }

    def _draw(self, totals: NDArray[np.float64]) -> int:
        return int(totals.searchsorted(self.np_random.random() * totals[-1], "right"))
