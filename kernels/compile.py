"""How every kernel is compiled and cached."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TypeVar, cast

import numba

from .cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., object])


@lru_cache
def _source_digest() -> str:
    files = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


def compiled[Function: Callable[..., object]](function: Function, cache: bool = True) -> Function:
    """Compile an entry point on first use, releasing the GIL and caching the code on disk.

    Numba notices edits only in the function's own file, so the digest of all the kernels goes
    into the name of the cache entry. Helpers of an entry point use `register_jitable`: calling
    one that is itself jitted through a closure misses the cache. `fastmath` stays off, since it
    would make results depend on the processor and the vector width.
    """
    function.__qualname__ += f"_{_source_digest()}"
    dispatcher = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    if cache:
        with suppress(RuntimeError, OSError):  # No folder is writable: run uncached.
            dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)
