"""How a result lies in Zarr: as xarray would put it, with a blank for each unfinished run."""

import itertools
import json
import math
import warnings
from typing import Any

import dask.array
import numpy as np
import xarray as xr
import zarr
from numpy.typing import NDArray
from zarr.buffer import default_buffer_prototype
from zarr.codecs import BloscCodec, Crc32cCodec

from ..run.tiles import Tile, Tiling, even_part
from ..selection_index import selectable
from . import disk
from .folder import FINISHED, METADATA, Folder

_CHUNK_VALUES = 2**22
_COORDINATE_CHUNK = 2**18
_BLANK_INTEGER = -1
_STORED_BOOL = np.dtype(np.int8)
"""A bool has no value to spare for a blank."""
_OWN_ATTRIBUTES = ("streams_version", "variables", "coordinates")


def create(folder: Folder, template: xr.Dataset, tiling: Tiling, streams: int) -> None:
    """Make the arrays of `template`, all blank, in place of any that are there.

    Its data variables are not read.
    """
    own = streams, " ".join(map(str, template)), " ".join(map(str, template.coords))
    attributes: Any = template.attrs | dict(zip(_OWN_ATTRIBUTES, own, strict=True))
    # From this write until the commit the store counts as not created, so a kill does no harm.
    bare = json.dumps({"zarr_format": 3, "node_type": "group", "attributes": attributes})
    folder.set_sync(METADATA, default_buffer_prototype().buffer.from_bytes(bare.encode()))
    for name in (*template.variables, FINISHED):
        for pattern in (METADATA, "c", "c.*"):
            for old in (folder.root / str(name)).glob(pattern):
                disk.remove(old)
    group = zarr.open_group(folder, mode="r+", zarr_format=3)

    def add(name: object, like: Any, dtype: Any, chunks: Any, **options: Any) -> Any:
        return group.create_array(
            str(name),
            shape=like.shape,
            dtype=dtype,
            chunks=chunks,
            dimension_names=list(map(str, like.dims)),
            attributes=like.attrs | options.pop("attributes", {}),
            chunk_key_encoding={"name": "default", "separator": "."},
            compressors=[BloscCodec(cname="lz4", clevel=1, shuffle="shuffle"), Crc32cCodec()],
            config={"write_empty_chunks": True},
            **options,
        )

    for name, labels in template.coords.items():
        lengths = [_COORDINATE_CHUNK] if name == "seed" else labels.shape
        chunks = tuple(min(length, _COORDINATE_CHUNK) for length in lengths)
        dtype = str if labels.dtype.kind in "UO" else labels.dtype
        add(name, labels.variable, dtype, chunks)[...] = labels.to_numpy()
    for name, variable in template.data_vars.variables.items():
        chunks = _chunks(tiling, variable.shape)
        if variable.dtype.kind == "f":
            add(name, variable, variable.dtype, chunks, fill_value=np.nan)
        else:  # xarray reads a `_FillValue` as NaN.
            dtype = _STORED_BOOL if variable.dtype == bool else variable.dtype
            blank = {"_FillValue": _BLANK_INTEGER}
            add(name, variable, dtype, chunks, fill_value=_BLANK_INTEGER, attributes=blank)
    add(FINISHED, template["diverged"].variable, bool, tiling.chunk, fill_value=False)
    _commit(folder)


def add_seeds(folder: Folder, group: zarr.Group, seeds: NDArray[np.int64]) -> None:
    """Lengthen every array over seeds, with blanks."""
    n_old = array(group, "seed").shape[0]
    for name, _ in group.arrays():
        each = for_writing(group, name)
        if "seed" in (dims := _dims(each)):
            sizes = dict(zip(dims, each.shape, strict=True)) | {"seed": n_old + len(seeds)}
            each.resize(tuple(sizes.values()))
            if name == "seed":
                each[n_old:] = seeds
        else:  # The commit reads each array's own description, which may have been lost.
            each.update_attributes({})
    _commit(folder)


def is_created(group: zarr.Group) -> bool:
    return group.metadata.consolidated_metadata is not None


def array(group: zarr.Group, name: str) -> "zarr.Array[Any]":
    found = group[name]
    assert isinstance(found, zarr.Array)
    return found


def for_writing(group: zarr.Group, name: str) -> "zarr.Array[Any]":
    """Zarr would leave out a chunk that is all blank or all 0, and it would seem to be lost."""
    return array(group, name).with_config({"write_empty_chunks": True})


def folder_of(group: zarr.Group) -> Folder:
    assert isinstance(group.store, Folder)
    return group.store


def chunk_keys(stored: "zarr.Array[Any]", region: tuple[slice, ...] = ()) -> list[str]:
    """The files that hold `region`, which is over the first dimensions, or else the whole array."""
    cuts = *region, *(slice(0, length) for length in stored.shape[len(region) :])
    places = (
        range(cut.start // size, math.ceil(cut.stop / size))
        for cut, size in zip(cuts, stored.chunks, strict=True)
    )
    encode = stored.metadata.encode_chunk_key
    return [f"{stored.basename}/{encode(place)}" for place in itertools.product(*places)]


class TileFiles:
    """Which files hold each tile of a store."""

    def __init__(self, group: zarr.Group) -> None:
        self.folder, self._marks = folder_of(group), array(group, FINISHED)
        self.tiling = Tiling(self._marks.shape, self._marks.chunks)
        self._outputs = [array(group, name) for name in names(group, "variables")]

    def marks(self, tile: Tile) -> str:
        return chunk_keys(self._marks, self.tiling.region(tile))[0]

    def outputs(self, tile: Tile) -> list[str]:
        region = self.tiling.region(tile)
        return [key for stored in self._outputs for key in chunk_keys(stored, region)]


def names(group: zarr.Group, kind: str) -> list[str]:
    """The "variables" or the "coordinates", in the order that the result has them."""
    return str(group.attrs[kind]).split()


def labels(group: zarr.Group, name: str) -> NDArray[Any]:
    values = np.asarray(array(group, name)[...])
    return values if values.dtype.kind in "biuf" else np.array(values.tolist(), str)


def as_dataset(group: zarr.Group, marks: NDArray[np.bool_]) -> xr.Dataset:
    """Every variable is lazy, and means something only where `marks` has a finished run."""
    files, marked = TileFiles(group), marks.reshape(-1, marks.shape[-1])
    files.folder.required = frozenset().union(
        *(files.outputs(tile) for tile in files.tiling if marked[tile.index].any()),
        *(chunk_keys(array(group, name)) for name in names(group, "coordinates")),
    )
    variables = {}
    for name in names(group, "variables"):
        stored = array(group, name)
        # With a name made from the path, a cluster would remember chunks that have since filled.
        lazy = dask.array.from_array(stored, stored.chunks, name=False)  # type: ignore[no-untyped-call]
        attributes = {key: value for key, value in stored.attrs.items() if key != "_FillValue"}
        variables[name] = xr.Variable(
            _dims(stored), lazy.astype(bool) if stored.dtype == _STORED_BOOL else lazy, attributes
        )
    coords = {
        name: (_dims(array(group, name)), labels(group, name), dict(array(group, name).attrs))
        for name in names(group, "coordinates")
    }
    attributes = {key: value for key, value in group.attrs.items() if key not in _OWN_ATTRIBUTES}
    return selectable(xr.Dataset(variables, coords, attributes))


def _dims(stored: Any) -> tuple[str, ...]:
    return tuple(stored.metadata.dimension_names or ())


def _chunks(tiling: Tiling, shape: tuple[int, ...]) -> tuple[int, ...]:
    """A tile, cut along a run's first dimension if it would be too large to read at once."""
    of_run = list(shape[len(tiling.chunk) :])
    if of_run:
        room = _CHUNK_VALUES // math.prod([*tiling.chunk, *of_run[1:]])
        of_run[0] = even_part(of_run[0], max(room, 1))
    return *tiling.chunk, *of_run


def _commit(folder: Folder) -> None:
    """Readers take every shape from the one file that this replaces, so they always agree."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")
        zarr.consolidate_metadata(folder, zarr_format=3)
