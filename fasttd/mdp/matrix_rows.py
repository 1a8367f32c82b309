"""The containers that hold transition matrices, read as one row for each state and action."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .. import checks
from .arrays import real_numbers
from .draft import MAX_PAIRS, check_size

Shape = tuple[int, ...]
_LAYOUTS = "layout='sas' for (state, action, next) or layout='ass' for (action, state, next)"
_PAIRS = "if its rows are state-action pairs, as in QuantEcon, pass s_indices= and a_indices="
_BYTES_PER_ENTRY = 50


class Rows(NamedTuple):
    """P as one dense or sparse `matrix` with a column for each next state."""

    matrix: Any
    shape: Shape  # That of P as it was given.
    of_pair: NDArray[np.intp]  # The row of each (state, action), or -1 if it has none.

    def in_pair_order(self) -> Any:
        """Give a sparse copy with a row for every state and action, in that order."""
        if not sparse.issparse(self.matrix):
            size = _BYTES_PER_ENTRY * int(np.count_nonzero(self.matrix))
            checks.fits_in_memory("this MDP", size, "P needs fewer entries that are not zero")
        matrix = sparse.csr_array(self.matrix)
        if self.of_pair.min() < 0:  # Row -1 becomes an empty one.
            empty = sparse.csr_array((1, self.shape[-1]), dtype=matrix.dtype)
            matrix = sparse.vstack([matrix, empty], "csr")
        return matrix[self.of_pair.ravel()]


def read_rows(P: object, layout: str | None, s_indices: object, a_indices: object) -> Rows:
    """Find the rows of `P` from the state and action of each, or else from its layout."""
    matrix, shape = stacked("P", P)
    if s_indices is None and a_indices is None:
        return Rows(matrix, shape, _rows_by_layout(shape, layout, _matrices_in(P) is not None))
    if layout is not None:
        raise ValueError("give either layout, or s_indices and a_indices, but not both")
    return Rows(matrix, shape, _rows_by_indices(shape, s_indices, a_indices))


def stacked(name: str, value: object) -> tuple[Any, Shape]:
    """Give `value` with all but its last axis flattened into rows, and the shape that it had."""
    matrix: Any
    if (parts := _matrices_in(value)) is not None:
        blocks = [stacked(f"{name}[{index}]", part)[0] for index, part in enumerate(parts)]
        for index, block in enumerate(blocks):
            if block.ndim != 2 or block.shape != blocks[0].shape:
                raise ValueError(
                    f"{name}[{index}] has shape {block.shape} and {name}[0] {blocks[0].shape}; "
                    "they must be matrices of one shape"
                )
        matrix = sparse.vstack(list(map(sparse.csr_array, blocks)), format="csr")
        return matrix, (len(blocks), *blocks[0].shape)
    matrix = value if sparse.issparse(value) else real_numbers(name, value)
    shape = matrix.shape
    if 0 in shape:
        raise ValueError(f"{name} is empty: its shape is {shape}")
    if matrix.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {matrix.dtype}")
    if len(shape) > 2:
        matrix = matrix.reshape((-1, shape[-1]))
    if not isinstance(matrix, np.ndarray) and len(shape) > 1:
        matrix = sparse.csr_array(matrix)
    return matrix.astype(np.float32) if matrix.dtype == np.float16 else matrix, shape


def _matrices_in(value: object) -> list[Any] | None:
    """The parts of a container that is not one array, as pymdptoolbox has one for each action."""
    if isinstance(value, Mapping) and set(value) == set(range(len(value))):
        parts = [value[index] for index in range(len(value))]
    elif isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1:
        parts = value.tolist()
    elif isinstance(value, list | tuple) and any(map(sparse.issparse, value)):
        parts = list(value)
    else:
        return None
    return parts if parts and np.ndim(parts[0]) == 2 else None


def _rows_by_layout(shape: Shape, layout: str | None, is_list: bool) -> NDArray[np.intp]:
    fits: dict[str, int] = {}  # The number of actions under each layout that the shape allows.
    if len(shape) == 3:
        fits = {"sas": shape[1]} if shape[0] == shape[2] else {}
        fits |= {"ass": shape[0]} if shape[1] == shape[2] else {}
    elif len(shape) == 2 and shape[0] % shape[1] == 0:
        fits = dict.fromkeys(["sas", "ass"], shape[0] // shape[1])
    pairs = f"{_PAIRS}. Otherwise " if len(shape) == 2 else ""
    if not fits:
        raise ValueError(
            f"P has shape {shape}; {pairs}it must be (state, action, next), "
            "(action, state, next), or either with its first two axes merged into rows"
        )
    if layout is None:
        if len(fits) == 2 and fits["sas"] > 1 and not is_list:
            every = ", if every state has a row for every action in turn" if pairs else ""
            raise ValueError(
                f"P has shape {shape}, which can be read in more than one way; "
                f"{pairs}pass {_LAYOUTS}{every}"
            )
        layout = "ass" if "ass" in fits else "sas"
    if checks.choice("layout", layout, ["sas", "ass"]) not in fits:
        raise ValueError(
            f"P has shape {shape}, which does not fit layout={layout!r}; use {_LAYOUTS}"
        )
    n_states, n_actions = shape[-1], fits[layout]
    check_size(n_states, n_actions)
    rows = np.arange(n_states * n_actions)
    return rows.reshape(n_states, n_actions, order="C" if layout == "sas" else "F")


def _rows_by_indices(shape: Shape, s_indices: object, a_indices: object) -> NDArray[np.intp]:
    if len(shape) != 2:
        raise ValueError(f"with s_indices, P must be a (pair, next state) matrix, not {shape}")
    n_rows, n_states = shape
    states = _indices("s_indices", s_indices, n_rows, n_states)
    actions = _indices("a_indices", a_indices, n_rows, MAX_PAIRS)
    n_actions = int(actions.max()) + 1
    check_size(n_states, n_actions)
    checks.fits_in_memory(
        f"a table of {n_states:,} states x {n_actions:,} actions",
        60 * n_states * n_actions,
        "number each state's actions from 0",
    )
    of_pair = np.full((n_states, n_actions), -1)
    of_pair[states, actions] = np.arange(n_rows)
    if (repeated := of_pair[states, actions] != np.arange(n_rows)).any():
        row = repeated.argmax()
        raise ValueError(
            f"rows {row} and {of_pair[states[row], actions[row]]} of P are both for state "
            f"{states[row]}, action {actions[row]}"
        )
    return of_pair


def _indices(name: str, value: object, length: int, stop: int) -> NDArray[np.intp]:
    if value is None:
        raise ValueError(f"{name} is missing; s_indices and a_indices go together")
    given = checks.numbers(name, value)
    if given.shape != (length,):
        raise ValueError(f"{name} has shape {given.shape}; P has {length} rows, and each needs one")
    valid = (given >= 0) & (given < stop) & (given == np.floor(given))
    checks.refuse(~valid, name, given, ["row"], f"it must be a whole number from 0 to {stop - 1}")
    return given.astype(np.intp)
