"""The values that features X can express, where states count by their shares D.

Features may repeat one another, as tilings do. Then many weights give the same values.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, gmres

from ..kernels.exact.model import EPSILON, Floats
from .factors import factorised
from .visits import Sparse

Operator = Callable[[Floats], Floats]

_MOST_DENSE_WORK = 1e9
# Added to a sparse matrix's diagonal, as a share of its largest entry, so that it has factors.
_RIDGE = 1e-11
_NO_FIXED_POINT = (
    "TD has no unique fixed point for these features and policies: its equations are singular"
)


class DenseSpan:
    """An orthonormal basis by SVD. Of the weights that give the same values, it finds the least."""

    def __init__(self, features: Sparse, shares: Floats) -> None:
        self._features, self._shares = features, shares
        weighted = (sparse.diags_array(np.sqrt(shares)) @ features)[shares > 0].toarray()
        triangle = linalg.qr(weighted, mode="r", overwrite_a=True)[0][: features.shape[1]]
        _, singular, directions = linalg.svd(triangle, full_matrices=False, lapack_driver="gesvd")
        kept = singular > singular[0] * EPSILON * max(1000, features.shape[1])
        self._basis: Floats = directions[kept].T / singular[kept]

    def fit(self, values: Floats) -> Floats:
        """The weights nearest to each column of `values`."""
        weights = self._basis @ self._coordinates(values)
        # The second pass mends what the first loses on features that are nearly dependent.
        return weights + self._basis @ self._coordinates(values - self._features @ weights)

    def projected_length(self, values: Floats) -> Floats:
        length: Floats = np.linalg.norm(self._coordinates(values), axis=0)
        return length

    def solve(self, operator: Operator, near: Sparse, right: Floats) -> Floats:
        """Find w with X' operator(X w) = X' right. `operator` includes D, and `near` is like it."""
        values = self._features @ self._basis
        system = values.T @ operator(values)
        singular = linalg.svdvals(system)
        if singular.min(initial=1) <= 1e-14 * singular.max(initial=1):
            raise ValueError(_NO_FIXED_POINT)
        weights: Floats = self._basis @ np.linalg.solve(system, values.T @ right)
        return weights

    def _coordinates(self, values: Floats) -> Floats:
        correlation: Floats = self._features.T @ (self._shares[:, None] * values)
        return self._basis.T @ correlation


class SparseSpan:
    """The same from sparse factors of X'DX with a slight ridge, which iteration takes out again."""

    def __init__(self, features: Sparse, shares: Floats) -> None:
        size = abs(features).max(axis=0).toarray()
        self._scale: Floats = 1 / np.where(size > 0, size, 1)
        self._features = (features @ sparse.diags_array(self._scale)).tocsr()
        self._shares = shares[:, None]
        self._inverse = self._nearly_inverse(sparse.diags_array(shares), pivot=0)

    def fit(self, values: Floats) -> Floats:
        return self._scale[:, None] * self._scaled_fit(values, passes=4)

    def projected_length(self, values: Floats) -> Floats:
        projected = self._features @ self._scaled_fit(values, passes=2)
        length: Floats = np.sqrt((self._shares * projected**2).sum(0))
        return length

    def solve(self, operator: Operator, near: Sparse, right: Floats) -> Floats:
        features, inverse = self._features, self._nearly_inverse(near, pivot=0.1)
        goal = features.T @ right

        def left(weights: Floats) -> Floats:
            product: Floats = features.T @ operator(features @ weights[:, None])[:, 0]
            return product

        system = LinearOperator(
            (len(goal), len(goal)), lambda y: left(inverse(y)), dtype=np.float64
        )
        weights, missed, norm = np.zeros(len(goal)), goal, np.linalg.norm
        while norm(missed) > 1e-12 * norm(goal):
            better = weights + inverse(gmres(system, missed, rtol=1e-6, restart=100, maxiter=1)[0])
            if not norm(still_missed := goal - left(better)) < norm(missed) / 2:
                break
            weights, missed = better, still_missed
        if norm(missed) > 1e-7 * norm(goal):
            raise ValueError(f"{_NO_FIXED_POINT}, or too nearly so")
        return self._scale * weights

    def _scaled_fit(self, values: Floats, passes: int) -> Floats:
        weights = np.zeros((len(self._scale), values.shape[1]))
        for _ in range(passes):
            missed = values - self._features @ weights
            weights += self._inverse(self._features.T @ (self._shares * missed))
        return weights

    def _nearly_inverse(self, middle: Sparse, pivot: float) -> Operator:
        matrix = self._features.T @ middle @ self._features
        ridge = _RIDGE * (abs(matrix).max() or 1) * sparse.eye_array(len(self._scale))
        return factorised(matrix + ridge, "MMD_AT_PLUS_A", diag_pivot_thresh=pivot)


def span_of(features: Sparse, shares: Floats) -> DenseSpan | SparseSpan:
    n_states, n_features = features.shape
    size = float(n_states) * n_features
    dense = size * min(n_states, n_features) <= _MOST_DENSE_WORK or size <= 4 * features.nnz
    return (DenseSpan if dense else SparseSpan)(features, shares)
