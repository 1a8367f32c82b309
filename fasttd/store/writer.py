"""Write finished runs to a store, a tile at a time."""

import asyncio
import math
import time
from collections.abc import Awaitable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray

from ..plan.experiment import Seeds
from ..run.backlog import Finished
from ..run.tiles import Tile
from . import layout
from .folder import FINISHED

_HOLD_SECONDS = 1.0
"""How long finished runs wait for the rest of their tile, which saves writing it again."""


class Writer:
    """`missing` marks the runs that the sweep wants and the store lacks, over (cell, seed)."""

    def __init__(self, group: zarr.Group, seeds: Seeds, missing: NDArray[np.bool_]) -> None:
        self.seeds, self.missing = seeds, missing
        self.tiling = layout.TileFiles(group).tiling
        self._arrays = {
            name: layout.for_writing(group, name).async_array
            for name in (*layout.names(group, "variables"), FINISHED)
        }
        self._held: dict[Tile, list[Finished]] = {}
        self._due: dict[Tile, float] = {}
        # Ctrl-C cannot break into a write on this thread, so the next never overtakes it.
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="fasttd")

    def add(self, runs: Finished) -> None:
        self._due.setdefault(runs.tile, time.monotonic() + _HOLD_SECONDS)
        self._held.setdefault(runs.tile, []).append(runs)
        self.missing[runs.cells, runs.positions] = False
        if not self.missing[runs.tile.index].any():
            self._due[runs.tile] = -math.inf

    def save(self) -> None:
        now = time.monotonic()
        self._write([tile for tile, due in self._due.items() if due <= now])

    def close(self) -> None:
        with self._thread:
            self._write(list(self._held))

    def _write(self, tiles: list[Tile]) -> None:
        held = {tile: self._held.pop(tile) for tile in tiles}
        self._due = {tile: due for tile, due in self._due.items() if tile not in held}
        if held:
            self._thread.submit(asyncio.run, self._write_tiles(held)).result()

    async def _write_tiles(self, held: dict[Tile, list[Finished]]) -> None:
        await _all(self._write_tile(tile, parts) for tile, parts in held.items())

    async def _write_tile(self, tile: Tile, parts: list[Finished]) -> None:
        """Runs are marked last, so a kill at any moment leaves no mark without its outputs."""
        await _all(self._update(name, tile, parts) for name in parts[0].arrays)
        await self._update(FINISHED, tile, parts)

    async def _update(self, name: str, tile: Tile, parts: list[Finished]) -> None:
        stored, region = self._arrays[name], self.tiling.region(tile)
        of_run = stored.shape[len(region) :]
        shape = (*(cut.stop - cut.start for cut in region), *of_run)
        block: NDArray[Any]
        if sum(len(part.cells) for part in parts) == math.prod(tile.shape):
            block = np.empty(shape, stored.dtype)
        else:
            block = np.ascontiguousarray(await stored.getitem(region))
        by_run = block.reshape(*tile.shape, *of_run)
        for part in parts:
            places = part.cells - tile.first_cell, part.positions - tile.first_seed
            by_run[places] = True if name == FINISHED else part.arrays[name]
        await stored.setitem(region, block)


async def _all(writes: Iterable[Awaitable[None]]) -> None:
    """If one fails the others still end, so that as much as possible is kept."""
    for outcome in await asyncio.gather(*writes, return_exceptions=True):
        if outcome is not None:
            raise outcome
