"""Finding an MDP by search, from a function that gives each state and action's outcomes."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import checks
from .draft import MAX_PAIRS, Draft
from .magnitudes import is_zero
from .outcome_lists import OutcomeLists

OutcomeFunction = Callable[[Any, Any], Iterable[tuple[float, Any, float, bool]]]
Actions = Iterable[Any] | Callable[[Any], Iterable[Any]]


def search(outcomes: OutcomeFunction, start: object, actions: Actions, max_states: int) -> Draft:
    """Visit every state in which an episode can act, breadth first."""
    if not callable(outcomes):
        raise TypeError(f"outcomes must be a function of (state, action), not {outcomes!r:.80}")
    max_states = checks.whole("max_states", max_states, 1, MAX_PAIRS)
    # An Enum class is both: it lists its members.
    by_state = callable(actions) and not isinstance(actions, Iterable)
    shared = () if by_state else _distinct("actions", actions)
    action_numbers = {action: number for number, action in enumerate(shared)}
    state_numbers: dict[Hashable, int] = {}
    live: set[int] = set()
    waiting: deque[tuple[Hashable, int]] = deque()

    def number_of(state: Hashable, terminated: bool) -> int:
        number = state_numbers.setdefault(state, len(state_numbers))
        if number == max_states:
            raise ValueError(
                f"the search passed max_states={max_states:,} at state {state!r:.80}; bound the "
                "states if they go on for ever, or else raise max_states"
            )
        if not terminated and number not in live:
            live.add(number)
            waiting.append((state, number))
        return number

    starts = {number_of(state, False): weight for state, weight in _weights(start).items()}
    lists = OutcomeLists(number_of)
    while waiting:
        state, number = waiting.popleft()
        if callable(actions) and by_state:
            shared = _distinct("actions({!r})", actions(state), state)
        for action in shared:
            action_number = action_numbers.setdefault(action, len(action_numbers))
            lists.add(number, action_number, outcomes(state, action), (state, action))
    if not action_numbers:
        raise ValueError(f"state {next(iter(state_numbers))!r} has no legal action, but is a start")

    state_labels, state_order = _ordered(state_numbers, sort=True)
    action_labels, action_order = _ordered(
        action_numbers, sort=by_state or isinstance(actions, set | frozenset)
    )
    distribution = np.zeros(len(state_labels))
    distribution[state_order[list(starts)]] = list(starts.values())
    return Draft(
        *lists.packed(state_order, action_order),
        distribution,
        state_labels,
        action_labels,
        how_to_forbid="leave it out of what actions(state) lists",
    )


def _weights(start: object) -> dict[Hashable, float]:
    if isinstance(start, Mapping):
        weights = {
            state: checks.number(f"start[{state!r}]", weight, 0, 1)
            for state, weight in start.items()
            if not (isinstance(weight, Real) and is_zero(weight))
        }
        if not weights:
            raise ValueError("start totals 0; its probabilities must total 1")
        return weights
    try:
        return {start: 1.0}
    except TypeError:
        raise TypeError(
            f"start must be a hashable state or a dict of states' probabilities, not {start!r:.80}"
        ) from None


def _distinct(name: str, actions: object, state: object = None) -> tuple[Hashable, ...]:
    if isinstance(actions, Iterable) and not isinstance(actions, str):
        result = tuple(actions.tolist() if isinstance(actions, np.ndarray) else actions)
        try:
            if len(set(result)) == len(result):
                return result
        except TypeError:
            pass
        else:
            raise ValueError(f"{name.format(state)} lists an action twice: {result!r:.80}")
    raise TypeError(f"{name.format(state)} must list hashable actions, not {actions!r:.80}")


def _ordered(numbers: dict[Any, int], sort: bool) -> tuple[tuple[object, ...], NDArray[np.intp]]:
    """Give the labels, sorted if they compare, and the place that each number moves to.

    Sorted coordinates can be sliced and plotted, and do not depend on the order of a set.
    """
    labels, places = list(numbers), np.arange(len(numbers))
    if sort:
        with suppress(TypeError):
            labels = sorted(labels)
            places[[numbers[label] for label in labels]] = np.arange(len(labels))
    return tuple(labels), places
