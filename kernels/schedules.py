"""Step sizes, exploration rates and temperatures that change during a run."""

from collections.abc import Callable
from functools import cache

from .block import Block
from .elementary import exp, log
from .job import CHUNK, SCHEDULE, Clock
from .staging import (
    FLOAT,
    INT,
    Arguments,
    Floats,
    Lanes,
    Program,
    Variable,
    loop,
    maximum,
    minimum,
    when,
    where,
)
from .workspace import Part, Workspace


def formula(parameter: Callable[[str], Lanes], count: Lanes) -> Lanes:
    """start e^(-decay t) / (t + 1)^power + slope t, kept within low and high."""
    t = count.to(FLOAT)
    factor = exp(-(parameter("decay") * t + parameter("power") * log(t + 1.0)))
    value = parameter("start") * factor + parameter("slope") * t
    return minimum(maximum(value, parameter("low")), parameter("high"))


class Rate(Part):
    """The setting `name`, as a function of a count t that starts at 0.

    `Job.schedules` holds its values from t = 0 to `last`. The last one holds up to t = `covered`,
    and the slower `formula` takes over from there.
    """

    def __init__(self, space: Workspace, name: str, clock: Clock, n_places: Lanes) -> None:
        super().__init__(space)
        self._name, self._clock, self._n_places = name, clock, n_places
        if clock in ("constant", "episode"):
            self._value = space.setting(name, "start")
        if clock != "constant":
            self._table, self._last, self._covered = (
                space.setting(name, entry) for entry in ("table", "last", "covered")
            )
        if clock == "visit":
            self._visits = space.reserve(n_places, INT)

    def start_run(self, lane: Block) -> None:
        if self._clock == "visit":
            self.space.clear(lane, self._visits, self._n_places)

    def start_episode(self, lane: Block) -> None:
        if self._clock == "episode":
            self._value[lane] = self._after(lane, self.space.episode[lane])

    def visit(self, lanes: Block, place: Lanes, lag: int = 0) -> Lanes:
        """Count a visit to `place`, an index from the lane's base on, and give the rate there."""
        if self._clock != "visit":
            return self.at(lanes, place, lag)
        earlier = self._visits[place]
        self._visits.scatter(place, earlier + 1, lanes.mask)
        return self._after(lanes, earlier)

    def at(self, lanes: Block, place: Lanes, lag: int = 0) -> Lanes:
        """The rate now or, by the clock of steps, `lag` steps ago."""
        if self._clock == "step":
            return self._after(lanes, maximum(self.space.steps(lanes) - lag, 0))
        if self._clock == "visit":
            return self._after(lanes, maximum(self._visits[place] - 1, 0))
        return self._value[lanes]

    def _after(self, lanes: Block, count: Lanes) -> Lanes:
        value = Variable(self.job.schedules[self._table[lanes] + minimum(count, self._last[lanes])])
        beyond = (count > self._covered[lanes]) & (self.space.alive[lanes] != 0)
        with when(beyond.any(), likely=False):
            exact = formula(lambda entry: self.space.read_setting(lanes, self._name, entry), count)
            value.value = where(beyond, exact, value.value)
        return value.value


class Tabulation(Arguments):
    schedule: Floats
    values: Floats
    count: Lanes


@cache
def tabulator() -> Program[Tabulation]:
    """Fills `values` from the formula of one SCHEDULE."""

    def tabulate(given: Tabulation) -> None:
        assert SCHEDULE.names is not None
        parameters = {name: given.schedule[i] for i, name in enumerate(SCHEDULE.names)}
        for first in loop(given.count, step=CHUNK):
            t = first + Lanes.positions(CHUNK)
            given.values.store(first, formula(parameters.__getitem__, t), t < given.count)

    return Program(tabulate, Tabulation, "tabulate")
