"""Settings that may change during a run: step sizes, exploration rates and a learner's own."""

from collections.abc import Callable
from functools import cache, partial
from typing import Literal

from ..staging import INT, Inputs, Lanes, Program, Variable, loop, maximum, minimum, when, where
from .elementary import exp, log
from .workspace import CHUNK, Part, Workspace

type Clock = Literal["constant", "episode", "step", "visit"]

FORMULA = ("start", "low", "high", "slope", "decay", "power")


def formula(parameter: Callable[[str], Lanes], count: Lanes) -> Lanes:
    """start e^(-decay t) / (t + 1)^power + slope t, kept within low and high."""
    t = count.count_to_float()
    factor = exp(-(parameter("decay") * t + parameter("power") * log(t + 1.0)))
    value = parameter("start") * factor + parameter("slope") * t
    return minimum(maximum(value, parameter("low")), parameter("high"))


class Rate(Part):
    """The setting `name`, as a function of a count t that starts at 0.

    The input "schedules" holds its values from t = 0 to `last`. The last one holds up to
    t = `covered`, and the slower `formula` takes over from there. By the clock of visits, there is
    a count for each of `n_places`.
    """

    def __init__(self, space: Workspace, name: str, clock: Clock, n_places: Lanes) -> None:
        super().__init__(space)
        self.clock, self._n_places = clock, n_places
        if clock == "constant":
            self._value = space.column(f"setting {name}")
            return
        self._value, self._listed = space.field(), space.inputs.array("schedules")
        self._formula = {entry: space.column(f"{entry} of {name}") for entry in FORMULA}
        self._table, self._last, self._covered = (
            space.address(partial(space.of_cell, f"{entry} of {name}", INT))
            for entry in ("table", "last", "covered")
        )
        if clock == "step":
            self._previous, self._position, self._end = (
                space.field(),
                space.field(INT),
                space.field(INT),
            )
        if clock == "visit":
            self._visits = space.reserve(n_places, INT)

    def start_run(self) -> None:
        if self.clock == "step":
            self._previous.value = self._value.value = self._after(Lanes.of(0))
            self._position.value, self._end.value = (
                self._place(Lanes.of(1)),
                self._place(self._last.value),
            )
        if self.clock == "visit":
            self.space.fill(self._visits, self._n_places)

    def start_episode(self) -> None:
        if self.clock == "episode":
            self._value.value = self._after(self.space.episode.value)

    def count_step(self) -> None:
        """Look the next value up ahead of its use, so that this needs no stage of its own."""
        if self.clock == "step":
            self._previous.value = self._value.value
            self._value.value = self._after(self.space.steps, self._position.value)
            self._position.value += (self._position.value < self._end.value).to(INT)

    def count(self, place: Callable[[], Lanes]) -> None:
        """Note a visit to a place."""
        if self.clock == "visit":
            self._visits[place()] += 1

    def at(self, place: Callable[[], Lanes], lags: bool = False) -> Lanes:
        """The rate now or, by the clock of steps and if it `lags`, a step ago."""
        if self.clock == "step" and lags:
            return self._previous.value
        if self.clock == "visit":
            return self._after(maximum(self._visits[place()] - 1, 0))
        return self._value.value

    def _place(self, count: Lanes) -> Lanes:
        return self._table.value + minimum(count, self._last.value)

    def _after(self, count: Lanes, place: Lanes | None = None) -> Lanes:
        value = Variable(self._listed[self._place(count) if place is None else place])
        beyond = count > self._covered.value
        with when(beyond.any(), likely=False):
            exact = formula(lambda entry: self._formula[entry].value, count)
            value.value = where(beyond, exact, value.value)
        return value.value


@cache
def tabulator() -> Program:
    """Fills "values" from the parameters of one formula."""

    def tabulate(inputs: Inputs) -> None:
        parameters = {name: inputs.array("formula")[i] for i, name in enumerate(FORMULA)}
        for first in loop(count := inputs.integer("count"), step=CHUNK):
            t = first + Lanes.positions(CHUNK)
            inputs.array("values").store(first, formula(parameters.__getitem__, t), t < count)

    return Program(tabulate, "tabulate")
