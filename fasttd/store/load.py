"""Open a saved result."""

import errno
import os
from pathlib import Path

import numpy as np
import xarray as xr

from ..selection_index import selectable
from .access import local_path, refuse_other_format, require_store_libraries

_READ_AT_ONCE_BYTES = 2**28


def load(path: str | os.PathLike[str]) -> xr.Dataset:
    """Open the folder that a sweep's `store=` made, or a netCDF file that `to_netcdf` did.

    A store is read lazily. Until it is complete, the result has a variable `finished` for each
    run, and every other variable is NaN where that is False.

    >>> import tempfile, fasttd as td
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     result = td.sweep(td.envs.cliff_walking(), episodes=20, seeds=5, store=folder)
    ...     td.load(folder).identical(result)
    True
    """
    place = local_path("path", path)
    if not place.exists():
        raise FileNotFoundError(errno.ENOENT, "there is no store or file", str(place))
    if not place.is_dir():
        return _read_netcdf(place)
    require_store_libraries()
    from .store import read_store

    return read_store(place)


def _read_netcdf(path: Path) -> xr.Dataset:
    try:
        opened = xr.open_dataset(path, engine="h5netcdf", phony_dims="sort")
    except PermissionError:
        raise
    except OSError as error:
        raise ValueError(f"{path} is not a netCDF-4 file that can be read: {error}") from None
    with opened:  # A large file is opened again whenever a part of it is read.
        refuse_other_format(path, opened.attrs)
        result = opened.load() if opened.nbytes <= _READ_AT_ONCE_BYTES else opened
    plain = {
        key: value.item() for key, value in result.attrs.items() if isinstance(value, np.generic)
    }
    return selectable(result.assign_attrs(plain))
