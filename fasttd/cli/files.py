"""Files to write: checked before the work begins, and never left half written."""

import os
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import xarray as xr


def check_outputs(arguments: Namespace) -> None:
    taken = {_resolved(arguments.env): "the map"} if Path(arguments.env).is_file() else {}
    for name in ("store", "out", "plot"):
        if (given := getattr(arguments, name, None)) is None:
            continue
        path = _resolved(given)
        if taken.setdefault(path, f"--{name}") != f"--{name}":
            raise ValueError(f"--{name} {given} would overwrite {taken[path]}")
        if name == "store":
            continue
        if name == "out" and path.suffix.lower() not in ("", ".nc", ".nc4", ".netcdf", ".h5"):
            raise ValueError(f"--out {given} must end in .nc, as the file is netCDF")
        replaceable = not path.exists() or (path.is_file() and os.access(path, os.W_OK))
        if not replaceable or given.endswith(("/", os.sep)):
            raise ValueError(f"cannot write --{name} {given}: it is not a writable file")
        with _beside(f"--{name}", given) as draft:
            draft.touch()
            if name == "plot":
                _try_format(draft)


def save_result(result: xr.Dataset, given: str) -> None:
    _save("--out", given, lambda draft: result.to_netcdf(draft, engine="h5netcdf"))


def save_picture(axes: Any, given: str) -> None:
    import matplotlib.pyplot as plt

    figure = np.ravel(axes)[0].figure
    _save("--plot", given, lambda draft: figure.savefig(draft, dpi=150))
    plt.close(figure)


def _save(flag: str, given: str, write: Callable[[Path], object]) -> None:
    with _beside(flag, given) as draft:
        write(draft)
        draft.replace(_resolved(given))


def _try_format(draft: Path) -> None:
    import matplotlib
    from matplotlib.backend_bases import FigureCanvasBase

    matplotlib.use("agg")  # No window is wanted, and there may be no display.
    # PGF is listed, but needs LaTeX.
    formats = sorted(FigureCanvasBase.get_supported_filetypes().keys() - {"pgf"})
    if draft.suffix[1:].lower() not in formats:
        raise ValueError(f"--plot {draft.name} must end in one of .{', .'.join(formats)}")


@contextmanager
def _beside(flag: str, given: str) -> Iterator[Path]:
    """Give a temporary path, from which a file can be moved to `given` in one step."""
    try:
        with TemporaryDirectory(prefix=".fasttd-", dir=_resolved(given).parent) as folder:
            yield Path(folder, Path(given).name)
    except OSError as error:
        raise OSError(f"cannot write {flag} {given}: {error.strerror or error}") from None


def _resolved(given: str) -> Path:
    return Path(given).expanduser().resolve()
