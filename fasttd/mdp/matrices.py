"""Reading an MDP from transition and reward matrices, dense or sparse."""

from collections.abc import Set
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import checks
from .draft import BLOCK, Draft, checked_start, offsets_of
from .magnitudes import huge_penalties, is_zero
from .matrix_rows import Rows, stacked
from .outcomes import Outcomes

Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]

# A row of zeros cannot be a legal action, so a smaller penalty will do to show that it is meant.
_EMPTY_ROW_PENALTY_RATIO = 100
_HOW_TO_FORBID = (
    "give it a reward of -inf to make it illegal, or list its state in terminal= to end there"
)


class _Rewards(NamedTuple):
    of_outcome: Floats
    of_pair: Floats  # The mean over its outcomes; -inf marks an illegal pair.
    by_state: bool  # Whether R had just one number for each state.


def read_matrices(
    rows: Rows, R: object, terminal: object, pay_terminal: bool | None, start: object
) -> Draft:
    """Build the problem that `MDP.from_matrices` describes, from the `rows` of its P."""
    if pay_terminal is not None:
        checks.switch("pay_terminal", pay_terminal)
        if terminal is None:
            raise ValueError("pay_terminal needs terminal=, the states at which an episode ends")
    shape = rows.of_pair.shape
    final = _terminal_mask(terminal, shape[0])
    start = final.argmin() if start is None else start
    outcomes, rewards = _outcomes(rows, R)
    exits = final.repeat(shape[1])
    if pay_terminal is None:
        _refuse_unpaid_exits(outcomes, rewards, final)
    legal = (rewards.of_pair != -np.inf).reshape(shape)
    legal &= ~_masked(outcomes, np.where(exits, np.nan, rewards.of_pair), final, start)

    # Whatever a terminal state's rows of P hold, each of its actions ends the episode.
    paid = np.zeros(legal.size)
    if pay_terminal:
        paid = np.where(legal.ravel(), rewards.of_pair, 0)
    legal[final & ~(legal.any(axis=1) & bool(pay_terminal))] = True
    exits &= legal.ravel()
    used = legal.ravel() & ~exits
    if not used.all():
        counts = np.diff(outcomes.offsets)
        keep, places = used.repeat(counts), offsets_of(counts * used)[:-1][exits]
        outcomes = Outcomes(
            offsets_of(counts * used + exits),
            np.insert(outcomes.next_state[keep], places, np.flatnonzero(exits) // shape[1]),
            np.insert(outcomes.probability[keep], places, 1),
            np.insert(outcomes.reward[keep], places, paid[exits]),
            np.insert(outcomes.terminated[keep], places, True),
            None,
        )
        if not pay_terminal:
            outcomes.terminated[:] = final[outcomes.next_state]
    return Draft(outcomes, legal, start, how_to_forbid=_HOW_TO_FORBID)


def _outcomes(rows: Rows, R: object) -> tuple[Outcomes, _Rewards]:
    """Give an outcome for each entry of P that is not zero. None of them ends the episode yet."""
    moves = rows.in_pair_order()
    moves.sum_duplicates()
    moves.data[is_zero(moves.data)] = 0
    moves.eliminate_zeros()
    rewards = _rewards(R, rows, moves)
    offsets, probability = moves.indptr.astype(np.int64), moves.data.astype(float, copy=False)
    ends = np.zeros(moves.nnz, bool)
    return Outcomes(offsets, moves.indices, probability, rewards.of_outcome, ends, None), rewards


def _rewards(R: object, rows: Rows, moves: Any) -> _Rewards:
    matrix, given = stacked("R", R)
    shape, counts = rows.of_pair.shape, np.diff(moves.indptr)
    row, listed = rows.of_pair.ravel(), rows.of_pair.ravel() >= 0
    by_row = given == rows.shape[:-1] and len(given) == 1
    if by_row or given in (shape, shape[:1]):
        table = np.asarray(matrix if isinstance(matrix, np.ndarray) else matrix.toarray(), float)
        table = table[rows.of_pair] if by_row else table.reshape(shape[0], -1)
        of_pair = np.where(listed, np.broadcast_to(table, shape).ravel(), -np.inf)
        return _Rewards(of_pair.repeat(counts), of_pair, given == shape[:1])
    if given != rows.shape:
        for_rows = f"{rows.shape[:1]} for the rows of P, " if len(rows.shape) == 2 else ""
        raise ValueError(
            f"R has shape {given}; it must be (state, action) = {shape} in either layout, "
            f"(state,), {for_rows}or shaped like P, {rows.shape}"
        )

    if not isinstance(matrix, np.ndarray):
        matrix = matrix.tocsr()
    of_outcome, of_pair = np.empty(moves.nnz), np.zeros(len(row))
    for first in range(0, len(row), BLOCK):
        block = slice(first, first + BLOCK)
        span = slice(moves.indptr[first], moves.indptr[1:][block][-1])
        if span.stop > span.start:
            pair = np.arange(len(row[block])).repeat(counts[block])
            of_outcome[span] = np.ravel(matrix[row[block][pair], moves.indices[span]])
            with np.errstate(all="ignore"):  # Bad numbers are named by the checks of the MDP.
                terms = moves.data[span] * of_outcome[span]
            of_pair[block] = np.bincount(pair, terms, len(row[block]))
    # Where a row of P is empty, a mark of an illegal action may be anywhere in that row of R.
    if len(empty := np.flatnonzero((counts == 0) & listed)):
        lowest = matrix[row[empty]].min(axis=1)
        lowest = lowest if isinstance(lowest, np.ndarray) else lowest.toarray().ravel()
        of_pair[empty] = np.where(lowest < -_EMPTY_ROW_PENALTY_RATIO, lowest, 0)
    return _Rewards(of_outcome, np.where(listed, of_pair, -np.inf), by_state=False)


def _masked(outcomes: Outcomes, reward: Floats, final: Flags, start: object) -> Flags:
    """The (state, action) pairs that a huge finite penalty marks as illegal.

    A penalty that may be unavoidable, or that comes only by chance, is a real cost and stays.
    """
    counts = np.diff(outcomes.offsets)
    masked = huge_penalties(reward)
    if masked.any():
        pair = np.arange(len(counts)).repeat(counts)
        masked[pair[outcomes.reward > reward[pair] / 2]] = False
        allowed = ~masked & np.isfinite(reward)
        stuck = ~allowed.reshape(len(final), -1).any(axis=1) & ~final
        entered = checked_start(start, len(final)) > 0
        entered[outcomes.next_state[allowed[pair]]] = True
        masked &= not (stuck & entered).any()
    if not counts.all():
        masked |= (counts == 0) & huge_penalties(reward, _EMPTY_ROW_PENALTY_RATIO)
    return masked.reshape(len(final), -1)


def _refuse_unpaid_exits(outcomes: Outcomes, rewards: _Rewards, final: Flags) -> None:
    """Refuse to drop a terminal state's reward, unless each step into it pays the same already."""
    table = rewards.of_pair.reshape(len(final), -1)
    own = np.where(np.isfinite(table) & final[:, None], table, 0)
    if not own.any():
        return
    if not rewards.by_state:
        live = np.isfinite(table) & ~final[:, None]
        entering = final[outcomes.next_state] & live.ravel().repeat(np.diff(outcomes.offsets))
        at_exit = own[outcomes.next_state[entering]]
        if np.allclose(at_exit, outcomes.reward[entering, None], atol=0):
            return
    state, action = np.argwhere(own)[0]
    raise ValueError(
        f"R gives terminal state {state} a reward of {own[state, action]:g}, which some texts pay "
        "and others do not; pass pay_terminal=True to collect it in one last step, or "
        "pay_terminal=False to end the episode on entering, without it"
    )


def _terminal_mask(terminal: object, n_states: int) -> Flags:
    final = np.zeros(n_states, bool)
    if terminal is None:
        return final
    states = checks.numbers("terminal", list(terminal) if isinstance(terminal, Set) else terminal)
    if states.dtype == bool:
        if states.shape != final.shape:
            raise ValueError(f"terminal, as a mask, needs shape {final.shape}, not {states.shape}")
        return states
    if states.ndim > 1:
        raise ValueError(f"terminal must list state numbers, not have shape {states.shape}")
    states = np.atleast_1d(states)
    valid = (states >= 0) & (states < n_states) & (states == np.floor(states))
    checks.refuse(~valid, "terminal", states, ["position"], f"states are 0 to {n_states - 1}")
    final[states.astype(int)] = True
    if len(states) == n_states > final.sum() and states.max() <= 1:
        raise ValueError("terminal looks like a mask of 0 and 1; list states, or give booleans")
    return final
