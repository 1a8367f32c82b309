"""Reading an MDP from a `P` table, as Gymnasium's text problems have: P[state][action] lists
(probability, next_state, reward, terminated).
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from copy import deepcopy
from typing import Any

import numpy as np

from .. import checks
from .draft import Draft, Labels
from .grid import COMPASS, Grid
from .gymnasium_layers import is_a, layers, own, table_holder, time_limits, with_same_start
from .gymnasium_probe import Probe
from .outcome_lists import OutcomeLists

Numbering = dict[Hashable, int]  # The position of each state, or of each action, in the MDP.


def read_gymnasium(
    env: object,
    start: object,
    max_steps: int | None,
    action_mask: bool,
    make_kwargs: dict[str, Any],
) -> tuple[Draft, float, int | None]:
    """Give the problem, its default discount and its step limit."""
    checks.switch("action_mask", action_mask)
    env = _made(env, make_kwargs)
    if isinstance(env, Mapping | list | tuple):
        if start is None:
            raise ValueError("a bare P table does not say where episodes begin; pass start=")
        if action_mask:
            raise ValueError("action_mask=True needs an environment; a bare P table has no mask")
        draft, states, _ = _read_table(env)
        return draft._replace(start=_numbered_start(start, states)), 1.0, max_steps

    holder, limits = table_holder(env), time_limits(env)
    if is_a(holder, "MDPEnv", libraries=("fasttd",)):  # Its table leaves out noise and labels.
        mdp = holder.mdp
        start = mdp.start if start is None else start
        labels = mdp.state_labels, mdp.action_labels
        draft = Draft(deepcopy(mdp.outcomes), mdp.legal, start, *labels, mdp.grid)
        limits += [] if mdp.max_steps is None else [mdp.max_steps]
        return draft, mdp.gamma, max_steps or min(limits, default=None)

    name, base = type(holder).__name__, layers(holder)[-1]
    if getattr(base, "fickle_passenger", False) and getattr(base, "fickle_probability", 1):
        raise ValueError(
            f"P does not describe {name} with fickle_passenger: step changes the destination"
        )
    mask = _declared(holder, "action_mask") if action_mask else None
    if action_mask and not callable(mask):
        raise ValueError(f"action_mask=True needs an action_mask(state) method; {name} has none")
    spaces = _values(holder, "observation_space"), _values(holder, "action_space")
    draft, states, actions = _read_table(holder.P, *spaces, mask)
    probe, own_start = Probe(holder, states, list(actions)), start is None
    if not own_start:
        start = _numbered_start(start, states)
    elif (start := _declared(holder, "initial_state_distrib", "isd")) is None:
        start = probe.only_start()
    draft = draft._replace(start=start, grid=_grid(holder, draft.legal.shape))
    limit = max_steps or min(limits, default=None)
    probe.check(draft, limit, own_start)
    return draft, 1.0, limit


def _made(env: object, make_kwargs: dict[str, Any]) -> object:
    if isinstance(env, str):
        gymnasium = checks.extra("gymnasium", "gymnasium")
        try:
            return gymnasium.make(env, **make_kwargs)
        except gymnasium.error.Error as error:
            raise ValueError(f"Gymnasium cannot make {env!r}: {error}") from None
    is_one = (hasattr(env, "step") or hasattr(env, "P")) and not is_a(env, "VectorEnv")
    if isinstance(env, type) or not (is_one or isinstance(env, Mapping | list | tuple)):
        raise TypeError(
            f"env must be one Gymnasium environment, its id or its P table, not {env!r:.80}"
        )
    if make_kwargs:
        raise TypeError(
            f"{', '.join(make_kwargs)} can be given only with an id; env is already made"
        )
    return env


def _declared(env: object, *names: str) -> Any:
    """The first of these attributes that `env` has, or a layer inside it with the same states."""
    found = (own(layer, name) for layer in with_same_start(env) for name in names)
    return next((value for value in found if value is not None), None)


def _values(env: object, name: str) -> range | None:
    space: Any = getattr(env, name, None)
    if not is_a(space, "Discrete"):
        return None
    first = int(getattr(space, "start", 0))
    return range(first, first + int(space.n))


def _read_table(
    P: object,
    state_space: range | None = None,
    action_space: range | None = None,
    mask_of: Callable[[Any], Any] | None = None,
) -> tuple[Draft, Numbering, Numbering]:
    """Without a space, the keys of `P` are the states, or the actions.

    An action that `P` leaves out, or gives no outcomes, is illegal.
    """
    table = {
        state: _by_key(f"P[{state!r}]", row, action_space)
        for state, row in _by_key("P", P, state_space).items()
    }
    states = _numbering("state", table, state_space)
    actions = _numbering("action", (key for row in table.values() for key in row), action_space)

    def number_of(next_state: Any, terminated: bool) -> int:
        with suppress(KeyError, TypeError):
            return states[next_state]
        if terminated:  # Nothing follows, so it may as well stay where it is.
            return states[state]
        raise ValueError(
            f"next_state is {next_state!r} at state {state!r}, action {action!r} of P; that is "
            "not one of its states, and the outcome does not end the episode"
        )

    lists = OutcomeLists(number_of, ends_anywhere=True)
    for state, row in table.items():
        mask = mask_of(state) if mask_of else None
        for action, outcomes in row.items():
            empty = outcomes is None or (isinstance(outcomes, list | tuple) and not outcomes)
            if not empty and (mask is None or mask[actions[action]]):
                lists.add(states[state], actions[action], outcomes, (state, action))
    packed = lists.packed(np.arange(len(states)), np.arange(len(actions)))
    labels = _labels(states), _labels(actions)
    return Draft(*packed, None, *labels, how_to_forbid="leave it out of P"), states, actions


def _by_key(name: str, table: object, space: range | None) -> Mapping[Any, Any]:
    if isinstance(table, list | tuple):
        table = dict(enumerate(table, space.start if space else 0))
    if not isinstance(table, Mapping):
        raise TypeError(
            f"{name} must be a dict or a list, not {type(table).__name__}; "
            "MDP.from_matrices takes arrays of probabilities"
        )
    # No step can use an entry outside the space, such as a row for "the end".
    return table if space is None else {key: table[key] for key in space if key in table}


def _numbering(noun: str, keys: Iterable[Any], space: range | None) -> Numbering:
    values = list(dict.fromkeys(keys) if space is None else space)
    if not values:
        raise ValueError(f"P has no {noun}s")
    with suppress(TypeError):
        values = sorted(values)
    return {value: number for number, value in enumerate(values)}


def _labels(numbering: Numbering) -> Labels:
    return None if list(numbering) == list(numbering.values()) else tuple(numbering)


def _numbered_start(start: Any, states: Numbering) -> object:
    """`start` is a state as P names it, a dict of their probabilities, or one for each in order."""
    if getattr(start, "ndim", None) == 0:
        start = start.item()
    if isinstance(start, Hashable) and (start in states or not isinstance(start, tuple)):
        start = {start: 1}
    if not isinstance(start, Mapping):
        return start
    weights = np.zeros(len(states))
    for state, weight in start.items():
        if state not in states:
            first, *_, last = [*states] * 2
            raise ValueError(f"start has {state!r}, but P's states run from {first!r} to {last!r}")
        weights[states[state]] = checks.number(f"start[{state!r}]", weight)
    return weights


def _grid(env: object, size: tuple[int, ...]) -> Grid | None:
    *wrappers, base = with_same_start(env)
    if any(is_a(wrapper, "ActionWrapper") for wrapper in wrappers):
        return None
    if is_a(base, "FrozenLakeEnv"):
        rows = tuple("".join(row).replace("F", ".") for row in np.asarray(base.desc, str))
        grid = Grid(rows, tuple(COMPASS[move] for move in ("left", "down", "right", "up")))
    elif is_a(base, "CliffWalkingEnv"):
        letters = np.where(base._cliff, "C", ".")
        letters.flat[int(base.start_state_index)], letters[-1, -1] = "S", "G"
        grid = Grid(tuple(map("".join, letters)))
    else:
        return None
    return grid if grid.size == size else None
