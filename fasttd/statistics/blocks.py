"""Reading a large array a block at a time, whether it is in memory or on disk."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

type Array = xr.Variable[Any, Any]
Floats = NDArray[np.float64]
Places = NDArray[np.intp]

BLOCK_VALUES = 2**22  # 32 MB: small beside a large result, and large beside the cost of a read.


def read(array: Array) -> NDArray[Any]:
    """Load in this process: the workers of an open Dask client may not see its disk."""
    return array.compute(scheduler="threads").to_numpy()


def row_blocks(rows: int, row_size: int) -> list[slice]:
    """Cut a table into blocks of whole rows."""
    step = max(1, BLOCK_VALUES // row_size)
    return [slice(start, start + step) for start in range(0, rows, step)]


def sums(curves: Array, starts: Places) -> Iterator[tuple[tuple[slice, ...], Floats]]:
    """Sum each curve from each of `starts` up to the next, along the last axis.

    Yields a block of curves at a time: where it lies along the other axes, and its sums.
    """
    *run_cuts, time_cuts = _cuts(curves)
    for block in product(*run_cuts):
        totals = np.zeros((*(cut.stop - cut.start for cut in block), len(starts)))
        for time in time_cuts:
            values = read(curves[(*block, time)])
            # The first sum that this part of the curves adds to may have begun in the part before.
            touched = slice(
                starts.searchsorted(time.start, "right") - 1, starts.searchsorted(time.stop)
            )
            offsets = np.maximum(starts[touched] - time.start, 0)
            with np.errstate(invalid="ignore"):  # Infinities of both signs give NaN.
                if len(offsets) < values.shape[-1]:
                    values = np.add.reduceat(values, offsets, axis=-1, dtype=float)
                totals[..., touched] += values
        yield block, totals


def totals(curves: Array) -> Floats:
    """Sum each whole curve."""
    result = np.empty(curves.shape[:-1])
    for block, part in sums(curves, np.array([0])):
        result[block] = part[..., 0]
    return result


def sum_over_runs(curves: Array) -> Floats:
    """Add up `(seed, time)` curves into one."""
    result = np.zeros(curves.shape[-1])
    for seeds, time in product(*_cuts(curves)):
        result[time] += read(curves[seeds, time]).sum(axis=0)
    return result


def _cuts(array: Array) -> list[list[slice]]:
    """Cut each axis so that a block holds about `BLOCK_VALUES` and splits no stored chunk."""
    chunks = array.chunks or [(1,)] * array.ndim
    room = BLOCK_VALUES  # How many chunks a block can still take.
    for sizes in chunks:
        room //= max(sizes)
    result: list[list[slice]] = []
    # The last axis is served first, since its values lie next to each other.
    for length, sizes in zip(array.shape[::-1], chunks[::-1], strict=True):
        chunk = max(sizes)
        count = max(1, min(room, -(-length // chunk)))
        room //= count
        # A selection may begin in the middle of a chunk.
        edges = [0, *range(sizes[0] + (count - 1) * chunk, length, count * chunk), length]
        result.insert(0, list(map(slice, edges[:-1], edges[1:])))
    return result
