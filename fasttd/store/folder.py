"""The folder of a store: Zarr's own, with reads that name damage and writes that outlast it."""

import asyncio
import errno
import uuid
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import filelock
import google_crc32c
from zarr.abc.buffer import Buffer
from zarr.abc.store import Store
from zarr.storage import LocalStore

from . import disk

METADATA = "zarr.json"
FINISHED = "finished"
"""The array that marks the runs whose every output is on disk."""

# These lie in an array's folder because Zarr warns of files in a group that it does not know.
_LOCK = Path(FINISHED, "writer.lock")
_PARTIAL = ".partial"
_CLUTTER = (
    *(".DS_Store", "._*", "Icon\r", "__MACOSX", ".Spotlight-V100", ".fseventsd", ".Trash*"),
    *("Thumbs.db", "desktop.ini", "$RECYCLE.BIN", "System Volume Information"),
    *(".directory", "lost+found", ".nfs*", ".fuse_hidden*", "@eaDir", ".dropbox*"),
    *(".ipynb_checkpoints", ".gitkeep", ".gitignore"),
)
"""What systems and programs leave in a folder that its owner would call empty."""
_CHECKSUM_BYTES = 4
_REMEDY = "make the sweep's call again, with the same store=, to run anew what the file held"


class Folder(LocalStore):
    """Zarr uses `get` and `set` or their `_sync` forms, depending on its codec pipeline."""

    required: frozenset[str] = frozenset()
    """The chunks that must exist. Zarr would read a missing one as blank."""

    async def get(self, key: str, *more: Any, **options: Any) -> Buffer | None:
        return self._checked(key, await super().get(key, *more, **options))

    def get_sync(self, key: str, **options: Any) -> Buffer | None:
        return self._checked(key, super().get_sync(key, **options))

    async def set(self, key: str, value: Buffer) -> None:
        await asyncio.to_thread(self.set_sync, key, value)

    def set_sync(self, key: str, value: Buffer) -> None:
        """A chunk is rewritten as it fills, so the new one must be on disk before the old goes."""
        self._check_writable()
        partial = self.root / FINISHED / (uuid.uuid4().hex + _PARTIAL)
        disk.replace(self.root / key, memoryview(value.as_buffer_like()), partial)

    async def set_if_not_exists(self, key: str, value: Buffer) -> None:
        """`LocalStore` needs hard links for this. With one writer, a look beforehand will do."""
        await Store.set_if_not_exists(self, key, value)

    async def list_dir(self, prefix: str) -> AsyncIterator[str]:
        """Leave out whatever has strayed in among the arrays, since Zarr would warn of it."""
        async for name in super().list_dir(prefix):
            if prefix or name == METADATA or (self.root / name / METADATA).exists():
                yield name

    def is_sound(self, key: str, may_be_absent: bool = False) -> bool:
        """Whether a chunk's file can be read, and agrees with its checksum."""
        found = super().get_sync(key)
        return may_be_absent if found is None else _passes_checksum(found)

    def _checked(self, key: str, found: Buffer | None) -> Buffer | None:
        if found is None and key in self.required:
            if (self.root / METADATA).exists():
                raise FileNotFoundError(f"{self.root / key} is missing; {_REMEDY}")
            raise FileNotFoundError(
                f"{self.root / key} is missing: the store was moved, or is being read by Dask "
                'workers that cannot see it, which .compute(scheduler="threads") avoids'
            )
        is_chunk = key.rpartition("/")[2].partition(".")[0] == "c"
        if found is not None and is_chunk and not _passes_checksum(found):
            raise ValueError(f"{self.root / key} is damaged, as its checksum shows; {_REMEDY}")
        return found


def _passes_checksum(chunk: Buffer) -> bool:
    """Zarr checks this too as it decodes, but by then it does not know the file's name."""
    content = chunk.as_numpy_array()
    body, checksum = content[:-_CHECKSUM_BYTES], content[-_CHECKSUM_BYTES:].tobytes()
    return body.size > 0 and google_crc32c.value(body) == int.from_bytes(checksum, "little")


def is_vacant(path: Path) -> bool:
    """Whether a folder holds only clutter, and what a writer leaves that is killed at once."""

    def contents(folder: Path) -> set[str]:
        names = (entry.name for entry in folder.iterdir())
        return {name for name in names if not any(fnmatch(name, each) for each in _CLUTTER)}

    if contents(path) == {FINISHED} and (path / FINISHED).is_dir():
        return all(name.endswith(_PARTIAL) for name in contents(path / FINISHED) - {_LOCK.name})
    return not contents(path)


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
    except OSError as error:
        if error.errno not in (errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP):
            raise
        raise OSError(
            error.errno, f"store {path} is on a file system without file locks; use another disk"
        ) from None
    with held:
        for left in (path / FINISHED).glob("*" + _PARTIAL):
            left.unlink(missing_ok=True)
        yield
