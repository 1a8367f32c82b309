"""Features for linear values: a (state, feature) matrix, made from a point for each state.

`points` is a (state,) or (state, dimension) array, or a count n for the numbers 0 to n - 1. It can
also be an MDP, whose points are its states' labels if it has any, or else their cells or numbers.
Each dimension is covered from its least point to its greatest, or between `bounds=(low, high)`.
"""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from . import checks
from .mdp.mdp import MDP
from .policies import Floats, is_labelled

if TYPE_CHECKING:
    from .tables import Labelled

__all__ = ["fourier", "groups", "tiles"]

type Matrix = "sparse.csr_array[np.float64, tuple[int, int]]"
type Points = MDP | ArrayLike
type Counts = int | Sequence[int]
type Bounds = tuple[ArrayLike, ArrayLike] | None

# A point on a border belongs to the tile above it, even if rounding leaves it just below.
_BORDER = 1e-9


def groups(points: Points, n_groups: Counts, *, bounds: Bounds = None) -> Matrix:
    """State aggregation: cut each dimension into `n_groups` equal parts. One feature is active.

    A group that holds no state gets no feature.

    >>> groups(6, 3).toarray().argmax(1)
    array([0, 0, 1, 1, 2, 2])
    """
    unit = _in_unit_cube(points, bounds)
    return _tilings(unit, _counts("n_groups", n_groups, unit.shape[1], 1), 1)


def tiles(points: Points, n_tilings: int, n_tiles: Counts, *, bounds: Bounds = None) -> Matrix:
    """Tile coding: `n_tilings` features are active, and `n_tiles` tiles span each dimension.

    Each tiling is shifted from the last by (1, 3, 5, ...) / `n_tilings` of a tile (Miller and
    Glanz, 1996). A tile that holds no state gets no feature, so nothing needs hashing.

    >>> tiles([0, 0.3, 1], n_tilings=2, n_tiles=2).toarray()
    array([[1., 0., 1., 0., 0.],
           [1., 0., 0., 1., 0.],
           [0., 1., 0., 0., 1.]])
    """
    unit = _in_unit_cube(points, bounds)
    n_tilings = checks.whole("n_tilings", n_tilings)
    checks.fits_in_memory("this tile coding", 32 * len(unit) * n_tilings, "use fewer tilings")
    return _tilings(unit, _counts("n_tiles", n_tiles, unit.shape[1], 1), n_tilings)


def fourier(points: Points, order: Counts, *, bounds: Bounds = None) -> Floats:
    """The Fourier basis (Konidaris, Osentoski and Thomas, 2011), which is dense.

    There is a feature cos(π c · x) for each vector c of whole numbers from 0 to `order`, where x
    is the point scaled to the unit cube. The last dimension of c changes fastest.

    >>> fourier(3, 2).round(2)
    array([[ 1.,  1.,  1.],
           [ 1.,  0., -1.],
           [ 1., -1.,  1.]])
    """
    unit = _in_unit_cube(points, bounds)
    shape = (_counts("order", order, unit.shape[1], 0) + 1).tolist()
    size = math.prod(map(float, shape)) * (2 * len(unit) + len(shape))
    checks.fits_in_memory("this Fourier basis", 8 * size, "lower the order")
    # A matrix product would round differently from one BLAS to another, and change every run.
    phase = np.zeros((len(unit), 1))
    for x, count in zip(unit.T, shape, strict=True):
        phase = (phase[:, :, None] + x[:, None, None] * np.arange(count)).reshape(len(unit), -1)
    return np.cos(np.pi * phase)


def checked_features(given: object, env: MDP, name: str = "features") -> Matrix:
    """Give a new float64 matrix with a row for each state of `env`, in its order.

    Each row's indices are sorted and distinct, and no zero is stored.
    """
    if is_labelled(given):
        given = _by_label(given, env, name)
    array: Any = given if sparse.issparse(given) else checks.numbers(name, given)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    if array.ndim != 2 or array.shape[0] != env.n_states or array.shape[1] == 0:
        sideways = array.ndim == 2 and array.shape[1] == env.n_states
        advice = ", so transpose it" if sideways else ""
        raise ValueError(
            f"{name} has shape {array.shape}; it must have a row for each of the "
            f"{env.n_states:,} states and a column for each feature{advice}"
        )
    try:
        if not isinstance(array, np.ndarray):
            array = array.copy()
            if hasattr(array, "check_format"):  # SciPy trusts the indices that it is given.
                array.check_format(full_check=True)
        matrix: Matrix = sparse.csr_array(array.astype(float, copy=False))
    except ValueError as error:
        raise ValueError(f"{name} is not a valid sparse matrix: {error}") from None
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if not (finite := np.isfinite(matrix.data)).all():
        entry = finite.argmin()
        state = int(np.searchsorted(matrix.indptr, entry, side="right")) - 1
        raise ValueError(
            f"{name} is {matrix.data[entry]} at state {env.coords['state'].item(state)!r}, "
            f"feature {matrix.indices[entry]}; it must be finite"
        )
    if matrix.nnz == 0:
        raise ValueError(f"{name} is 0 everywhere, so no value could be learned")
    return matrix


def _by_label(table: "Labelled", env: MDP, name: str) -> NDArray[Any]:
    import pandas as pd

    from .tables import by_label, labelled_features

    if not isinstance(table, pd.Series):
        table = labelled_features(table)
    values = checks.numbers(name, by_label(env, name, table).transpose("state", ...))
    # A state with no legal action may be left out.
    absent = np.isnan(values.T) & ~env.legal.any(1)
    return np.where(absent.T, 0, values)


def _tilings(unit: Floats, n_tiles: NDArray[np.int64], n_tilings: int) -> Matrix:
    n_states, n_dims = unit.shape
    columns, n_features = np.empty((n_states, n_tilings), np.int64), 0
    for tiling in range(n_tilings):
        shift = tiling * (2 * np.arange(n_dims) + 1) % n_tilings / n_tilings
        places = (unit * n_tiles + shift + _BORDER).astype(np.int64)
        places = np.minimum(places, n_tiles - (shift == 0))
        # Numbering the tiles in use after each dimension keeps the numbers below n_states.
        tile = np.zeros(n_states, np.int64)
        for place, count in zip(places.T, n_tiles, strict=True):
            tile = np.unique(tile * (count + 1) + place, return_inverse=True)[1]
        columns[:, tiling] = n_features + tile
        n_features += int(tile.max()) + 1
    rows = np.ones(columns.size), columns.ravel(), np.arange(n_states + 1) * n_tilings
    return sparse.csr_array(rows, shape=(n_states, n_features))


def _counts(name: str, given: object, n_dims: int, least: int) -> NDArray[np.int64]:
    counts = np.array(given, object)
    if counts.shape not in ((), (n_dims,)):
        raise ValueError(
            f"{name} must be one number, or one for each of the points' {n_dims} dimensions, "
            f"not {given!r:.80}"
        )
    return np.resize([checks.whole(name, count, least, 2**30) for count in counts.flat], n_dims)


def _in_unit_cube(given: Points, bounds: Bounds) -> Floats:
    points = _points(given)
    low, high = (points.min(0), points.max(0)) if bounds is None else _bounds(bounds, points)
    width = high / 2 - low / 2  # Halved, so that it cannot overflow.
    unit: Floats = (points / 2 - low / 2) / np.where(width > 0, width, 1)
    return unit


def _points(given: Points) -> Floats:
    points = _points_of(given) if isinstance(given, MDP) else checks.numbers("points", given)
    if points.ndim == 0:
        count = checks.whole("points, as a count of states,", points, 1, 2**31 - 1)
        checks.fits_in_memory("a point for each state", 64 * count, "use fewer states")
        points = np.arange(count)
    if points.ndim > 2 or points.size == 0:
        raise ValueError(f"points has shape {points.shape}; it must be (state, dimension)")
    points = points.reshape(len(points), -1).astype(float)
    checks.refuse(
        ~np.isfinite(points), "points", points, ("state", "dimension"), "it must be finite"
    )
    return points


def _points_of(env: MDP) -> NDArray[Any]:
    if env.state_labels is None:
        states = np.arange(env.n_states)
        return np.transpose(np.divmod(states, env.grid.shape[1])) if env.grid else states
    try:
        return checks.numbers("labels", env.state_labels)
    except (TypeError, ValueError):
        raise ValueError(
            f"points is an MDP whose states, {env.state_labels!r:.60}, are not all numbers or "
            "tuples of as many numbers; give an array with a point for each state"
        ) from None


def _bounds(bounds: object, points: Floats) -> tuple[Floats, Floats]:
    n_dims = points.shape[1]
    ends = checks.numbers("bounds", bounds).astype(float)
    if ends.shape not in ((2,), (2, n_dims)) or not (
        np.isfinite(ends).all() and np.all(ends[0] < ends[1])
    ):
        raise ValueError(
            f"bounds must be (low, high), each a finite number or {n_dims} of them, with low "
            f"below high, not {bounds!r:.80}"
        )
    outside = (points < ends[0]) | (points > ends[1])
    checks.refuse(outside, "points", points, ("state", "dimension"), "that is outside bounds")
    return ends[0], ends[1]
