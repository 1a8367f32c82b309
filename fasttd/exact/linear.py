"""The linear systems that are too large for one call of a kernel.

Sweeps suit a chain that mixes fast, whose factors would be dense. Sparse LU suits one that mixes
slowly, as on a grid. Sweeps get about as long as the factors would take.
"""

from typing import TYPE_CHECKING

import numpy as np

from ..kernels.exact.linear import SWEEP_COST, System, eliminate, envelope, relax
from ..kernels.exact.model import EPSILON, WORK, Floats
from .model import advantages, make_model

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_FIRST_SWEEPS = 60
_MOST_SWEEPS = 100_000
_MOST_ELIMINATION = 100 * WORK


class SingularError(ValueError):
    """A chain's chance of leaving some states is lost in rounding."""


def solve_system(
    system: System, may_iterate: bool = True, may_eliminate: bool = True, tolerance: float = 0.0
) -> Floats:
    """Solve to within `tolerance` or rounding, or raise."""
    size, n_entries = len(system.leak), max(1, len(system.weight))
    x, row_start = np.empty(size), np.empty(size + 1, np.int64)
    cost = envelope(system, size, row_start)
    if may_iterate and (cost > WORK or not may_eliminate):
        terms, chunk = np.empty((size, 5)), max(1, WORK // SWEEP_COST // n_entries)
        done, budget = 0, _FIRST_SWEEPS if may_eliminate else max(_MOST_SWEEPS, 10 * chunk)
        while done < budget:
            stop = min(done + chunk, budget)
            if relax(system, size, terms, done, stop, tolerance, x):
                return x
            done = stop
            if may_eliminate and done == _FIRST_SWEEPS == budget:
                budget = min(int(_bandwidth(system) ** 3 / n_entries), _MOST_SWEEPS)
    if not may_eliminate:
        raise ValueError(
            f"method='iteration' did not reach the tolerance in {budget:,} sweeps, because the "
            "policy's chain mixes too slowly; use method='auto'"
        )
    if cost > WORK and (factored := _factorise(system)) is not None:
        return factored
    if cost > _MOST_ELIMINATION:
        raise SingularError(
            f"a policy stays among {size:,} states for so long that its equations are singular "
            "in float64; pass a lower gamma, or a horizon"
        )
    eliminate(system, size, row_start, x)
    return x


def _weights(system: System) -> "csr_array[np.float64, tuple[int, int]]":
    from scipy.sparse import csr_array

    size = len(system.leak)
    return csr_array((system.weight, system.column, system.offsets), shape=(size, size), copy=True)


def _bandwidth(system: System) -> float:
    """About the number of states that cut the chain in two; LU costs its cube."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    weights = _weights(system).tocoo()
    rank = np.argsort(reverse_cuthill_mckee(weights.tocsr()))
    return float(np.abs(rank[weights.row] - rank[weights.col]).mean())


def _factorise(system: System) -> Floats | None:
    """Solve by sparse LU and refine down to rounding; give None if that does not converge."""
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import splu

    weights, size = _weights(system), len(system.leak)
    matrix = (diags_array(system.leak + weights.sum(axis=1)) - weights).tocsc()
    try:
        # A diagonally dominant matrix needs no pivoting, which would spoil the ordering.
        factors = splu(
            matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
        )
    except RuntimeError:  # The leaks vanished in rounding.
        return None
    chain = make_model(np.arange(size + 1), *system, 1.0)
    x, previous = np.zeros(size), np.inf
    while True:
        correction = factors.solve(advantages(chain, x)[0])
        change = np.abs(correction).max()
        if not change < previous / 2:
            return x if change <= 1e-11 * np.abs(x).max() else None
        x, previous = x + correction, change
        if change <= 4 * EPSILON * np.abs(x).max():
            return x
