"""Keep compiled code on disk, so that a bad cache costs a compile and never an error.

Numba chooses the folder, and turns compiled code into bytes and back. Its own files are not used:
it trusts their content, and numbers them without a lock, so two processors that share a folder can
load each other's code. Here each entry is one file, named after all that the code depends on.
"""

import hashlib
import pickle
import re
import sys
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

_SOFTWARE = sys.version, numba.__version__, llvmlite.__version__, np.__version__
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_MOST_FILES = 2000
"""In one folder. Each edit of a user's learner leaves an entry that is never read again."""


class KernelCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        origin = function.__module__, function.__qualname__, self._impl.locator.get_source_stamp()
        self._cache_file = _Files(Path(self.cache_path), function.__name__, origin)

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):  # Whatever the cause, compiling gives the right code.
            return super().load_overload(signature, context)

    def save_overload(self, signature: Any, code: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, code)


class _Files:
    """Numba's `key` holds the signature, the processor with its features, and the bytecode."""

    def __init__(self, folder: Path, name: str, origin: object) -> None:
        self._folder, self._name, self._origin = folder, name, origin

    def load(self, key: Any) -> Any:
        file = self._file(key)
        content = file.read_bytes()
        checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        # Numba has no form but a pickle for compiled code. Only an intact one is opened.
        return pickle.loads(code) if checksum == _checksum(file, code) else None

    def save(self, key: Any, entry: Any) -> None:
        file, code = self._file(key), dumps(entry)
        partial = file.with_name(f"{uuid.uuid4().hex}.partial.nbc")
        try:
            partial.write_bytes(_checksum(file, code) + code)
            partial.replace(file)
        finally:
            partial.unlink(missing_ok=True)
        if len(files := list(self._folder.glob("*.nbc"))) > _MOST_FILES:
            for old in sorted(files, key=lambda each: each.stat().st_mtime)[: -_MOST_FILES // 2]:
                old.unlink()

    def flush(self) -> None:
        """Numba calls this to forget stale code, but such code already has another name."""

    def _file(self, key: Any) -> Path:
        _, (_, processor, _), _ = key
        identity = hashlib.sha256(repr((_SOFTWARE, self._origin, key)).encode()).hexdigest()
        readable = re.sub(r"[^\w-]", "", f"{self._name[:24]}-{processor}", flags=re.ASCII)
        return self._folder / f"{readable}-{identity[:32]}.nbc"


def _checksum(file: Path, code: bytes) -> bytes:
    """It covers the name, so that code is refused under any name but its own."""
    return hashlib.sha256(file.name.encode() + code).digest()
