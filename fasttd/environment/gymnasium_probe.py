"""Playing a copy of a Gymnasium environment, to see that it does what its table says."""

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


def start_of(env: Any, states: range) -> object:
    """Give the distribution that `env` declares, or else the one state that it always starts in."""
    for name in ("initial_state_distrib", "isd"):
        if hasattr(env, name):
            return getattr(env, name)
    twin = _twin(env)
    seen = {twin.reset(seed=seed)[0] for seed in range(_RESETS)}
    if len(seen) > 1 or not seen <= set(states):
        raise ValueError(
            f"{type(env).__name__} has no initial_state_distrib, and does not always start in one "
            "of its states; pass start="
        )
    return int(seen.pop()) - states.start


def check_steps(
    env: Any, draft: Draft, states: range, actions: range, limit: int | None, check_start: bool
) -> None:
    """Refuse an environment that, in a short random walk, does something that `draft` rules out.

    This finds a subclass that shapes rewards or moves the agent in `step`. It is a sample, so it
    can miss a rare difference.
    """
    if type(env).step is gymnasium.Env.step:
        return
    name, twin, rng = type(env).__name__, _twin(env), np.random.default_rng(0)
    start, outcomes = checked_start(draft.start, len(states)), draft.outcomes
    state, elapsed = None, 0
    for step in range(_STEPS):
        if state is None:
            first, elapsed = twin.reset(seed=step)[0], 0
            state = int(first) - states.start
            if not 0 <= state < len(states) or (check_start and not start[state]):
                raise ValueError(
                    f"{name} started in state {first}, which its start distribution rules out; "
                    "pass start="
                )
        legal = np.flatnonzero(draft.legal[state])
        if not len(legal):  # The checks of the MDP itself will name this dead end.
            return
        action = int(legal[rng.integers(len(legal))])
        observation, reward, terminated, truncated, _ = twin.step(actions[action])
        elapsed += 1
        pair = state * len(actions) + action
        span = outcomes.span(pair)
        if not any(
            states[outcomes.next_state[i]] == observation
            and outcomes.terminated[i] == terminated
            and math.isclose(outcomes.reward[i], reward, rel_tol=1e-6, abs_tol=1e-9)
            for i in range(span.start, span.stop)
        ):
            raise ValueError(
                f"P does not describe {name}: at {draft.pair_name(pair)}, step gave state "
                f"{observation}, reward {reward} and terminated={terminated}, which P rules out"
            )
        if truncated and not terminated and (limit is None or elapsed < limit):
            raise ValueError(f"{name} cut an episode short after {elapsed} steps; pass max_steps=")
        over = terminated or elapsed in (limit, _LONGEST_EPISODE)
        state = None if over else int(observation) - states.start


def _twin(env: Any) -> Any:
    """A copy that draws nothing, so that the caller's episode and generator are left alone."""
    twin = copy.copy(env)
    for name, value in vars(env).items():
        if name != "P":
            with suppress(TypeError):  # A window or an open file cannot be copied.
                vars(twin)[name] = copy.deepcopy(value, {id(env): twin})
    twin.render_mode = None
    return twin
