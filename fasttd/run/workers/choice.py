"""Read the arguments `executor` and `threads`."""

import sys
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import Any

from ...machine import usable_cores
from ...plan.plan import Plan
from ..binding.layout import read_threads
from ..runner import Runner
from .threads import Threads
from .workers import Workers


def workers_for(executor: Any, threads: object) -> Callable[[Plan], Workers]:
    """Check the arguments. Nothing starts until the answer is called."""
    limit = None if threads is None else read_threads(threads)
    if executor is None:
        return lambda plan: Threads(Runner(plan), limit or usable_cores())
    if isinstance(executor, Executor):
        from .pool import Pool

        # Executors have no public size. Those of the standard library and of loky have this.
        return partial(Pool, executor, limit or getattr(executor, "_max_workers", usable_cores()))
    if "distributed" in sys.modules and isinstance(executor, sys.modules["distributed"].Client):
        from .cluster import Cluster

        if executor.asynchronous:
            raise TypeError(f"executor must be a blocking Dask client, and {executor} is not")
        return partial(Cluster, executor, limit)
    raise TypeError(
        f"executor must be a Dask Client or a concurrent.futures.Executor, not {executor!r:.80}"
    )
