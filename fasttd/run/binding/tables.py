"""Given tables as kernels take them: policies, masks, initial values and features."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...kernels.runtime.workspace import CHUNK, ILLEGAL
from ...kernels.values.linear import FeatureKind, padded_features
from ...kernels.world.slots import aligned_zeros
from ...mdp.mdp import MDP
from ...policies import Floats

if TYPE_CHECKING:
    from ...features import Matrix

_DENSE = 0.5
"""Past this share of entries, going through all features beats looking up those that are not 0."""


def padded(table: Floats) -> Floats:
    """Flatten, with room for the kernels to read a whole chunk at the end."""
    return np.concatenate([table.ravel(), np.zeros(CHUNK)])


def by_pair(env: MDP, table: Floats | float, at_end: float) -> Floats:
    """`table` with ILLEGAL where due, and one more row, for the state after a terminal outcome."""
    marked = np.where(env.legal, table, ILLEGAL)
    end = np.full((*marked.shape[:-2], 1, env.n_actions), at_end)
    return np.concatenate([marked, end], axis=-2)


def feature_kind(matrix: "Matrix", has_traces: bool = False) -> FeatureKind:
    counts, (n_states, n_features) = np.diff(matrix.indptr), matrix.shape
    n_active = int(counts[0]) if counts.min() == counts.max() > 0 else None
    if matrix.nnz > _DENSE * n_states * n_features and n_active != 1 and not has_traces:
        return FeatureKind(n_dense=n_features)
    index_bits = 64 if n_active in (None, 1) else 16 if n_features < 2**16 else 32
    return FeatureKind(None, n_active, bool((matrix.data == 1).all()), index_bits)


def feature_arrays(matrix: "Matrix", kind: FeatureKind) -> dict[str, NDArray[Any]]:
    """The arrays that `Features`, in kernels/values/linear.py, reads."""
    n_states, n_features = matrix.shape
    if kind.n_dense:
        values = aligned_zeros(n_states + 1, padded_features(n_features)).view(float)
        values[:-1, :n_features] = matrix.toarray()
        return {"feature values": values}
    at_end = np.full(kind.n_active or 1, n_features)
    indices = np.append(matrix.indices, at_end).astype(f"u{kind.index_bits // 8}")
    if kind.n_active:
        spare = kind.index_words * 64 // kind.index_bits - kind.n_active
        indices = np.pad(indices.reshape(-1, kind.n_active), [(0, 0), (0, spare)])
    arrays: dict[str, NDArray[Any]] = {"feature indices": indices.view(np.int64)}
    if not kind.is_binary:
        arrays["feature values"] = np.append(matrix.data, np.zeros(len(at_end)))
    if not kind.n_active:
        arrays["feature starts"] = np.append(matrix.indptr, matrix.nnz).astype(np.int64)
    return arrays
