"""The folder of a store: Zarr's own, with writes that outlast a power cut."""

import asyncio
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
from zarr.abc.buffer import Buffer
from zarr.storage import LocalStore

METADATA = "zarr.json"
FINISHED = "finished"
"""The array that marks the runs whose every output is on disk."""

# These lie in an array's folder because Zarr warns of files in a group that it does not know.
_LOCK = Path(FINISHED, "writer.lock")
_PARTIAL = ".partial"
_FILE_BROWSERS = {".DS_Store", "Thumbs.db", "desktop.ini"}


class Folder(LocalStore):
    complete = False
    """Whether every chunk that is asked for must exist."""

    async def get(self, key: str, *more: Any, **options: Any) -> Buffer | None:
        """Zarr reads a missing file as blank, which must not pass for a finished run."""
        found = await super().get(key, *more, **options)
        if found is None and (self.complete or self._is_out_of_sight()):
            raise FileNotFoundError(
                f"{self.root / key} is missing: the store was moved or damaged, or is being read "
                'by Dask workers that cannot see it, which .compute(scheduler="threads") avoids'
            )
        return found

    async def set(self, key: str, value: Buffer) -> None:
        self._check_writable()
        await asyncio.to_thread(self._replace, self.root / key, value)

    def _is_out_of_sight(self) -> bool:
        return self.read_only and not (self.root / METADATA).exists()

    def _replace(self, file: Path, value: Buffer) -> None:
        """A chunk is rewritten as it fills, so the new one must be on disk before the old goes."""
        partial = self.root / FINISHED / (uuid.uuid4().hex + _PARTIAL)
        try:
            with partial.open("wb") as stream:
                stream.write(value.as_buffer_like())
                stream.flush()
                os.fsync(stream.fileno())
            file.parent.mkdir(exist_ok=True)
            partial.replace(file)
        finally:
            partial.unlink(missing_ok=True)
        if os.name == "posix":  # Only there can a folder be opened.
            descriptor = os.open(file.parent, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def is_vacant(path: Path) -> bool:
    """Whether a folder holds nothing but what a writer leaves that is killed before it begins."""
    return (
        all(
            entry.name in _FILE_BROWSERS
            or entry.relative_to(path) in (_LOCK, _LOCK.parent)
            or (entry.parent == path / FINISHED and entry.suffix == _PARTIAL)
            for entry in path.rglob("*")
        )
        and not (path / FINISHED).is_file()
    )


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Be the one writer. The system frees the lock when its process ends, however it does."""
    (path / FINISHED).mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(path / _LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise ValueError(
            f"store {path} is being written by another sweep; wait for it, or watch it with td.load"
        ) from None
    with held:
        for left in (path / FINISHED).glob("*" + _PARTIAL):
            left.unlink()
        yield
