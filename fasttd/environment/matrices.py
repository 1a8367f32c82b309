"""Reading an MDP from transition and reward matrices, dense or sparse."""

from collections.abc import Iterable, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .. import checks
from .draft import BLOCK, check_size, offsets_of
from .outcomes import Outcomes

Shape = tuple[int, ...]
_LAYOUTS = "layout='sas' for (state, action, next) or layout='ass' for (action, state, next)"


def read_matrices(
    P: Any, R: Any, layout: str | None, terminal: Iterable[int] | None
) -> tuple[Outcomes, NDArray[np.bool_], NDArray[np.bool_]]:
    """Give the outcomes, as a `Draft` holds them, the legal actions and the terminal states."""
    if layout is not None:
        checks.choice("layout", layout, ["sas", "ass"])
    transitions, shape = _stacked("P", P)
    row_of = _row_of_each_pair(shape, layout, _is_sparse_list(P))
    n_states, n_actions = row_of.shape
    final = _terminal_mask(terminal, n_states)
    if not sparse.issparse(transitions):
        size = 50 * int(np.count_nonzero(transitions))
        checks.fits_in_memory("this MDP", size, "P needs fewer entries that are not zero")
    transitions = sparse.csr_array(transitions)[row_of.ravel()]  # This makes it our own copy.
    transitions.sum_duplicates()
    transitions.eliminate_zeros()
    counts = np.diff(transitions.indptr)
    reward, legal = _rewards(R, shape, row_of, transitions)
    next_state, probability = transitions.indices, transitions.data.astype(float, copy=False)
    del transitions  # So that each array is freed as it is replaced below.

    # Whatever a terminal state's rows hold, each of its actions ends at once and pays nothing.
    idle = final.repeat(n_actions)
    used = legal & ~idle
    if not used.all():
        keep, counts = used.repeat(counts), counts * used
        places = offsets_of(counts)[:-1][idle]
        next_state = np.insert(next_state[keep], places, np.flatnonzero(idle) // n_actions)
        probability = np.insert(probability[keep], places, 1)
        reward = np.insert(reward[keep], places, 0)
        counts[idle] = 1
    ends = final[next_state] if final.any() else np.zeros(len(next_state), bool)
    outcomes = Outcomes(offsets_of(counts), next_state, probability, reward, ends, None)
    return outcomes, (legal | idle).reshape(row_of.shape), final


def _is_sparse_list(value: Any) -> bool:
    is_list = isinstance(value, list | tuple) or (
        isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1
    )
    return is_list and any(map(sparse.issparse, value))


def _stacked(name: str, value: Any) -> tuple[Any, Shape]:
    """Give `value` with all but its last axis flattened into rows, and the shape that it had."""
    matrix: Any
    if _is_sparse_list(value):
        blocks = [sparse.csr_array(block) for block in value]
        for index, block in enumerate(blocks):
            if block.ndim != 2 or block.shape != blocks[0].shape:
                raise ValueError(
                    f"{name}[{index}] has shape {block.shape} and {name}[0] {blocks[0].shape}; "
                    "they must be matrices of one shape"
                )
        shape, matrix = (len(blocks), *blocks[0].shape), sparse.vstack(blocks, format="csr")
    else:
        matrix = value if sparse.issparse(value) else checks.numbers(name, value)
        shape = matrix.shape
        if 0 in shape:
            raise ValueError(f"{name} is empty: its shape is {shape}")
        if len(shape) > 2:
            matrix = matrix.reshape((-1, shape[-1]))
    if matrix.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {matrix.dtype}")
    return matrix.astype(np.float32) if matrix.dtype == np.float16 else matrix, shape


def _row_of_each_pair(shape: Shape, layout: str | None, is_list: bool) -> NDArray[np.intp]:
    """Give the row of the stacked `P` that each (state, action) owns."""
    fits: dict[str, int] = {}  # The number of actions under each layout that the shape allows.
    if len(shape) == 3:
        fits = {"sas": shape[1]} if shape[0] == shape[2] else {}
        fits |= {"ass": shape[0]} if shape[1] == shape[2] else {}
    elif len(shape) == 2 and shape[0] % shape[1] == 0:
        fits = dict.fromkeys(["sas", "ass"], shape[0] // shape[1])
    if not fits:
        raise ValueError(
            f"P has shape {shape}; it must be (state, action, next), (action, state, next), "
            "or either with its first two axes merged into rows"
        )
    if layout is None:
        if len(fits) == 2 and fits["sas"] > 1 and not is_list:
            raise ValueError(f"P has shape {shape}, which can be read two ways; pass {_LAYOUTS}")
        layout = "ass" if "ass" in fits else "sas"
    if layout not in fits:
        raise ValueError(
            f"P has shape {shape}, which does not fit layout={layout!r}; use {_LAYOUTS}"
        )
    n_states, n_actions = shape[-1], fits[layout]
    check_size(n_states, n_actions)
    rows = np.arange(n_states * n_actions)
    return rows.reshape(n_states, n_actions, order="C" if layout == "sas" else "F")


def _rewards(
    R: Any, shape: Shape, row_of: NDArray[np.intp], transitions: Any
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Give the reward of each entry of `transitions`, and whether each pair is legal."""
    rewards, given = _stacked("R", R)
    rows, counts = row_of.ravel(), np.diff(transitions.indptr)
    if given in (row_of.shape, row_of.shape[:1]) or given == shape[:-1] == rows.shape:
        table = np.asarray(rewards if isinstance(rewards, np.ndarray) else rewards.toarray(), float)
        if given == rows.shape:
            table = table[row_of]
        by_pair = np.broadcast_to(table.reshape(len(row_of), -1), row_of.shape).ravel()
        return by_pair.repeat(counts), by_pair != -np.inf
    if given != shape:
        raise ValueError(
            f"R has shape {given}; it must be (state, action) = {row_of.shape} in either layout, "
            f"or shaped like P, {shape}"
        )
    if not isinstance(rewards, np.ndarray):
        rewards = sparse.csr_array(rewards)
    offsets, reward = transitions.indptr, np.empty(transitions.nnz)
    for first in range(0, len(rows), BLOCK):
        block = slice(first, first + BLOCK)
        span = slice(offsets[first], offsets[1:][block][-1])
        if span.stop > span.start:
            reward[span] = rewards[rows[block].repeat(counts[block]), transitions.indices[span]]
    # Where P's row is empty, -inf anywhere in R's row is the mark; elsewhere, only where P leads.
    legal = np.ones(len(rows), bool)
    empty = np.flatnonzero(counts == 0)
    legal[empty[(rewards[rows[empty]] == -np.inf).nonzero()[0]]] = False
    legal[offsets.searchsorted(np.flatnonzero(reward == -np.inf), "right") - 1] = False
    return reward, legal


def _terminal_mask(terminal: Iterable[int] | None, n_states: int) -> NDArray[np.bool_]:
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
