"""What every constructor of an MDP produces, and the checks that it must pass."""

from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from .. import checks
from .grid import Grid
from .magnitudes import is_zero
from .outcomes import Outcomes

MAX_PAIRS = 2**31 - 1
# Wide enough for rows that were normalised in float32, and for 0.333333 three times.
TOTAL_TOLERANCE = 1e-5
# Pairs to work through at a time, so as to need no second array of every outcome.
BLOCK = 1 << 14

Labels = tuple[object, ...] | None


class Draft(NamedTuple):
    """An MDP whose shapes agree and whose values are yet to be checked.

    `outcomes` holds nothing under an illegal action and no probability of zero. The MDP takes over
    the arrays, so they must be nobody else's; only `next_state`, of any type of number, is copied.
    """

    outcomes: Outcomes
    legal: NDArray[np.bool_]
    start: object
    state_labels: Labels = None
    action_labels: Labels = None
    grid: Grid | None = None
    how_to_forbid: str = "make it illegal with legal="  # For an action that has no outcome.

    def state_name(self, state: int) -> str:
        return f"state {self.state_labels[state]!r}" if self.state_labels else f"state {state}"

    def pair_name(self, pair: int) -> str:
        state, action = divmod(int(pair), self.legal.shape[1])
        label = self.action_labels[action] if self.action_labels else action
        return f"{self.state_name(state)}, action {label!r}"

    def outcome_name(self, outcome: int) -> str:
        return self.pair_name(int(np.searchsorted(self.outcomes.offsets, outcome, "right")) - 1)


def check_size(n_states: int, n_actions: int) -> None:
    """Refuse a problem that is empty, or whose pairs cannot be numbered in 32 bits."""
    if not 0 < n_states * n_actions <= MAX_PAIRS:
        raise ValueError(
            f"states x actions must be from 1 to {MAX_PAIRS:,}, not {n_states:,} x {n_actions:,}"
        )


def offsets_of(counts: NDArray[Any]) -> NDArray[np.int64]:
    """Where each row begins, such as a pair's outcomes, given how many entries each has."""
    offsets = np.zeros(counts.size + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def checked_outcomes(draft: Draft) -> Outcomes:
    """Give the outcomes with valid entries, and each pair's probabilities scaled to total one."""
    last, largest = len(draft.legal) - 1, np.finfo(float).max
    states = f"a state is a whole number from 0 to {last}"
    _check_range(draft, "probability", 0, largest, "probabilities lie from 0 to 1")
    _normalise(draft)
    draft = _with_ends_in_range(draft)
    outcomes = draft.outcomes
    _check_range(draft, "next_state", 0, last, states)
    _check_range(draft, "reward", -largest, largest, "rewards must be finite")
    next_state = outcomes.next_state.astype(np.int32)
    if outcomes.next_state.dtype.kind == "f" and (split := next_state != outcomes.next_state).any():
        _refuse(draft, "next_state", split, states)
    if outcomes.reward_sd is not None:
        _check_range(draft, "reward_sd", 0, largest, "it must be finite and at least 0")
        if not outcomes.reward_sd.any():
            outcomes = outcomes._replace(reward_sd=None)
    return outcomes._replace(next_state=next_state)


def checked_start(start: object, n_states: int) -> NDArray[np.float64]:
    """Give a state, or a distribution over the states, as a distribution."""
    given = checks.numbers("start", start)
    if given.ndim == 0:
        weights = np.zeros(n_states)
        weights[checks.whole("start", start, 0, n_states - 1)] = 1
        return weights
    if given.shape != (n_states,):
        raise ValueError(
            f"start must be one state or a probability for each of the {n_states} states, "
            f"not an array of shape {given.shape}"
        )
    weights = np.where(is_zero(given), 0, given).astype(float)
    checks.refuse(~(weights >= 0), "start", given, ["state"], "probabilities lie from 0 to 1")
    total = float(weights.sum())
    if abs(total - 1) > TOTAL_TOLERANCE:
        raise ValueError(f"start totals {total:.7g}; its probabilities must total 1")
    return weights / total


def refuse_dead_ends(draft: Draft, outcomes: Outcomes, start: NDArray[np.float64]) -> None:
    """Refuse a state in which an episode can go on though no action is legal."""
    if draft.legal.all():
        return
    stuck = np.logical_not(draft.legal.any(axis=1))
    if (starts := stuck & (start > 0)).any():
        raise ValueError(
            f"{draft.state_name(int(starts.argmax()))} has no legal action, but is a start state"
        )
    if stuck.any() and (entering := stuck[outcomes.next_state] & ~outcomes.terminated).any():
        outcome = int(entering.argmax())
        raise ValueError(
            f"{draft.state_name(outcomes.next_state[outcome])} has no legal action, but "
            f"{draft.outcome_name(outcome)} enters it without ending the episode"
        )


def _with_ends_in_range(draft: Draft) -> Draft:
    """Nothing follows the end of an episode, so one that names no state, as -1, stays put."""
    offsets, next_state, _, _, terminated, _ = draft.outcomes
    ends = np.flatnonzero(terminated)
    nowhere = ends[~((next_state[ends] >= 0) & (next_state[ends] < len(draft.legal)))]
    if not len(nowhere):
        return draft
    next_state = next_state.astype(float)
    next_state[nowhere] = (offsets.searchsorted(nowhere, "right") - 1) // draft.legal.shape[1]
    return draft._replace(outcomes=draft.outcomes._replace(next_state=next_state))


def _normalise(draft: Draft) -> None:
    legal = draft.legal.ravel()
    for first in range(0, legal.size, BLOCK):
        offsets = draft.outcomes.offsets[first : first + BLOCK + 1]
        weights = draft.outcomes.probability[offsets[0] : offsets[-1]]
        counts = np.diff(offsets)
        totals = np.zeros(len(counts))
        with np.errstate(over="ignore"):
            totals[counts > 0] = np.add.reduceat(weights, offsets[:-1][counts > 0] - offsets[0])
        wrong = legal[first : first + BLOCK] & (np.abs(totals - 1) > TOTAL_TOLERANCE)
        if wrong.any():
            pair = int(wrong.argmax())
            advice = "" if totals[pair] else f". If it cannot be taken, {draft.how_to_forbid}"
            raise ValueError(
                f"probability totals {totals[pair]:.7g} at {draft.pair_name(first + pair)}; "
                f"the outcomes of a legal action must total 1{advice}"
            )
        weights /= np.repeat(totals, counts)


def _check_range(draft: Draft, name: str, low: float, high: float, rule: str) -> None:
    values = getattr(draft.outcomes, name)
    # A NaN spreads to the extremes and fails both comparisons.
    if values.size and not (low <= values.min().item() and values.max().item() <= high):
        _refuse(draft, name, ~((values >= low) & (values <= high)), rule)


def _refuse(draft: Draft, name: str, bad: NDArray[np.bool_], rule: str) -> NoReturn:
    outcome = int(bad.argmax())
    value = getattr(draft.outcomes, name)[outcome]
    raise ValueError(f"{name} is {value:.10g} at {draft.outcome_name(outcome)}; {rule}")
