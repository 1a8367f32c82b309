"""Gathering outcomes that come as lists of (probability, next_state, reward, terminated)."""

from array import array
from collections.abc import Callable, Iterable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import checks
from .draft import check_size, offsets_of
from .magnitudes import LARGEST_RESIDUE, is_zero
from .outcomes import Outcomes

_FORM = "(probability, next_state, reward, terminated)"
_NUMBER = (float, int, np.bool_, Real)


class OutcomeLists:
    """Packs each list as it arrives, since Python objects take ten times the memory."""

    def __init__(self, number_of: Callable[[Any, bool], int], ends_anywhere: bool = False) -> None:
        """`number_of(next_state, terminated)` numbers a state that an outcome enters.

        With `ends_anywhere`, it takes anything at all as the next state of an episode's end.
        """
        self._number_of, self._ends_anywhere = number_of, ends_anywhere
        self._pairs = array("q")  # The state, the action and how many outcomes they have.
        self._outcomes = array("d")  # The next state, reward, flag and probability of each.
        self._next_check = 1 << 16

    def add(self, state: int, action: int, outcomes: Any, labels: tuple[object, object]) -> None:
        """Add a legal pair, dropping outcomes that cannot happen and merging identical ones."""
        if not isinstance(outcomes, Iterable):
            raise TypeError(f"{_name(labels)} must give a list of {_FORM}, not {outcomes!r:.80}")
        merged: dict[tuple[int, float, bool], float] = {}
        for outcome in outcomes:
            try:
                probability, next_state, reward, terminated = outcome
                if probability <= LARGEST_RESIDUE and is_zero(probability):
                    continue
                valid = isinstance(probability, _NUMBER) and isinstance(reward, _NUMBER)
                valid = valid and terminated in (False, True)
                if not (terminated and self._ends_anywhere):
                    hash(next_state)
            except (TypeError, ValueError):
                valid = False
            if not valid:
                raise TypeError(
                    f"{_name(labels)} has the outcome {outcome!r:.200}; each must be {_FORM}, "
                    "that is a number, a hashable state, a number and True or False"
                )
            if probability < 0:  # Merging could hide it from the checks that follow.
                raise ValueError(
                    f"probability is {probability} at {_name(labels)}; it must be at least 0"
                )
            key = self._number_of(next_state, terminated), reward, terminated
            merged[key] = merged.get(key, 0.0) + float(probability)
        for key, total in merged.items():
            self._outcomes.extend((*key, total))
        self._pairs.extend((state, action, len(merged)))
        if len(self._outcomes) > self._next_check:
            self._next_check *= 2
            checks.fits_in_memory(
                f"a problem of over {len(self._outcomes) // 4:,} outcomes",
                # Room for the list to double, and for a copy of it.
                3 * self._outcomes.itemsize * len(self._outcomes),
                "bound its states if they go on for ever",
            )

    def packed(
        self, state_order: NDArray[np.intp], action_order: NDArray[np.intp]
    ) -> tuple[Outcomes, NDArray[np.bool_]]:
        """Give the outcomes and the legal mask, with state `i` renumbered `state_order[i]`."""
        shape = len(state_order), len(action_order)
        check_size(*shape)
        checks.fits_in_memory(
            f"a table of {shape[0]:,} states x {shape[1]:,} actions",
            17 * shape[0] * shape[1],
            "let the states share their actions",
        )
        state, action, count = np.asarray(self._pairs).reshape(-1, 3).T
        pair = state_order[state] * shape[1] + action_order[action]
        legal, counts = np.zeros(shape, bool), np.zeros(shape, np.int64)
        legal.flat[pair], counts.flat[pair] = True, count
        order = np.argsort(pair.repeat(count), kind="stable")
        next_state, reward, terminated, probability = np.asarray(self._outcomes).reshape(-1, 4).T
        outcomes = Outcomes(
            offsets_of(counts),
            state_order[next_state[order].astype(np.intp)].astype(np.int32),
            probability[order],
            reward[order],
            terminated[order] != 0,
            None,
        )
        return outcomes, legal


def _name(labels: tuple[object, object]) -> str:
    return "state {!r}, action {!r}".format(*labels)
