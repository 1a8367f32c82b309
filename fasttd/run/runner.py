"""Run a batch: some of a plan's cells, each with the same seeds."""

import math
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels.episodes import learner
from ..kernels.job import Status
from ..kernels.slots import aligned_zeros
from ..learners.user_rule import UserRule
from ..plan.plan import Plan
from .binding.jobs import Cells, Job, Jobs
from .binding.layout import Kernels, Layout, lay_out
from .scoring import Measures
from .threads import run_on_threads

Arrays = dict[str, NDArray[Any]]

_KERNEL_NAMES = {"q": "values", "v": "values", "q_error": "error", "rms_error": "error"}
_PAST_EVERY_RUN = 2**62


class Runner:
    """Runs any batch of one plan. A run's bits do not depend on the batch that it is in."""

    def __init__(self, plan: Plan, kernels: Kernels = learner) -> None:
        self.plan, self._kernels = plan, kernels
        self._measures, self._jobs = Measures(plan), Jobs(plan)
        self._compiling = threading.Lock()  # Or each thread would compile a kernel of its own.

    def run(
        self,
        cells: range | Cells,
        seeds: NDArray[np.int64],
        threads: int = 1,
        report: Callable[[int], None] = lambda done: None,
        extra: Mapping[str, Any] = {},
        patience: float = math.inf,
    ) -> Arrays:
        """Give each output as (cell, seed, ...). `extra` holds further arguments of the kernel.

        `report` is told, every so often, how many episodes or steps are done. It may raise to stop.
        No run begins after `patience` seconds, and those left out have a `total_steps` of 0.
        """
        cells = np.arange(cells.start, cells.stop) if isinstance(cells, range) else cells
        outputs = self.plan.experiment.outputs(self.plan.env)
        arrays: Arrays = {
            name: np.zeros((len(cells), len(seeds), *shape), float if dtype is np.float64 else int)
            for name, (_, shape, dtype) in outputs.items()
        }
        stop = np.zeros(1, np.int64)
        shared: dict[str, Any] = {
            _KERNEL_NAMES.get(name, name): array for name, array in arrays.items()
        }
        shared = self._measures.for_kernel(shared) | {"seeds": seeds, "n_seeds": len(seeds)}
        calls, statuses = [], []
        with self._compiling:
            jobs = list(self._jobs.within(cells))
        for job in jobs:
            settings = job.arguments["settings"]
            settings["first_row"] = np.searchsorted(cells, job.cells) * len(seeds)
            settings["exact"] = self._measures.exact_offsets(job.cells)
            job.arguments.update(shared, **extra, settings=settings.view(np.int64), stop=stop)
            job.arguments["queue"] = aligned_zeros(1, 8)
            with self._compiling:
                layout = lay_out(self._kernels, job.variant, job.arguments, threads, len(jobs))
            for _ in range(layout.n_calls):
                statuses.append(aligned_zeros(1, 8)[0])  # A cache line that no other thread writes.
                calls.append(partial(self._call, job, layout, statuses[-1], cells, arrays))

        deadline = time.monotonic() + patience

        def poll() -> None:
            report(done := sum(int(status[Status.PROGRESS]) for status in statuses))
            if done and time.monotonic() > deadline:
                for job in jobs:
                    job.arguments["queue"].fill(_PAST_EVERY_RUN)

        run_on_threads(calls, threads, partial(stop.fill, 1), poll)
        if endless := max(int(status[Status.ENDLESS_ROW]) for status in statuses):
            cell, seed = divmod(endless - 1, len(seeds))
            raise self._endless(cells[cell], seeds[seed])
        return self._finished(arrays)

    def _call(
        self, job: Job, layout: Layout, status: NDArray[np.int64], cells: Cells, arrays: Arrays
    ) -> None:
        if job.arguments["stop"][0]:
            return
        memory = aligned_zeros(layout.n_lanes, layout.lane_words).view(np.float64)
        own: dict[str, Any] = {"memory": memory, "status": status}
        own |= {"n_lanes": layout.n_lanes, "prefetch": layout.prefetch}
        with self._measures.snapshots(cells, arrays, job.arguments["stop"]) as snapshots:
            try:
                layout.kernel(job.arguments | own | snapshots)
            except Exception as error:
                if isinstance(job.algorithm, UserRule):
                    raise job.algorithm.mistake(error) from None
                raise

    def _finished(self, arrays: Arrays) -> Arrays:
        diverged = arrays["diverged"] = arrays["diverged"].astype(bool)
        for name in arrays.keys() & {"q", "v"}:
            arrays[name][diverged] = np.nan
        if "v" in arrays:  # Where nothing can be done, nothing more is earned.
            arrays["v"][..., ~self.plan.env.legal.any(1)] = 0
        return arrays

    def _endless(self, cell: int, seed: int) -> ValueError:
        settings = self.plan.grid.cell(cell)
        run = ", ".join(
            [*(f"{dim}={settings[dim]!r}" for dim in self.plan.grid.dims), f"seed={seed}"]
        )
        return ValueError(
            f"an episode of the run with {run} has not ended after {self.plan.guard:,} steps; "
            "set max_steps to cut episodes short, or to allow longer ones"
        )
