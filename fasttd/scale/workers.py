"""Where batches run: on threads of this process, or on a `concurrent.futures` executor."""

import sys
import threading
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from ..machine import usable_cores
from ..plan.design import Cells
from ..plan.plan import Plan
from ..run.binding.layout import read_threads
from ..run.runner import Runner
from .parcel import pack
from .work import Outcome, Seeds, run_batch, run_in_pool, software


class Workers(ABC):
    @abstractmethod
    def slots(self) -> int:
        """How many batches can run at once."""

    @abstractmethod
    def submit(self, cells: Cells, seeds: Seeds) -> Future[Outcome]: ...

    def spare_batches(self) -> int:
        """How many more batches to queue than are needed to keep the slots busy."""
        return 0

    def outcome(self, future: Future[Outcome]) -> Outcome:
        """Take the result of a batch that has ended."""
        return future.result()

    def under_way(self) -> int:
        """The episodes or steps that running batches have done, as far as can be seen from here."""
        return 0

    def close(self) -> None:  # noqa: B027
        """Let go of what the sweep held. The user's executor stays open."""


def workers_for(executor: Any, threads: object) -> Callable[[Plan], Workers]:
    """Check the arguments. Nothing starts until the answer is called."""
    limit = None if threads is None else read_threads(threads)
    if executor is None:
        return partial(Threads, threads=read_threads(threads))
    if isinstance(executor, Executor):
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


class Threads(Workers):
    def __init__(self, plan: Plan, threads: int) -> None:
        self._runner, self._threads = Runner(plan), threads
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="fasttd")
        self._progress: dict[int, int] = {}
        self._closed = False

    def slots(self) -> int:
        return self._threads

    def submit(self, cells: Cells, seeds: Seeds) -> Future[Outcome]:
        return self._pool.submit(self._run, cells, seeds)

    def under_way(self) -> int:
        return sum(self._progress.copy().values())

    def close(self) -> None:
        self._closed = True
        self._pool.shutdown(cancel_futures=True)

    def _run(self, cells: Cells, seeds: Seeds) -> Outcome:
        try:
            return run_batch(self._runner, cells, seeds, self._report)
        finally:
            self._progress[threading.get_ident()] = 0

    def _report(self, done: int) -> None:
        if self._closed:
            raise CancelledError
        self._progress[threading.get_ident()] = done


class Pool(Workers):
    """An executor cannot be asked for a given worker.

    So the plan goes with the first batch for each, and again only when a worker has none.
    """

    def __init__(self, executor: Executor, size: int, plan: Plan) -> None:
        self._executor, self._size = executor, size
        self._name, self._parcel = uuid.uuid4().hex, pack(plan)
        self._n_parcels_sent, self._n_parcels_due = 0, size

    def slots(self) -> int:
        return self._size

    def submit(self, cells: Cells, seeds: Seeds) -> Future[Outcome]:
        parcel = self._parcel if self._n_parcels_sent < self._n_parcels_due else None
        self._n_parcels_sent += parcel is not None
        future = self._executor.submit(run_in_pool, software(), self._name, parcel, cells, seeds)
        future.add_done_callback(partial(self._note_lack, self._n_parcels_sent))
        return future

    def _note_lack(self, n_sent_before: int, future: Future[Outcome]) -> None:
        """One more parcel is due, unless one has left since this batch did."""
        if not (future.cancelled() or future.exception() or future.result().arrays):
            self._n_parcels_due = max(self._n_parcels_due, n_sent_before + 1)
