"""Take the measures that compare a run with exact answers, from what its kernel hands over."""

import ctypes
import math
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..mdp.mdp import MDP
from ..plan.design import Cells
from ..plan.plan import Plan
from ..policies import Floats
from .sheet import Sheet

if TYPE_CHECKING:
    from ..exact.regret import Poll
    from .yardsticks import Judge

_SNAPSHOT_BYTES = 2**20
_Callback = ctypes.CFUNCTYPE(None, ctypes.c_int64)


class _Task(NamedTuple):
    """What the cells with the same exact answers share. Lists have an entry for each phase."""

    env: MDP
    judges: "list[list[Judge]]"
    best_rates: list[float]


class Scoring:
    """Solves each problem once for each discount, and only if the plan records such a measure.

    One error, the `probe`, is taken by the kernel itself, as √(Σ weight × (value - exact)²) over
    flat tables that start at `exact_offsets`. For the others it hands over snapshots of its table.
    """

    def __init__(self, plan: Plan) -> None:
        self._plan, record = plan, plan.experiment.record
        probe = "rms_error" if plan.predicts else "q_error"
        self.probe = probe if probe in record else None
        self.exact = self.error_weights = np.zeros(0)
        self._tasks: list[_Task] = []
        self._task_of, self._offsets = np.zeros(plan.design.size, np.int64), np.zeros(1, np.int64)
        if plan.experiment.judged or "online_regret" in record:
            self._solve()

    def exact_offsets(self, cells: Cells) -> NDArray[np.int64]:
        return self._offsets[self._task_of[cells]] if self.probe else np.zeros_like(cells)

    def takes_snapshots(self, cells: Cells) -> bool:
        tasks = np.unique(self._task_of[cells]).tolist() if self._tasks else []
        return any(self._tasks[task].judges[0] for task in tasks)

    @contextmanager
    def snapshots(self, sheet: Sheet, stop: NDArray[np.int64]) -> Iterator[dict[str, Any]]:
        """The arguments through which one call of a kernel hands over tables to be judged."""
        if not self.takes_snapshots(sheet.job_cells):
            yield {}
            return
        legal = self._tasks[self._task_of[sheet.job_cells[0]]].env.legal
        shape = legal.shape[:1] if self._plan.predicts else legal.shape
        capacity = max(1, _SNAPSHOT_BYTES // (8 * math.prod(shape)))
        tables, places = np.empty((capacity, *shape)), np.empty(capacity, np.int64)
        failures: list[Exception] = []
        steps_so_far: dict[int, int] = {}

        def poll() -> None:
            if stop[0]:
                raise CancelledError

        def read(count: int) -> None:
            try:
                self._judge(tables[:count], places[:count], sheet, steps_so_far, poll)
            except CancelledError:
                pass  # Whatever stopped the sweep is reported where it happened.
            except Exception as error:  # ctypes would print it and carry on.
                failures.append(error)
                stop.fill(1)

        callback = _Callback(read)
        yield {
            "snapshots": tables,
            "snapshot_places": places,
            "snapshot_capacity": capacity,
            "read_snapshots": ctypes.cast(callback, ctypes.c_void_p).value,
        }
        if failures:
            raise failures[0]

    def add_online_regret(self, cells: Cells, arrays: dict[str, NDArray[Any]]) -> None:
        """Fill it in from what the runs earned."""
        experiment, regret = self._plan.experiment, arrays["online_regret"]
        by_step = experiment.unit == "step"
        np.cumsum(arrays["rewards" if by_step else "returns"], axis=-1, out=regret)
        regret *= -experiment.window
        for row, task in enumerate(self._task_of[cells].tolist()):
            env, _, rates = self._tasks[task]
            if by_step or not env.switch_steps:
                began, ended = np.array([(0, *env.switch_steps), (*env.switch_steps, np.inf)])
                for first, last, rate in zip(began, ended, rates, strict=True):
                    regret[row] += rate * (experiment.times.clip(first, last) - first)
            else:  # An episode is held against the phase in which it began.
                before = arrays["lengths"][row].cumsum(-1) - arrays["lengths"][row]
                phases = np.searchsorted(env.switch_steps, before, side="right")
                regret[row] += np.take(rates, phases).cumsum(-1)

    def _solve(self) -> None:
        from .yardsticks import Yardstick

        plan, probed = self._plan, []
        decisive = {"env", "gamma", *(("epsilon", "features") if plan.predicts else ())}
        rates: dict[MDP, list[float]] = {}
        for cell, cells in plan.design.split(lambda name, value: name in decisive and (value,)):
            env: MDP = cell["env"]
            # The kernel knows only one table of exact values for a run.
            names = [n for n in plan.experiment.judged if n != self.probe or env.switch_steps]
            with plan.envs.blaming(env):
                yardsticks = [Yardstick(plan, cell, phase) for phase in env.phases]
                judges = [[each.judge(name) for name in names] for each in yardsticks]
                if env not in rates and "online_regret" in plan.experiment.record:
                    rates[env] = [each.best_rate() for each in yardsticks]
                if self.probe:
                    probed.append(yardsticks[0].exact_and_weights(self.probe))
            self._task_of[cells] = len(self._tasks)
            self._tasks.append(_Task(env, judges, rates.get(env, [])))
        if probed:
            self.exact, self.error_weights = map(np.concatenate, zip(*probed, strict=True))
            self._offsets = np.cumsum([0, *(len(exact) for exact, _ in probed)])

    def _judge(
        self,
        tables: Floats,
        places: NDArray[np.int64],
        sheet: Sheet,
        steps_so_far: dict[int, int],
        poll: "Poll",
    ) -> None:
        """`places` count along the sheet's curves, flattened over (cell, seed, window)."""
        n_windows = self._plan.experiment.n_windows
        tasks = self._task_of[sheet.cells[places // (n_windows * sheet.n_seeds)]]
        for task in np.unique(tasks).tolist():
            (env, judges, _), mine = self._tasks[task], np.flatnonzero(tasks == task)
            phases = np.zeros_like(mine)
            if env.switch_steps:  # A table is held against the phase of its window's last step.
                steps = self._steps(places[mine], sheet, steps_so_far)
                phases = np.searchsorted(env.switch_steps, steps)
            for phase in np.unique(phases).tolist():
                chosen = mine[phases == phase]
                stack = tables if len(chosen) == len(tables) else tables[chosen]
                for judge in judges[phase]:
                    for name, scores in judge(stack, poll).items():
                        sheet.arrays[name].reshape(-1)[places[chosen]] = scores

    def _steps(self, places: NDArray[np.int64], sheet: Sheet, so_far: dict[int, int]) -> Any:
        """The steps that a run had taken at each place. A run's snapshots all come, in order."""
        experiment = self._plan.experiment
        runs, windows = np.divmod(places, experiment.n_windows)
        if experiment.unit == "step":
            return (windows + 1) * experiment.window
        steps, lengths = [], sheet.arrays["lengths"].reshape(-1)[places] * experiment.window
        for run, length in zip(runs.tolist(), lengths.tolist(), strict=True):
            so_far[run] = so_far.get(run, 0) + round(length)
            steps.append(so_far[run])
        return steps
