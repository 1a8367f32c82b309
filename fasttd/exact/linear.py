"""The linear systems that are too large for one call of a kernel.

Sweeps suit a chain that mixes fast, whose factors would be dense. Sparse LU suits one that mixes
slowly, as on a grid. Sweeps get about as long as the factors would take. They stop on a bound on
their error, and an answer from LU is refined until its corrections are only rounding.
"""

from collections.abc import Callable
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


class Solver:
    """Solves systems that differ only in their rewards, and keeps the factors if it makes any."""

    def __init__(self) -> None:
        self.factors: Callable[[Floats], Floats] | None = None

    def __call__(
        self,
        system: System,
        may_iterate: bool = True,
        may_eliminate: bool = True,
        tolerance: float = 0.0,
    ) -> Floats:
        """Solve to within `tolerance` or rounding, or raise."""
        size = len(system.leak)
        x, row_start = np.empty(size), np.empty(size + 1, np.int64)
        cost = envelope(system, size, row_start)
        worth_sweeping = may_iterate and not self.factors and (cost > WORK or not may_eliminate)
        if worth_sweeping and _swept(system, may_eliminate, tolerance, x):
            return x
        if cost > WORK:
            self.factors = self.factors or _factors_of(system)
            if self.factors and (refined := _refined(system, self.factors)) is not None:
                return refined
        if cost > _MOST_ELIMINATION:
            raise SingularError(
                f"a policy stays among {size:,} states for so long that its equations are singular "
                "in float64; pass a lower gamma, or a horizon"
            )
        eliminate(system, size, row_start, x)
        return x


def _swept(system: System, may_give_up: bool, tolerance: float, x: Floats) -> bool:
    """Fill `x` by sweeps, or give False once LU looks quicker."""
    size, n_entries = len(x), max(1, len(system.weight))
    terms, chunk = np.empty((size, 5)), max(1, WORK // SWEEP_COST // n_entries)
    done, budget = 0, _FIRST_SWEEPS if may_give_up else max(_MOST_SWEEPS, 10 * chunk)
    while done < budget:
        stop = min(done + chunk, budget)
        if relax(system, size, terms, done, stop, tolerance, x):
            return True
        done = stop
        if may_give_up and done == _FIRST_SWEEPS == budget:
            from .factors import work_to_factorise

            budget = min(int(work_to_factorise(_weights(system)) / n_entries), _MOST_SWEEPS)
    if not may_give_up:
        raise ValueError(
            f"method='iteration' did not reach the tolerance in {budget:,} sweeps, because the "
            "policy's chain mixes too slowly; use method='auto'"
        )
    return False


def _weights(system: System) -> "csr_array[np.float64, tuple[int, int]]":
    from scipy.sparse import csr_array

    size = len(system.leak)
    return csr_array((system.weight, system.column, system.offsets), shape=(size, size), copy=True)


def _factors_of(system: System) -> Callable[[Floats], Floats] | None:
    from scipy.sparse import diags_array

    from .factors import factorised

    weights = _weights(system)
    matrix = diags_array(system.leak + weights.sum(axis=1)) - weights
    try:
        # A diagonally dominant matrix needs no pivoting, which would spoil the ordering.
        return factorised(
            matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
        )
    except RuntimeError:  # Singular: the chances of leaving were lost in rounding.
        return None


def _refined(system: System, factors: Callable[[Floats], Floats]) -> Floats | None:
    """Solve, and solve again for the error, down to rounding; give None if that diverges."""
    chain = make_model(np.arange(len(system.leak) + 1), *system, 1.0)
    x, previous = np.zeros(len(system.leak)), np.inf
    while True:
        residual, rounding = advantages(chain, x)
        correction = factors(residual)
        change = np.abs(correction).max()
        if not change < previous / 2:
            # Where gains and losses nearly cancel, their rounding limits any method.
            limit = np.clip(factors(rounding).max(), *np.abs(x).max() * np.array([1e-11, 1e-6]))
            return x if change <= limit else None
        x, previous = x + correction, change
        if change <= 4 * EPSILON * np.abs(x).max():
            return x
