"""Run batches on a Dask cluster."""

import pickle
import threading
import time
import uuid
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from typing import Any

from distributed import WorkerPlugin, get_worker

from ..plan.plan import Plan
from ..run.binding.jobs import Cells
from ..run.runner import Runner
from .parcel import pack
from .work import Outcome, Seeds, refuse_other_software, run_batch, software
from .workers import Workers

_RECOUNT_SECONDS = 1.0


class Cluster(Workers):
    """Dask itself runs again the batches of a worker that dies."""

    def __init__(self, client: Any, limit: int | None, plan: Plan) -> None:
        self._client, self._limit = client, limit
        self._slots, self._next_count = 1, 0.0
        self._name = f"fasttd-{uuid.uuid4().hex}"
        self._executor = client.get_executor(pure=False)
        client.register_plugin(_Resident(pack(plan)), name=self._name)

    def slots(self) -> int:
        if self._client.status in ("closing", "closed"):
            raise ConnectionError("the executor's Dask client was closed during the sweep")
        if time.monotonic() > self._next_count:  # Workers come and go, and may all be queued yet.
            self._slots = self._limit or sum(self._client.nthreads().values()) or 1
            self._next_count = time.monotonic() + _RECOUNT_SECONDS
        return self._slots

    def submit(self, cells: Cells, seeds: Seeds) -> Future[Outcome]:
        future: Future[Outcome] = self._executor.submit(
            fasttd_batch, software(), self._name, cells, seeds
        )
        return future

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(OSError):  # A worker that dies just now must not cost the result.
                self._client.unregister_worker_plugin(self._name)


def fasttd_batch(wanted: str, name: str, cells: Cells, seeds: Seeds) -> Outcome:
    """Its name is what Dask's dashboard shows."""
    refuse_other_software(wanted)
    resident = get_worker().plugins.get(name)
    if not isinstance(resident, _Resident):  # The sweep has ended.
        return Outcome.nothing(cells, seeds)
    return resident.run(cells, seeds)


class _Resident(WorkerPlugin):
    """The scheduler gives a plugin once to each worker, also to those that join or restart."""

    def __init__(self, parcel: bytes) -> None:
        self._parcel = parcel
        self._runner: Runner | None = None
        self._ended = False

    def setup(self, worker: object) -> None:
        """This holds up the worker's event loop, so the plan is unpacked by the first batch."""
        self._unpacking = threading.Lock()

    def teardown(self, worker: object) -> None:
        self._ended = True

    def run(self, cells: Cells, seeds: Seeds) -> Outcome:
        with self._unpacking:
            if self._runner is None:
                self._runner, self._parcel = Runner(pickle.loads(self._parcel)), b""
        try:
            return run_batch(self._runner, cells, seeds, self._stop_if_ended)
        except CancelledError:  # A worker that is shut down in mid-batch must not fail the sweep.
            return Outcome.nothing(cells, seeds)

    def _stop_if_ended(self, done: int) -> None:
        if self._ended:
            raise CancelledError
