"""Sparse LU factors, and what they will cost."""

from collections.abc import Callable
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import splu

from ..kernels.exact.model import Floats
from .stoppable import Elsewhere

# Up to this size, LU is quick however much it fills in.
ALWAYS_QUICK = 1000
# Beyond either of these LU takes over a second, which is too long to keep Ctrl-C waiting.
_MOST_WORK_HERE, _MOST_ENTRIES_HERE = 2e9, 1_000_000


def work_to_factorise(matrix: Any) -> float:
    """About the multiply-adds of LU: the cube of the number of states that cut the graph in two."""
    row, column = matrix.tocoo().coords
    degree = np.bincount(np.append(row, column))
    # A state that many others lead to, such as the start, adds just itself to any cut.
    hub = degree > 3 * degree.mean()
    row, column = (each[~(hub[row] | hub[column])] for each in (row, column))
    rest = sparse.csr_array((np.ones(len(row), bool), (row, column)), matrix.shape)
    rank = np.argsort(reverse_cuthill_mckee(rest))
    return float(np.abs(rank[row] - rank[column]).sum() / max(len(row), 1) + hub.sum()) ** 3


def factorised(matrix: Any, *arguments: Any, **options: Any) -> Callable[[Floats], Floats]:
    """Give a function from b to the x with `matrix` x = b. The other arguments are `splu`'s."""
    make = partial(splu, matrix.tocsc(), *arguments, **options)
    if matrix.shape[0] <= ALWAYS_QUICK or (
        matrix.nnz <= _MOST_ENTRIES_HERE and work_to_factorise(matrix) <= _MOST_WORK_HERE
    ):
        solve: Callable[[Floats], Floats] = make().solve
        return solve
    factors = Elsewhere(make)
    return lambda b: factors.apply(methodcaller("solve", b))
