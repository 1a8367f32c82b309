"""Make a batch ready to run: some of a plan's cells, each with the same seeds."""

import threading
from collections.abc import Mapping
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..kernels.loops.episodes import EpisodesKernel
from ..kernels.loops.replay import ReplayKernel
from ..kernels.record.probes import VALUES, ProbeKind
from ..kernels.record.recording import RecordKind
from ..kernels.runtime.workspace import Status
from ..kernels.world.slots import aligned_zeros
from ..plan.design import Cells
from ..plan.experiment import Seeds
from ..plan.measures import ALWAYS_RECORDED, OVER_TIME
from ..plan.plan import Plan
from .binding.jobs import Job, Jobs
from .binding.layout import Kernel, Layout, lay_out
from .binding.tables import padded
from .scoring import Scoring
from .sheet import Arrays, Sheet, blank
from .work import Work

type Loop = Literal["episodes", "history", "log"]

_OF_EPISODES = ("total_steps", "truncations")


class Runner:
    """Prepares any batch of one plan. A run's bits do not depend on the batch that it is in.

    `extra` holds the inputs that only a history or a log has.
    """

    def __init__(self, plan: Plan, loop: Loop = "episodes", extra: Mapping[str, Any] = {}) -> None:
        self.plan, self._loop, self._extra = plan, loop, dict(extra)
        self._scoring, self._jobs = Scoring(plan), Jobs(plan)
        self._exact = {
            "exact": padded(self._scoring.exact),
            "error_weights": padded(self._scoring.error_weights),
        }
        self._compiling = threading.Lock()  # Or each thread would compile a kernel of its own.

    def prepare(self, cells: Cells, seeds: Seeds, threads: int = 1) -> Work:
        """Compile what is needed, and make enough calls for `threads` to share."""
        arrays, stop = blank(self.plan.filled, len(cells), len(seeds)), np.zeros(1, np.int64)
        shared = self._extra | {"seeds": seeds, "n_seeds": len(seeds), "stop": stop}
        calls, statuses, sheets = [], [], []
        with self._compiling:
            jobs = list(self._jobs.within(cells))
            for job in jobs:
                sheets.append(
                    sheet := Sheet(self.plan.outputs_of(job.example), job.cells, arrays, cells)
                )
                job.inputs |= shared | {
                    "first_rows": sheet.first_rows,
                    "queue": aligned_zeros(1, 8),
                }
                kernel = self._kernel(job, sheet)
                with self._scoring.snapshots(sheet, stop) as snapshots:
                    layout = lay_out(kernel, job.inputs | snapshots, threads, len(jobs))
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

        queues = [job.inputs["queue"] for job in jobs]
        counters = [status[Status.PROGRESS :] for status, _ in statuses]
        return Work(calls, stop, queues, counters, gather)

    def _kernel(self, job: Job, sheet: Sheet) -> Kernel:
        """Describe the job's kernel, and add its outputs to its inputs."""
        experiment, probe = self.plan.experiment, self._scoring.probe
        by_step = experiment.unit == "step"
        # Python works these out afterwards. The kernel writes the rest, under names of its own.
        scored = {*experiment.judged, "never_ends", "online_regret"} - {probe}
        names = {probe: "error"} | {
            table + suffix: VALUES + suffix for table in "qv" for suffix in ("", OVER_TIME)
        }
        outputs = {names.get(n, n): array for n, array in sheet.arrays.items() if n not in scored}
        optional = [VALUES, "returns", "lengths", *("rewards", "episodes") * by_step]
        others = outputs.keys() - {*optional, *ALWAYS_RECORDED, "error"}
        others -= {"discounted_returns", "discounted_rewards"}
        probes = ProbeKind(
            tuple(sorted(name for name in others if not name.endswith(OVER_TIME))),
            tuple(
                sorted(name.removesuffix(OVER_TIME) for name in others if name.endswith(OVER_TIME))
            ),
            snapshots=self._scoring.takes_snapshots(job.cells),
        )
        if self._loop == "log":
            optional, outputs = [VALUES], {n: outputs[n] for n in outputs if n not in _OF_EPISODES}
        job.inputs |= {f"output {name}": outputs.get(name) for name in (*optional, *outputs)}
        if self._loop == "log":
            return ReplayKernel(job.shape, job.agent, probes)
        if probe:
            averages = self.plan.predicts and not by_step
            probes = probes._replace(error="averaged" if averages else "at_window_end")
            job.inputs |= self._exact | {"exact_offsets": self._scoring.exact_offsets(job.cells)}
        discounted, is_history = "discounted_returns" in outputs, self._loop == "history"
        record = RecordKind(experiment.unit, probes, discounted, is_history)
        return EpisodesKernel(job.shape, job.agent, job.add_world(is_history), record)

    def _call(self, job: Job, layout: Layout, status: NDArray[np.int64], sheet: Sheet) -> None:
        memory = aligned_zeros(1, layout.memory_words).view(np.float64)
        own = {"memory": memory, "status": status, "n_lanes": layout.n_lanes}
        with self._scoring.snapshots(sheet, job.inputs["stop"]) as snapshots:
            try:
                layout.program(job.inputs | own | snapshots)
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
