"""Run batches on a `concurrent.futures` executor."""

import pickle
import threading
import uuid
from concurrent.futures import Executor, Future
from functools import partial

from ...plan.design import Cells
from ...plan.experiment import Seeds
from ...plan.plan import Plan
from ..runner import Runner
from ..work import Delivery
from .parcel import pack, refuse_other_software, software
from .workers import Workers

_PLANS_KEPT = 2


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

    def submit(self, cells: Cells, seeds: Seeds) -> Future[Delivery]:
        parcel = self._parcel if self._n_parcels_sent < self._n_parcels_due else None
        self._n_parcels_sent += parcel is not None
        future = self._executor.submit(run_in_pool, software(), self._name, parcel, cells, seeds)
        future.add_done_callback(partial(self._note_lack, self._n_parcels_sent))
        return future

    def _note_lack(self, n_sent_before: int, future: Future[Delivery]) -> None:
        """One more parcel is due, unless one has left since this batch did."""
        if not (future.cancelled() or future.exception() or future.result().arrays):
            self._n_parcels_due = max(self._n_parcels_due, n_sent_before + 1)


_runners: dict[str, Runner] = {}
_unpacking = threading.Lock()


def run_in_pool(
    wanted: str, name: str, parcel: bytes | None, cells: Cells, seeds: Seeds
) -> Delivery:
    """A process keeps the plans that it was last sent. Without this one, it finishes nothing."""
    refuse_other_software(wanted)
    with _unpacking:
        if name not in _runners:
            if parcel is None:
                return Delivery.nothing(cells, seeds)
            _runners[name] = Runner(pickle.loads(parcel))
        runner = _runners[name] = _runners.pop(name)
        for old in list(_runners)[:-_PLANS_KEPT]:
            del _runners[old]
    return runner.prepare(cells, seeds).run_for_a_while()
