"""Reading an MDP from the `P` table of a Gymnasium environment."""

from collections.abc import Hashable, Mapping
from copy import deepcopy
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv

from .. import checks
from .draft import Draft
from .grid import COMPASS, Grid
from .gymnasium_export import MDPEnv
from .gymnasium_probe import Probe
from .outcome_lists import OutcomeLists

# These pass on the states, actions and rewards of what they wrap as they are.
_TRANSPARENT = (
    gymnasium.Wrapper,
    wrappers.HumanRendering,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
    wrappers.RenderCollection,
    wrappers.TimeLimit,
)


def read_gymnasium(
    env: object,
    start: object,
    max_steps: int | None,
    action_mask: bool,
    make_kwargs: dict[str, Any],
) -> tuple[Draft, float, int | None]:
    """Give the problem, its default discount and its step limit."""
    checks.switch("action_mask", action_mask)
    base, limits = _unwrapped(_made(env, make_kwargs))
    if isinstance(base, MDPEnv):  # Its table leaves out noise and labels.
        mdp = base.mdp
        parts = mdp.legal, mdp.start, mdp.state_labels, mdp.action_labels, mdp.grid
        draft = Draft(deepcopy(mdp.outcomes), *parts)
        limits += [] if mdp.max_steps is None else [mdp.max_steps]
        draft = draft if start is None else draft._replace(start=start)
        return draft, mdp.gamma, max_steps or min(limits, default=None)

    name = type(base).__name__
    if not hasattr(base, "P"):
        raise ValueError(
            f"{name} has no P table of transitions; describe it with MDP.from_function instead"
        )
    if getattr(base, "fickle_passenger", False) and getattr(base, "fickle_probability", 1):
        raise ValueError(
            f"P does not describe {name} with fickle_passenger: step changes the destination"
        )
    if action_mask and not callable(getattr(base, "action_mask", None)):
        raise ValueError(f"action_mask=True needs an action_mask(state) method; {name} has none")
    states, actions = _values(base, "observation_space"), _values(base, "action_space")
    lists, probe = _read_table(base, states, actions, action_mask), Probe(base, states, actions)
    draft = Draft(
        *lists.packed(np.arange(len(states)), np.arange(len(actions))),
        probe.start() if start is None else start,
        tuple(states) if states.start else None,
        tuple(actions) if actions.start else None,
        _grid(base, (len(states), len(actions))),
    )
    limit = max_steps or min(limits, default=None)
    probe.check(draft, limit, check_start=start is None)
    return draft, 1.0, limit


def _made(env: object, make_kwargs: dict[str, Any]) -> gymnasium.Env[Any, Any]:
    if isinstance(env, str):
        try:
            return gymnasium.make(env, **make_kwargs)
        except gymnasium.error.Error as error:
            raise ValueError(f"Gymnasium cannot make {env!r}: {error}") from None
    if not isinstance(env, gymnasium.Env):
        raise TypeError(f"env must be one Gymnasium environment or its id, not {env!r:.80}")
    if make_kwargs:
        raise TypeError(
            f"{', '.join(make_kwargs)} can be given only with an id; env is already made"
        )
    return env


def _unwrapped(env: gymnasium.Env[Any, Any]) -> tuple[Any, list[int]]:
    """Give the innermost environment and every time limit around it."""
    limits = []
    while isinstance(env, gymnasium.Wrapper):
        kind = type(env)
        if not any(kind.step is known.step and kind.reset is known.reset for known in _TRANSPARENT):
            raise ValueError(
                f"P does not describe an environment inside the wrapper {kind.__name__}, which can "
                "change its rewards, observations or actions; leave the wrapper out"
            )
        if isinstance(env, wrappers.TimeLimit):
            limits.append(env._max_episode_steps)  # `spec` tells only of the outermost limit.
        env = env.env
    return env, limits


def _values(env: object, name: str) -> range:
    space = getattr(env, name, None)
    if not isinstance(space, gymnasium.spaces.Discrete):
        raise ValueError(
            f"the {name} of {type(env).__name__} must be Discrete, not {space}; "
            "MDP.from_function takes states and actions of any kind"
        )
    return range(int(space.start), int(space.start + space.n))


def _read_table(env: Any, states: range, actions: range, action_mask: bool) -> OutcomeLists:
    """An action that `P` leaves out, or gives no outcomes, is illegal."""
    numbers: dict[Hashable, int] = {state: number for number, state in enumerate(states)}

    def number_of(next_state: Hashable, terminated: bool) -> int:
        if next_state not in numbers:
            raise ValueError(
                f"next_state is {next_state!r} at state {state}, action {action} of P; "
                f"a state is a whole number from {states[0]} to {states[-1]}"
            )
        return numbers[next_state]

    lists, table = OutcomeLists(number_of), _by_key("P", env.P, states)
    for number, state in enumerate(states):
        row = _by_key(f"P[{state}]", table.get(state, {}), actions)
        mask = env.action_mask(state) if action_mask else None
        for index, action in enumerate(actions):
            if row.get(action) and (mask is None or mask[index]):
                lists.add(number, index, row[action], (state, action))
    return lists


def _by_key(name: str, table: object, keys: range) -> Mapping[int, Any]:
    if isinstance(table, list | tuple):
        return dict(enumerate(table, keys.start))
    if not isinstance(table, Mapping):
        raise TypeError(
            f"{name} must be a dict or a list, not {type(table).__name__}; "
            "MDP.from_matrices takes arrays of probabilities"
        )
    return table


def _grid(env: object, size: tuple[int, int]) -> Grid | None:
    if isinstance(env, FrozenLakeEnv):
        rows = tuple("".join(row).replace("F", ".") for row in np.asarray(env.desc, str))
        grid = Grid(rows, tuple(COMPASS[move] for move in ("left", "down", "right", "up")))
    elif isinstance(env, CliffWalkingEnv):
        letters = np.where(env._cliff, "C", ".")
        letters.flat[int(env.start_state_index)], letters[-1, -1] = "S", "G"
        grid = Grid(tuple(map("".join, letters)))
    else:
        return None
    return grid if grid.size == size else None
