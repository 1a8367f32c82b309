"""Keep workers busy with batches, and pass what they finish to memory or to a store."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from typing import Protocol

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from .. import checks
from ..machine import free_memory
from ..plan.plan import Plan
from ..run.labelling import label, refuse_if_too_large
from ..run.sheet import Arrays
from ..run.threads import Progress
from .backlog import Backlog, Batch, Finished
from .load import require_store_libraries
from .tiles import Tiling, run_bytes
from .work import Outcome, Seeds
from .workers import Workers, workers_for

_POLL_SECONDS = 0.1
_BATCHES_PER_SLOT = 2
"""One runs and one waits, so that no thread is idle while the client receives or writes."""
_COPIES_IN_FLIGHT = 4
"""A batch's outputs are copied on their way, and others wait to be written meanwhile."""


class Destination(Protocol):
    tiling: Tiling
    seeds: Seeds
    missing: NDArray[np.bool_]
    """The runs to do, over (cell, seed)."""

    def add(self, runs: Finished) -> None: ...

    def save(self) -> None:
        """Called often, whenever the workers have enough to do."""


def sweep_in_batches(
    plan: Plan, seeds: Seeds, threads: object, progress: bool, store: object, executor: object
) -> xr.Dataset:
    start_workers = workers_for(executor, threads)
    if store is None:
        memory = _Memory(plan, seeds)
        _fill(memory, plan, start_workers, progress)
        return label(plan, seeds, memory.arrays)

    require_store_libraries()
    from .store import Store

    checks.fits_in_memory(
        "one run", _COPIES_IN_FLIGHT * run_bytes(plan), "average with window=, or keep less"
    )
    n_runs = plan.design.size * len(seeds)
    checks.fits_in_memory(f"keeping track of {n_runs:,} runs", 4 * n_runs, "use fewer seeds")
    kept = Store(store, plan, seeds)
    with kept.writing() as writer:
        _fill(writer, plan, start_workers, progress)
    return kept.result()


def _fill(
    destination: Destination,
    plan: Plan,
    start_workers: Callable[[Plan], Workers],
    progress: bool,
) -> None:
    backlog = Backlog(plan, destination.tiling, destination.missing)
    if not backlog.n_waiting:
        return
    budget, unit = plan.experiment.budget, plan.experiment.unit
    most_runs = free_memory() / (_COPIES_IN_FLIGHT * run_bytes(plan))
    in_flight: dict[Future[Outcome], Batch] = {}
    with (
        Progress(backlog.n_waiting * budget, unit, progress) as bar,
        closing(start_workers(plan)) as workers,
    ):
        try:
            while backlog.n_waiting or in_flight:
                slots = workers.slots()
                most_batches = _BATCHES_PER_SLOT * slots
                # While results wait for this process, a longer queue would only fill its memory.
                if sum(future.done() for future in in_flight) <= slots // 2:
                    most_batches += workers.spare_batches()
                while backlog.n_waiting and len(in_flight) < most_batches:
                    if backlog.n_out > most_runs:
                        break
                    batch = backlog.take(slots)
                    seeds = destination.seeds[batch.positions]
                    in_flight[workers.submit(batch.cells, seeds)] = batch
                destination.save()
                _collect(in_flight, workers, backlog, destination)
                bar.update(backlog.n_finished * budget + workers.under_way())
        finally:
            for future in in_flight:
                future.cancel()


def _collect(
    in_flight: dict[Future[Outcome], Batch],
    workers: Workers,
    backlog: Backlog,
    destination: Destination,
) -> None:
    done = wait(in_flight, _POLL_SECONDS, FIRST_COMPLETED).done
    # A failure is raised only once the work that arrived with it has been kept.
    for future in sorted(done, key=lambda each: each.cancelled() or bool(each.exception())):
        runs = backlog.settle(in_flight.pop(future), workers.outcome(future))
        if len(runs.cells):
            destination.add(runs)


class _Memory:
    def __init__(self, plan: Plan, seeds: Seeds) -> None:
        refuse_if_too_large(plan, len(seeds))
        self.tiling, self.seeds = Tiling.choose(plan, len(seeds)), seeds
        self.missing = np.ones((plan.design.size, len(seeds)), bool)
        self.arrays: Arrays = {
            name: np.empty((*self.missing.shape, *shape), dtype)
            for name, (_, shape, dtype, _) in plan.outputs.items()
        }

    def add(self, runs: Finished) -> None:
        for name, rows in runs.arrays.items():
            self.arrays[name][runs.cells, runs.positions] = rows

    def save(self) -> None:
        pass
