"""Make a batch ready to run: some of a plan's cells, each with the same seeds."""

import threading
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels.episodes import learner
from ..kernels.job import Status
from ..kernels.slots import aligned_zeros
from ..plan.design import Cells
from ..plan.experiment import Seeds
from ..plan.plan import Plan
from .binding.jobs import Job, Jobs, padded
from .binding.layout import Kernels, Layout, lay_out
from .scoring import Scoring
from .sheet import Arrays, Sheet, blank
from .work import Work

_KERNEL_NAMES = {"q": "values", "v": "values"}


class Runner:
    """Prepares any batch of one plan. A run's bits do not depend on the batch that it is in.

    `extra` holds further arguments of the kernels.
    """

    def __init__(
        self, plan: Plan, kernels: Kernels = learner, extra: Mapping[str, Any] = {}
    ) -> None:
        self.plan, self._kernels = plan, kernels
        self._scoring, self._jobs = Scoring(plan), Jobs(plan)
        self._shared = {
            "exact": padded(self._scoring.exact),
            "error_weights": padded(self._scoring.error_weights),
            **extra,
        }
        self._compiling = threading.Lock()  # Or each thread would compile a kernel of its own.

    def prepare(self, cells: Cells, seeds: Seeds, threads: int = 1) -> Work:
        """Compile what is needed, and make enough calls for `threads` to share."""
        arrays, stop = blank(self.plan.filled, len(cells), len(seeds)), np.zeros(1, np.int64)
        shared = self._shared | {"seeds": seeds, "n_seeds": len(seeds), "stop": stop}
        calls, statuses = [], []
        with self._compiling:
            jobs = list(self._jobs.within(cells))
        sheets = [
            Sheet(self.plan.outputs_of(job.example), job.cells, arrays, cells) for job in jobs
        ]
        for job, sheet in zip(jobs, sheets, strict=True):
            settings = job.arguments["settings"]
            settings["first_row"] = sheet.first_rows
            settings["exact"] = self._scoring.exact_offsets(job.cells)
            job.arguments.update(shared, settings=settings.view(np.int64))
            job.arguments.update(self._for_kernel(sheet))
            job.arguments["queue"] = aligned_zeros(1, 8)
            with self._compiling:
                layout = lay_out(self._kernels, job.variant, job.arguments, threads, len(jobs))
            for _ in range(layout.n_calls):
                # A cache line that no other thread writes.
                statuses.append((status := aligned_zeros(1, 8)[0], sheet))
                calls.append(partial(self._call, job, layout, status, sheet))

        def gather() -> Arrays:
            for status, sheet in statuses:
                if endless := int(status[Status.ENDLESS_ROW]):
                    cell, seed = divmod(endless - 1, len(seeds))
                    raise self._endless(sheet.cells[cell], seeds[seed])
            for sheet in sheets:
                sheet.hand_in()
            return self._finished(cells, arrays)

        queues = [job.arguments["queue"] for job in jobs]
        counters = [status[Status.PROGRESS :] for status, _ in statuses]
        return Work(calls, stop, queues, counters, gather)

    def _for_kernel(self, sheet: Sheet) -> Arrays:
        """The outputs that the kernel fills itself, by its names for them."""
        names = _KERNEL_NAMES | {self._scoring.probe: "error"}
        scored = {*self.plan.experiment.judged, "never_ends", "online_regret"} - names.keys()
        return {names.get(name, name): a for name, a in sheet.arrays.items() if name not in scored}

    def _call(self, job: Job, layout: Layout, status: NDArray[np.int64], sheet: Sheet) -> None:
        memory = aligned_zeros(layout.n_lanes, layout.lane_words).view(np.float64)
        own: dict[str, Any] = {"memory": memory, "status": status}
        own |= {"n_lanes": layout.n_lanes, "prefetch": layout.prefetch}
        with self._scoring.snapshots(sheet, job.arguments["stop"]) as snapshots:
            try:
                layout.kernel(job.arguments | own | snapshots)
            except Exception as error:
                if rule := job.example["algorithm"].rule:
                    raise rule.mistake(error) from None
                raise

    def _finished(self, cells: Cells, arrays: Arrays) -> Arrays:
        diverged = arrays["diverged"] = arrays["diverged"].astype(bool)
        for name in arrays.keys() & {"q", "v"}:
            arrays[name][diverged] = np.nan
        for name in arrays.keys() & {"v", "v_over_time"}:
            self._zero_ends(cells, arrays[name])
        if "online_regret" in arrays:
            self._scoring.add_online_regret(cells, arrays)
        return {name: arrays[name] for name in self.plan.outputs}

    def _zero_ends(self, cells: Cells, values: NDArray[Any]) -> None:
        """Where nothing can be done, nothing more is earned."""
        positions = self.plan.design.positions("env", cells)
        firsts = np.flatnonzero(np.diff(positions, prepend=-1)).tolist()
        for first, end in zip(firsts, [*firsts[1:], len(cells)], strict=True):
            legal = self.plan.envs[positions[first]].legal
            values[first:end, ..., np.flatnonzero(~legal.any(1))] = 0

    def _endless(self, cell: int, seed: int) -> ValueError:
        place = self.plan.design.place(cell) | {"seed": int(seed)}
        run = ", ".join(f"{dim}={label!r}" for dim, label in place.items())
        return ValueError(
            f"an episode of the run with {run} has not ended after {self.plan.guard:,} steps; "
            "set max_steps to cut episodes short, or to allow longer ones"
        )
