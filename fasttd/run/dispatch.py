"""The scheduler. It keeps workers busy, and passes what they finish to memory or to a store."""

import math
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ..machine import free_memory
from ..plan.experiment import Seeds
from ..plan.plan import Plan
from .backlog import Backlog, Batch, Finished
from .labelling import refuse_if_too_large
from .progress import Progress
from .runner import Runner
from .sheet import Arrays
from .tiles import Tiling
from .work import Delivery
from .workers.threads import Threads
from .workers.workers import Workers

_POLL_SECONDS = 0.1
_BATCHES_PER_SLOT = 2
"""One runs and one waits, so that no thread is idle while the client receives or writes."""
COPIES_IN_FLIGHT = 4
"""A batch's outputs are copied on their way, and others wait to be written meanwhile."""


class Destination(Protocol):
    tiling: Tiling
    seeds: Seeds
    missing: NDArray[np.bool_]
    """The runs to do, over (cell, seed)."""

    def add(self, runs: Finished) -> None: ...

    def save(self) -> None:
        """Called often, whenever the workers have enough to do."""


def run_in_memory(
    plan: Plan,
    seeds: Seeds,
    start_workers: Callable[[Plan], Workers],
    progress: Progress,
    whole: bool = False,
) -> Arrays:
    """Give each output as (cell, seed, ...)."""
    memory = _Memory(plan, seeds, whole)
    fill(memory, plan, start_workers, progress, whole)
    return memory.arrays


def run_here(
    plan: Plan,
    seeds: Seeds,
    threads: int,
    progress: Progress | None = None,
    runner_for: Callable[[Plan], Runner] = Runner,
) -> Arrays:
    """Make all the runs one batch, so that the threads write the result in its final place."""

    def start_workers(plan: Plan) -> Threads:
        return Threads(runner_for(plan), threads, share_batches=True)

    return run_in_memory(plan, seeds, start_workers, progress or Progress(), whole=True)


def fill(
    destination: Destination,
    plan: Plan,
    start_workers: Callable[[Plan], Workers],
    progress: Progress,
    whole: bool = False,
) -> None:
    """However this ends, the workers are stopped."""
    backlog = Backlog(plan, destination.tiling, destination.missing, whole)
    if not backlog.n_waiting:
        return
    budget = plan.experiment.budget
    most_runs = math.inf if whole else free_memory() / (COPIES_IN_FLIGHT * plan.output_bytes)
    in_flight: dict[Future[Delivery], Batch] = {}
    with progress.up_to(backlog.n_waiting * budget), closing(start_workers(plan)) as workers:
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
                progress.update(backlog.n_finished * budget + workers.under_way())
                _collect(in_flight, workers, backlog, destination)
        finally:
            for future in in_flight:
                future.cancel()


def _collect(
    in_flight: dict[Future[Delivery], Batch],
    workers: Workers,
    backlog: Backlog,
    destination: Destination,
) -> None:
    done = wait(in_flight, _POLL_SECONDS, FIRST_COMPLETED).done
    # A failure is raised only once the work that arrived with it has been kept.
    for future in sorted(done, key=lambda each: each.cancelled() or bool(each.exception())):
        runs = backlog.settle(in_flight.pop(future), workers.delivery(future))
        if len(runs.cells):
            destination.add(runs)


class _Memory:
    def __init__(self, plan: Plan, seeds: Seeds, whole: bool) -> None:
        refuse_if_too_large(plan, len(seeds))
        runs = *plan.design.shape, len(seeds)
        self.tiling = Tiling(runs, runs) if whole else Tiling.choose(plan, len(seeds))
        self.seeds, self.missing = seeds, np.ones((plan.design.size, len(seeds)), bool)
        self.arrays: Arrays = {}

    def add(self, runs: Finished) -> None:
        for name, rows in runs.arrays.items():
            shape = *self.missing.shape, *rows.shape[1:]
            if len(rows) == self.missing.size:
                self.arrays[name] = rows.reshape(shape)
                continue
            if name not in self.arrays:
                self.arrays[name] = np.empty(shape, rows.dtype)
            self.arrays[name][runs.cells, runs.positions] = rows

    def save(self) -> None:
        pass
