"""The numbers and schedules of a plan's settings, as kernels take them."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...kernels.runtime.schedules import FORMULA, Clock
from ...plan.design import Cells
from ...plan.plan import Plan
from ...schedules import Schedule
from .world import NEVER

_LONGEST_TABLE, _ALL_TABLES = 2**20, 2**23
"""How many values of one schedule, and of all, are worked out ahead of the runs."""

_first_values = lru_cache(maxsize=4)(Schedule.values)


def clock_of(value: object) -> Clock:
    return value.clock if isinstance(value, Schedule) else "constant"


class Rates:
    """The first values of every schedule lie end to end: looking up is quicker than the formula."""

    def __init__(self, plan: Plan) -> None:
        self._design, experiment = plan.design, plan.experiment
        columns = [column.values for column in plan.design.columns.values()]
        found = {id(v): v for values in columns for v in values if isinstance(v, Schedule)}
        longest = max(1, min(_LONGEST_TABLE, _ALL_TABLES // max(len(found), 1)))
        episode_length = max(plan.design.present("max_steps"), default=100)
        tables, size = [np.zeros(1)], 1
        self._extents: dict[int, tuple[int, int, int]] = {}
        for key, schedule in found.items():
            by_budget = experiment.unit == "step" or schedule.clock == "episode"
            reach = experiment.budget * (1 if by_budget else episode_length)
            table = schedule.listed
            if table is None:
                table = _first_values(schedule, int(min(schedule.settles, reach, longest)) + 1)
            last = len(table) - 1
            self._extents[key] = size, last, NEVER if len(table) > schedule.settles else last
            tables.append(table)
            size += len(table)
        self._tables = np.concatenate(tables)

    def inputs(self, name: str, cells: Cells) -> dict[str, NDArray[Any]]:
        """For cells in which the setting has one clock."""
        used, positions = np.unique(self._design.positions(name, cells), return_inverse=True)
        values = [self._design[name][position] for position in used.tolist()]
        if not isinstance(values[0], Schedule):
            return {f"setting {name}": np.array(values, float)[positions]}
        formulas = np.array([schedule.formula for schedule in values])
        extents = np.array([self._extents[id(schedule)] for schedule in values])
        entries = zip(
            (*FORMULA, "table", "last", "covered"), (*formulas.T, *extents.T), strict=True
        )
        columns = {f"{entry} of {name}": column[positions] for entry, column in entries}
        return columns | {"schedules": self._tables}
