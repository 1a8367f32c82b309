"""Turn a plan into the variants and the arrays that the kernels take."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...distributions import Distribution
from ...kernels.job import CHUNK, ILLEGAL, SCHEDULE, SETTINGS, Variant
from ...kernels.targets import RULES
from ...learners.user_rule import UserRule
from ...mdp.mdp import MDP
from ...plan.combinations import uses
from ...plan.design import Cells, Group
from ...plan.plan import Plan
from ...plan.settings import kind_of
from ...plan.tables import Table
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


class Job(NamedTuple):
    """One group of cells. `arguments` still lacks the seeds, the outputs and the working memory."""

    variant: Variant
    arguments: dict[str, Any]
    cells: NDArray[np.int64]
    example: dict[str, Any]


class Jobs:
    """A plan, translated once for any number of batches."""

    def __init__(self, plan: Plan) -> None:
        self.plan, design = plan, plan.design
        self._groups = list(design.split(lambda n, v: v if n == "env" else kind_of(n, v)))
        self._initial = "initial_v" if plan.predicts else "initial_q"
        rates = [name for name in ("alpha", "epsilon", "temperature") if name in design]
        tables = _ScheduleTables(plan, [value for name in rates for value in design[name]])
        self._records = {name: tables.records([v or 0.0 for v in design[name]]) for name in rates}
        self._schedules = tables.joined()
        self._starts = np.array([_location_and_spread(v) for v in design[self._initial]])

    def within(self, cells: Cells) -> Iterator[Job]:
        for example, members in self._groups:
            first, end = np.searchsorted(members, [cells[0], cells[-1] + 1])
            near = members[first:end]
            if (chosen := near[cells[np.searchsorted(cells, near)] == near]).size:
                yield self._job(Group(example, chosen))

    def _job(self, group: Group) -> Job:
        design, (example, cells) = self.plan.design, group
        self._refuse_new(example)
        env, initial = example["env"], example[self._initial]
        problem = problem_of(env)
        settings = np.zeros(len(cells), SETTINGS)
        explores = "epsilon" if example.get("temperature") is None else "temperature"
        for entry, name in ("alpha", "alpha"), ("exploration", explores):
            settings[entry] = self._records[name][design.positions(name, cells)]
        for name in ("gamma", "trace_decay"):
            settings[name] = np.take(design[name], design.positions(name, cells))
        locations, spreads = self._starts[design.positions(self._initial, cells)].T
        scales = np.maximum(abs(locations), spreads).clip(min=max(problem.largest_reward, 1))
        if isinstance(initial, Table):
            scales = scales.clip(min=abs(initial.entries_for(env)).max())
        settings["initial_value"], settings["initial_spread"] = locations, spreads
        settings["bound"] = np.where(
            scales > _HARMLESS, np.inf, scales.clip(max=_HARMLESS) * _RUNAWAY
        )
        arguments = problem.job | self._limits(example["max_steps"]) | self._tables(env, initial)
        algorithm = example["algorithm"].rule or example["algorithm"].name
        longest = arguments["max_steps"]
        arguments |= {
            "schedules": self._schedules,
            "settings": settings,
            "n_cells": len(cells),
            "n_step": min(longest if algorithm == "monte_carlo" else example["n_step"], longest),
            "planning_steps": example["planning_steps"],
        }
        if isinstance(algorithm, UserRule) and algorithm.parameters:
            columns = [
                np.array(design[name], float)[design.positions(name, cells)]
                for name in algorithm.parameters
            ]
            arguments["parameters"] = np.column_stack(columns)
        variant = self._variant(example, bool(scales.max() > _HARMLESS))
        if network := example.get("network"):
            from .networks import architecture_of, arguments_of

            variant = variant._replace(network=architecture_of(network), may_diverge=True)
            arguments |= arguments_of(env, network, self.plan.experiment, example["max_steps"])
        return Job(variant, arguments, cells, example)

    def _refuse_new(self, example: dict[str, Any]) -> None:
        plan, new = self.plan, ("correction", "planning_bonus", "exploring_starts", "features")
        lacking = [name for name in new if uses(example, name) and example[name] != "none"]
        algorithm, old = example["algorithm"], (*RULES, "double_q", "monte_carlo", "td")
        is_old = algorithm.rule or (algorithm.is_built_in and algorithm.name in old)
        lacking += [algorithm.name] * (not is_old or bool(example.get("first_visit")))
        lacking += ["trace='dutch'"] * (example["trace"] == "dutch")
        lacking += ["a switching env"] * bool(example["env"].switch_steps)
        lacking += ["behaviour_policy"] * bool(plan.predicts and plan.target_policy)
        record = plan.experiment.record
        lacking += [n for n in record if n.endswith("_over_time") or n == "discounted_returns"]
        if plan.predicts and plan.experiment.unit == "episode":
            lacking += [name for name in plan.experiment.judged if name != "rms_error"]
        if lacking:
            raise NotImplementedError(f"the kernels do not yet take {lacking[0]}")

    def _variant(self, example: dict[str, Any], may_overflow: bool) -> Variant:
        plan, given = self.plan, self.plan.behaviour_policy is not None
        learner = learner_of(example, plan.target_policy, given, plan.predicts)
        unbounded = bool(example["algorithm"].rule) or example["trace_decay"] > 0
        return Variant(
            **problem_of(example["env"]).variant,
            **learner,
            may_diverge=may_overflow or unbounded,
            budget=plan.experiment.unit,
            visits="visits" in plan.experiment.record,
            probes=bool(plan.experiment.judged),
        )

    def _limits(self, max_steps: int | None) -> dict[str, Any]:
        experiment = self.plan.experiment
        if experiment.unit == "step":
            longest = min(max_steps or _NEVER, experiment.budget + 1)
        else:
            longest = min(max_steps or self.plan.guard, 2**53)
        return {
            "budget": experiment.budget,
            "window": experiment.window,
            "max_steps": longest,
            "guarded": experiment.unit == "episode" and max_steps is None,
            "round": self.plan.round,
        }

    def _tables(self, env: MDP, initial: object) -> dict[str, Any]:
        """The given tables. One with a leading dimension has an entry for each seed."""
        plan, legal = self.plan, env.legal
        tables: dict[str, Any] = {}

        def add(name: str, table: NDArray[np.float64], used: NDArray[np.bool_]) -> None:
            tables[name] = padded(np.where(used, table, ILLEGAL))
            if table.ndim > used.ndim:
                tables[f"{name}_stride"] = used.size

        valued = np.ones(len(legal), bool) if plan.predicts else legal
        if isinstance(initial, Table) or not valued.all():
            entries = initial.entries_for(env) if isinstance(initial, Table) else np.zeros(())
            add("initial", entries, valued)
        for name, policy in ("behaviour", plan.behaviour_policy), ("target", plan.target_policy):
            if isinstance(policy, Table):
                add(name, policy.entries_for(env), legal)
        return tables


def padded(table: NDArray[np.float64]) -> NDArray[np.float64]:
    """Flatten, with room for the kernels to read a whole chunk at the end."""
    return np.concatenate([table.ravel(), np.zeros(CHUNK)])


class _ScheduleTables:
    """The first values of every schedule, end to end: looking up is quicker than the formula."""

    def __init__(self, plan: Plan, values: list[Any]) -> None:
        self._experiment, self._tables, self._size = plan.experiment, [np.zeros(1)], 1
        self._limit = max(plan.design.present("max_steps"), default=None)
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
        budget, limit = self._experiment.budget, self._limit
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
