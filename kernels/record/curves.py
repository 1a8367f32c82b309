"""Learning curves, averaged over windows as they grow."""

import math

from ..runtime.workspace import Part, Workspace
from ..staging import FLOAT, INT, Array, Lanes, Operand, loop, when


def output(space: Workspace, name: str) -> Array:
    """An output that may not exist. Asking at run time saves a kernel for each choice of them."""
    return space.inputs.array(f"output {name}", optional=True)


def put(array: Array, place: Lanes, value: Operand) -> None:
    with when(array.exists()):
        array[place] = value


class Curves(Part):
    """Outputs that take a weighted mean for each window."""

    def __init__(self, space: Workspace, *names: str) -> None:
        super().__init__(space)
        self._outputs = [output(space, name) for name in names]
        self._sums = [space.field() for _ in names]
        self.window = space.inputs.integer("window")
        self._n_windows = space.inputs.integer("budget") // self.window
        self.place, self._end = space.field(INT), space.field(INT)  # in the outputs
        self.room = space.field(INT)  # the weight that the open window can still take

    def start_run(self) -> None:
        self.place.value = self.space.row.value * self._n_windows
        self._end.value = self.place.value + self._n_windows
        self._open()

    def add(self, weight: Operand, *values: Lanes) -> Lanes:
        """Add a weight that fits in the open window, and say whether that fills it."""
        for total, value in zip(self._sums, values, strict=True):
            total.value += value * Lanes.of(weight).to(FLOAT)
        self.room.value -= weight
        with when(is_full := self.room.value == 0):
            self._close()
        return is_full

    def write(self, *values: Lanes) -> None:
        """Give the open window these values."""
        for array, value in zip(self._outputs, values, strict=True):
            put(array, self.place.value, value)
        self.place.value += 1

    @property
    def is_complete(self) -> Lanes:
        return self.place.value == self._end.value

    def finish(self, keeps_part: bool = False) -> None:
        """The windows that the run did not fill are NaN."""
        with when((self.room.value < self.window) & keeps_part):
            self._close()
        for _ in loop(self._end.value, start=self.place.value):
            self.write(*[Lanes.of(math.nan)] * len(self._outputs))

    def _close(self) -> None:
        weight = (self.window - self.room.value).to(FLOAT)
        self.write(*(total.value / weight for total in self._sums))
        self._open()

    def _open(self) -> None:
        self.room.value = self.window
        for total in self._sums:
            total.value = 0.0
