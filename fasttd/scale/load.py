"""Open a saved result."""

import errno
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from .. import checks
from ..run.labelling import FORMAT_VERSION
from ..selection_index import selectable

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


def require_store_libraries() -> None:
    for module in ("zarr", "dask.array", "filelock"):
        checks.extra(module, "cluster")


def local_path(name: str, path: Any) -> Path:
    """Absolute, so that a lazy result outlives a change of the working folder."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"{name} must be a path, not {path!r:.80}")
    if not (text := os.fspath(path)) or "://" in text:
        raise ValueError(f"{name} must be a path on a disk of this machine, not {text!r}")
    return Path(text).expanduser().resolve()


def refuse_other_format(path: Path, attributes: Mapping[Any, Any]) -> None:
    if "format_version" not in attributes:
        raise ValueError(f"{path} holds no result of a sweep; xarray.open_dataset may open it")
    if (found := attributes["format_version"]) != FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {found}, from fasttd {attributes.get('fasttd_version')}, "
            f"and this fasttd reads version {FORMAT_VERSION}; upgrade it"
        )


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
