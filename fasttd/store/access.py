"""What is checked before a store or a file is read or written."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import checks
from ..run.labelling import FORMAT_VERSION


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
