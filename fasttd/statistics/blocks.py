"""Reading a large array a block at a time, whether it is in memory or on disk."""

from typing import Any

import xarray as xr
from numpy.typing import NDArray

BLOCK_VALUES = 2**22  # 32 MB: small beside a large result, and large beside the cost of a read.


def cuts(array: xr.Variable) -> list[list[slice]]:
    """Cut each axis so that a block holds about `BLOCK_VALUES` and splits no stored chunk."""
    chunks = array.chunks or [(1,)] * array.ndim
    room = BLOCK_VALUES
    for sizes in chunks:
        room //= max(sizes)
    result: list[list[slice]] = []
    for length, sizes in zip(array.shape[::-1], chunks[::-1], strict=True):
        chunk = max(sizes)
        count = max(1, min(room, -(-length // chunk)))
        room //= count
        # A selection may begin in the middle of a chunk.
        edges = [0, *range(sizes[0] + (count - 1) * chunk, length, count * chunk), length]
        result.insert(0, list(map(slice, edges[:-1], edges[1:])))
    return result


def read(array: xr.Variable) -> NDArray[Any]:
    """Load in this process: the workers of an open Dask client may not see its disk."""
    return array.compute(scheduler="threads").to_numpy()


def row_blocks(rows: int, row_size: int) -> list[slice]:
    """Cut a table into blocks of whole rows."""
    step = max(1, BLOCK_VALUES // row_size)
    return [slice(start, start + step) for start in range(0, rows, step)]
