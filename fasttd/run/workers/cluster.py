"""Run batches on a Dask cluster."""

import math
import pickle
import threading
import time
import uuid
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from typing import Any

from distributed import KilledWorker, WorkerPlugin, get_worker
from distributed.comm.core import CommClosedError

from ...plan.design import Cells
from ...plan.experiment import Seeds
from ...plan.plan import Plan
from ..runner import Runner
from ..work import Delivery, Work
from .parcel import pack, refuse_other_software, software
from .workers import Workers

_RECOUNT_SECONDS = 1.0
_MOST_SPARE_PER_SLOT = 20
"""An adaptive cluster asks for a thread for every five seconds of work that its scheduler sees.

So with this many batches of a second queued, it grows fourfold until it reaches its maximum.
"""
_SPARE_PER_SECOND = 4
"""The queue lengthens gradually, since the first batches are sized by a poor guess of the speed."""
_MOST_DEATHS = 20
"""When this many workers die in turn and no run is finished, the runs themselves are the cause."""


class Cluster(Workers):
    """Dask runs again the batch of a worker that dies, but only a few times."""

    def __init__(self, client: Any, limit: int | None, plan: Plan) -> None:
        self._client, self._limit = client, limit
        self._slots, self._next_count = 1, 0.0
        self._name = f"fasttd-{uuid.uuid4().hex}"
        self._executor = client.get_executor(pure=False)
        self._first_result_time = math.inf
        self._deaths = 0
        self._sent: dict[Future[Delivery], tuple[Cells, Seeds, int]] = {}
        """Each batch, with the count of deaths when it left."""
        resident = _Resident(pack(plan))
        for attempts_left in reversed(range(_MOST_DEATHS)):
            try:
                client.register_plugin(resident, name=self._name)
                break
            except CommClosedError:  # A worker died as it was being told.
                if not attempts_left:
                    raise

    def slots(self) -> int:
        if self._client.status in ("closing", "closed"):
            raise ConnectionError("the executor's Dask client was closed during the sweep")
        if time.monotonic() > self._next_count:  # Workers come and go, and may all be queued yet.
            self._slots = self._limit or sum(self._client.nthreads().values()) or 1
            self._next_count = time.monotonic() + _RECOUNT_SECONDS
        return self._slots

    def submit(self, cells: Cells, seeds: Seeds) -> Future[Delivery]:
        future: Future[Delivery] = self._executor.submit(
            fasttd_batch, software(), self._name, cells, seeds
        )
        self._sent[future] = cells, seeds, self._deaths
        return future

    def spare_batches(self) -> int:
        if self._limit:
            return 0
        seconds = max(0, time.monotonic() - self._first_result_time)
        return int(self._slots * min(_SPARE_PER_SECOND * seconds, _MOST_SPARE_PER_SLOT))

    def delivery(self, future: Future[Delivery]) -> Delivery:
        cells, seeds, deaths_before = self._sent.pop(future)
        try:
            delivery = future.result()
        except CancelledError:
            raise ConnectionError(
                "the Dask scheduler was lost during the sweep, or cancelled its batches"
            ) from None
        except KilledWorker as error:
            if deaths_before == self._deaths:  # Batches that were out together count once.
                self._deaths += error.allowed_failures + 1
            if self._deaths >= _MOST_DEATHS:
                raise RuntimeError(
                    f"{self._deaths} Dask workers died in turn without finishing a run, the last "
                    f"at {error.last_worker.address}. They may lack memory: see their logs"
                ) from None
            return Delivery.nothing(cells, seeds)
        if delivery.finished.any():
            self._deaths = 0
            self._first_result_time = min(self._first_result_time, time.monotonic())
        return delivery

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(OSError):  # A worker that dies just now must not cost the result.
                self._client.unregister_worker_plugin(self._name)


def fasttd_batch(wanted: str, name: str, cells: Cells, seeds: Seeds) -> Delivery:
    """Its name is what Dask's dashboard shows."""
    refuse_other_software(wanted)
    resident = get_worker().plugins.get(name)
    if not isinstance(resident, _Resident):  # The sweep has ended.
        return Delivery.nothing(cells, seeds)
    return resident.run(cells, seeds)


class _Resident(WorkerPlugin):
    """The scheduler gives a plugin once to each worker, also to those that join or restart."""

    def __init__(self, parcel: bytes) -> None:
        self._parcel = parcel
        self._runner: Runner | None = None
        self._under_way: set[Work] = set()
        self._ended = False

    def setup(self, worker: object) -> None:
        """This holds up the worker's event loop, so the plan is unpacked by the first batch."""
        self._unpacking = threading.Lock()

    def teardown(self, worker: object) -> None:
        self._ended = True
        for work in self._under_way.copy():
            work.halt()

    def run(self, cells: Cells, seeds: Seeds) -> Delivery:
        with self._unpacking:
            if self._runner is None:
                self._runner, self._parcel = Runner(pickle.loads(self._parcel)), b""
        self._under_way.add(work := self._runner.prepare(cells, seeds))
        try:
            if not self._ended:
                with suppress(CancelledError):
                    return work.run_for_a_while()
            # A worker that is shut down in mid-batch must not fail the sweep.
            return Delivery.nothing(cells, seeds)
        finally:
            self._under_way.remove(work)
