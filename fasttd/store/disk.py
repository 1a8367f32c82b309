"""Replace a file so that a crash leaves either the old one or the new, on any file system."""

import errno
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl

_CANNOT_SYNC = {errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP}
"""How a file system says that it has no such operation, as opposed to a failure to write."""
_WAITS_IN_SECONDS = [0.002 * 2**attempt for attempt in range(10)]


def replace(file: Path, content: memoryview, partial: Path) -> None:
    """Write `partial`, and move it over `file` once it is on the disk."""
    try:
        with partial.open("wb") as stream:
            stream.write(content)
            stream.flush()
            _sync(stream.fileno())
        if not file.parent.exists():
            file.parent.mkdir(exist_ok=True)
            _sync_folder(file.parent.parent)
        _move(partial, file)
    finally:
        partial.unlink(missing_ok=True)
    _sync_folder(file.parent)


def remove(file: Path) -> None:
    """Delete a file if it exists, so that it cannot come back after a power cut."""
    file.unlink(missing_ok=True)
    _sync_folder(file.parent)


def _move(source: Path, target: Path) -> None:
    """Windows refuses for as long as a reader or a virus scanner has either file open."""
    for seconds in _WAITS_IN_SECONDS:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(seconds)
    source.replace(target)


def _sync(descriptor: int) -> None:
    # On macOS, fsync leaves the data in the drive's own cache.
    if sys.platform != "win32" and hasattr(fcntl, "F_FULLFSYNC"):
        with suppress(OSError):  # Network drives lack it.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in _CANNOT_SYNC:
            raise


def _sync_folder(folder: Path) -> None:
    """Make a change of names last. Windows and many network drives cannot do so."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)
