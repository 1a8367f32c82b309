"""Find the damaged and missing files of a store, and arrange for them to be made again."""

import logging
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import xarray as xr
import zarr
from numpy.typing import NDArray

from ..run.tiles import Tile
from . import disk, layout
from .folder import FINISHED

_READERS = 4


def has_sound_labels(group: zarr.Group, name: str) -> bool:
    return all(map(layout.folder_of(group).is_sound, layout.chunk_keys(layout.array(group, name))))


def report(group: zarr.Group, what: str) -> None:
    """A disk that spoils files is something that its owner should hear of."""
    root = layout.folder_of(group).root
    logging.getLogger("fasttd").warning("Store %s has lost %s.", root, what)


def restore_labels(group: zarr.Group, template: xr.Dataset) -> None:
    """Write again each coordinate that is damaged. The sweep does not tell the stored seeds."""
    for name in layout.names(group, "coordinates"):
        if name != "seed" and not has_sound_labels(group, name):
            report(group, f"the labels of {name}, which are written again")
            for key in layout.chunk_keys(layout.array(group, name)):
                disk.remove(layout.folder_of(group).root / key)
            layout.for_writing(group, name)[...] = template[name].to_numpy()


def runs_to_make(group: zarr.Group, wanted: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Give the wanted runs that the store lacks, and those lost with them, over (cell, seed).

    Every file of a tile with a wanted run is read. The spoilt ones are deleted.
    """
    files = layout.TileFiles(group)
    tiles = [tile for tile in files.tiling if wanted[tile.index].any()]
    readers = ThreadPoolExecutor(_READERS, thread_name_prefix="fasttd")
    try:
        found = list(readers.map(partial(_spoilt_files, files), tiles))
    finally:
        readers.shutdown(cancel_futures=True)
    missing, marks = np.zeros_like(wanted), layout.array(group, FINISHED)
    for tile, spoilt in zip(tiles, found, strict=True):
        marked = np.zeros(tile.shape, bool)
        if files.marks(tile) not in spoilt:
            marked[:] = np.reshape(marks[files.tiling.region(tile)], tile.shape)
        if spoilt:
            report(group, f"{', '.join(spoilt)}; those runs are made again")
            # The marks go first, so that a crash leaves none without its outputs.
            for key in (files.marks(tile), *spoilt):
                disk.remove(files.folder.root / key)
            missing[tile.index] = wanted[tile.index] | marked
        else:
            missing[tile.index] = wanted[tile.index] & ~marked
    return missing


def _spoilt_files(files: layout.TileFiles, tile: Tile) -> list[str]:
    """A tile's marks are first written when all of its outputs have been."""
    marks = files.marks(tile)
    is_begun = (files.folder.root / marks).exists()
    keys = marks, *files.outputs(tile)
    return [key for key in keys if not files.folder.is_sound(key, may_be_absent=not is_begun)]
