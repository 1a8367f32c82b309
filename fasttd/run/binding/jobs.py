"""Turn a plan into the variants and the arrays that the kernels take."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...distributions import Distribution
from ...kernels.job import CHUNK, ILLEGAL, SCHEDULE, SETTINGS, Variant
from ...learners.user_rule import UserRule
from ...plan.plan import Group, Plan
from ...plan.settings import Table
from ...schedules import Schedule
from .learner import learner_of
from .problem import problem_of

_LONGEST_TABLE, _ALL_TABLES = 2**20, 2**23
"""How many values of one schedule, and of all, are worked out ahead of the runs."""

_HARMLESS = 1e100
"""With α ≤ 1, values grow at most by a reward a step, so numbers below this cannot overflow."""

_RUNAWAY = 2.0**53
"""A value this many times the size of the rewards has diverged: it loses them in rounding."""

_NEVER = 2**62

Cells = NDArray[np.int64]
"""The numbers of some cells of a grid, in ascending order."""


class Job(NamedTuple):
    """One group of cells. `arguments` still lacks the seeds, the outputs and the working memory."""

    variant: Variant
    arguments: dict[str, Any]
    cells: NDArray[np.int64]
    algorithm: str | UserRule


class Jobs:
    """A plan, translated once for any number of batches."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self._problem = plan, problem_of(plan.env)
        self._groups = plan.groups()
        names = plan.grid.axes.keys()
        (exploration,) = names & {"epsilon", "temperature"}
        (initial,) = names & {"initial_q", "initial_v"}
        tables = _ScheduleTables(plan, plan.grid["alpha"] + plan.grid[exploration])
        locations, spreads = np.array([_location_and_spread(v) for v in plan.grid[initial]]).T
        scales = np.maximum(abs(locations), spreads).clip(min=max(self._problem.largest_reward, 1))
        if isinstance(table := plan.grid[initial][0], Table):
            scales = scales.clip(min=abs(table.entries).max())
        # For each entry of SETTINGS: the setting that decides it, and what each value gives.
        self._entries = {
            "alpha": ("alpha", tables.records(plan.grid["alpha"])),
            "exploration": (exploration, tables.records(plan.grid[exploration])),
            "initial_value": (initial, locations),
            "initial_spread": (initial, spreads),
            "bound": (
                initial,
                np.where(scales > _HARMLESS, np.inf, scales.clip(max=_HARMLESS) * _RUNAWAY),
            ),
            **{
                name: (name, np.array(plan.grid[name])) for name in names & {"gamma", "trace_decay"}
            },
        }
        self._shared = self._problem.job | self._limits() | self._tables(plan.grid[initial][0])
        self._shared["schedules"] = tables.joined()
        self._may_overflow = bool(scales.max() > _HARMLESS)

    def within(self, cells: Cells) -> Iterator[Job]:
        for example, members in self._groups:
            first, end = np.searchsorted(members, [cells[0], cells[-1] + 1])
            near = members[first:end]
            if (chosen := near[cells[np.searchsorted(cells, near)] == near]).size:
                yield self._job(Group(example, chosen))

    def _job(self, group: Group) -> Job:
        grid, (example, cells) = self.plan.grid, group
        settings = np.zeros(len(cells), SETTINGS)
        for entry, (name, values) in self._entries.items():
            settings[entry] = values[grid.positions(name, cells)]
        algorithm, longest = example["algorithm"], self._shared["max_steps"]
        arguments = self._shared | {
            "settings": settings,
            "n_cells": len(cells),
            "n_step": min(
                longest if algorithm == "monte_carlo" else example.get("n_step", 1), longest
            ),
            "planning_steps": example.get("planning_steps", 0),
        }
        if isinstance(algorithm, UserRule) and algorithm.parameters:
            columns = [
                np.take(grid[name], grid.positions(name, cells)) for name in algorithm.parameters
            ]
            arguments["parameters"] = np.column_stack(columns)
        variant = self._variant(example)
        if network := example.get("network"):
            from .networks import architecture_of, arguments_of

            variant = variant._replace(network=architecture_of(network), may_diverge=True)
            arguments |= arguments_of(self.plan.env, network, self.plan.experiment)
        return Job(variant, arguments, cells, algorithm)

    def _variant(self, example: dict[str, Any]) -> Variant:
        plan, record = self.plan, set(self.plan.experiment.record)
        learner = learner_of(example, plan.target_policy, plan.behaviour_policy is not None)
        unbounded = isinstance(example["algorithm"], UserRule) or example.get("trace_decay", 0) > 0
        return Variant(
            **self._problem.variant,
            **learner,
            may_diverge=self._may_overflow or unbounded,
            budget=plan.experiment.unit,
            visits="visits" in record,
            probes=bool(record & {"regret", "q_error", "rms_error"}),
        )

    def _limits(self) -> dict[str, Any]:
        experiment = self.plan.experiment
        if experiment.unit == "step":
            longest = min(experiment.max_steps or _NEVER, experiment.budget + 1)
        else:
            longest = min(experiment.max_steps or self.plan.guard, 2**53)
        return {
            "budget": experiment.budget,
            "window": experiment.window,
            "max_steps": longest,
            "guarded": experiment.unit == "episode" and experiment.max_steps is None,
            "round": self.plan.round,
        }

    def _tables(self, initial: object) -> dict[str, Any]:
        """The given tables. One with a leading dimension has an entry for each seed."""
        plan, legal = self.plan, self.plan.env.legal
        tables: dict[str, Any] = {}

        def add(name: str, table: NDArray[np.float64], used: NDArray[np.bool_]) -> None:
            tables[name] = padded(np.where(used, table, ILLEGAL))
            if table.ndim > used.ndim:
                tables[f"{name}_stride"] = used.size

        valued = np.ones(len(legal), bool) if "initial_v" in plan.grid.axes else legal
        if isinstance(initial, Table) or not valued.all():
            add("initial", initial.entries if isinstance(initial, Table) else np.zeros(()), valued)
        for name, policy in ("behaviour", plan.behaviour_policy), ("target", plan.target_policy):
            if isinstance(policy, Table):
                add(name, policy.entries, legal)
        return tables


def padded(table: NDArray[np.float64]) -> NDArray[np.float64]:
    """Flatten, with room for the kernels to read a whole chunk at the end."""
    return np.concatenate([table.ravel(), np.zeros(CHUNK)])


class _ScheduleTables:
    """The first values of every schedule, end to end: looking up is quicker than the formula."""

    def __init__(self, plan: Plan, values: list[Any]) -> None:
        self._experiment, self._tables, self._size = plan.experiment, [np.zeros(1)], 1
        n_schedules = sum(isinstance(value, Schedule) for value in values)
        self._longest = max(1, min(_LONGEST_TABLE, _ALL_TABLES // max(n_schedules, 1)))

    def records(self, values: list[Any]) -> NDArray[np.void]:
        records = np.zeros(len(values), SCHEDULE)
        records["start"] = [0 if isinstance(value, Schedule) else value for value in values]
        for position, value in enumerate(values):
            if isinstance(value, Schedule):
                records[position] = self._add(value)[0]
        return records

    def joined(self) -> NDArray[np.float64]:
        return np.concatenate(self._tables)

    def _add(self, schedule: Schedule) -> NDArray[np.void]:
        budget, limit = self._experiment.budget, self._experiment.max_steps
        by_episode = self._experiment.unit == "step" or schedule.clock == "episode"
        reach = budget if by_episode else budget * (limit or 100)
        table = schedule.listed
        if table is None:
            table = _first_values(schedule, int(min(schedule.settles, reach, self._longest)) + 1)
        record = schedule.record()
        record["table"], record["last"] = self._size, len(table) - 1
        record["covered"] = _NEVER if len(table) > schedule.settles else len(table) - 1
        self._tables.append(table)
        self._size += len(table)
        return record


_first_values = lru_cache(maxsize=4)(Schedule.values)


def _location_and_spread(initial: float | Distribution | Table) -> tuple[float, float]:
    if isinstance(initial, Distribution):
        return initial.location, initial.spread
    return (0.0 if isinstance(initial, Table) else initial), 0.0
