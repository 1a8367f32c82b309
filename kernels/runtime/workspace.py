"""What the parts of a kernel share: its inputs, the runs in flight, their memory and clocks."""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ..staging import (
    FLOAT,
    INT,
    Array,
    Code,
    Field,
    Fleet,
    Inputs,
    Lanes,
    Operand,
    Variable,
    current_lane,
    either,
    in_prologue,
    loop,
    only,
    remembered,
    repeat,
)

CHUNK = 8
"""Whole tables are read this many entries at a time, so arrays of tables are padded by as much."""

ILLEGAL = -np.inf
"""Marks an illegal action in tables and policies. It never wins a maximum."""


class Status(IntEnum):
    """The entries of the input "status"."""

    LANE_WORDS = 0  # the memory that one lane needs
    PROGRESS = 1  # episodes or steps done, over all runs
    ENDLESS_ROW = 2  # one more than the row of a run that outlasted the guard


class Shape(NamedTuple):
    """The sizes that a kernel is compiled for. `masked` says that some actions are illegal."""

    n_actions: int
    masked: bool
    width: int = 1
    capacity: int = 1
    """The most lanes."""
    prefetches: bool = False
    """The problem outgrows the cache."""


class Part:
    """A piece of a kernel that keeps something for each run. Its hooks run in one lane."""

    def __init__(self, space: Workspace) -> None:
        self.space = space
        space.parts.append(self)

    def start_run(self) -> None:
        pass

    def start_episode(self) -> None:
        pass

    def end_run(self) -> None:
        pass

    def end_job(self) -> None:
        pass


class Workspace:
    """Every cell runs with every seed. A lane takes the next run from the queue when its own ends.

    Live runs fill the lowest lanes. The idle ones that pad the last block keep stepping, in a share
    of the memory that no run uses, so that nothing needs a mask on their account.

    One state more than the problem has, `end`, stands for wherever a terminal outcome leads.
    """

    def __init__(self, inputs: Inputs, shape: Shape) -> None:
        self.inputs, self.shape = inputs, shape
        self.n_actions, self.masked = shape.n_actions, shape.masked
        self.n_states = self.end = inputs.integer("n_states")
        self.fleet = Fleet(shape.width, shape.capacity, inputs.integer("n_lanes"))
        self.parts: list[Part] = []
        self.status, self.stop = inputs.array("status", INT), inputs.array("stop", INT)
        self.seeds, self.round = inputs.array("seeds", INT), inputs.integer("round")
        self._memory = inputs.array("memory")
        self.tick = Variable(0)  # Every live run takes one step in each tick.
        self._lane_words, self._vacant = Variable(0), Variable(0)
        self._fields: list[Field] = []
        self._addresses: list[tuple[Field, Callable[[], Lanes]]] = []
        self._columns: dict[str, Field] = {}
        self._base, self.alive = self.field(INT), self.field(INT)
        self.cell, self.seed_index = self.field(INT), self.field(INT)
        self.row = self.field(INT)  # of the outputs
        self.run_began, self.episode = self.field(INT), self.field(INT)
        self.deadline = self.field(INT)  # the tick at which the run next needs attention

    def field(self, dtype: Code = FLOAT) -> Field:
        self._fields.append(Field(dtype))
        return self._fields[-1]

    def column(self, name: str) -> Field:
        """A field that holds each run's entry of an input with a number for each cell."""
        if name not in self._columns:
            self._columns[name] = self.field()
        return self._columns[name]

    def of_cell(self, name: str, dtype: Code = FLOAT) -> Lanes:
        """The same, for what is wanted too seldom to keep in a field."""
        return self.inputs.array(name, dtype)[self.cell.value]

    def address(self, find: Callable[[], Lanes]) -> Field:
        """A field that says where a run's share of an input lies. Idle lanes get some run's."""
        self._addresses.append((self.field(INT), find))
        return self._addresses[-1][0]

    def reserve(self, size: Lanes | int, dtype: Code = FLOAT) -> Array:
        """Give every lane `size` words, from `base` on. They are 0 before the lane's first run."""
        with in_prologue():
            array = self._memory.view(dtype).at(self._lane_words.value)
            self._lane_words.value += (size + (CHUNK - 1)) & -CHUNK
        return array

    @property
    def base(self) -> Lanes:
        return self._base.value if self.shape.width > 1 else Lanes.of(0)

    def place(self, index: Lanes, words: int, column: Lanes | None = None) -> Lanes:
        """Where the lane's own record `index` begins, or a column of it, in a reserved array."""
        start = remembered(self._record, index, words)
        return start if column is None else remembered(Lanes.__add__, start, column)

    def assume_place(self, index: Lanes, words: int, place: Lanes) -> None:
        """Spare `place` the work, for a caller that has kept its result from the last tick."""
        remembered(self._record, index, words, known=place)

    def _record(self, index: Lanes, words: int) -> Lanes:
        return self.base + times(index, words)

    def fill(self, array: Array, size: Lanes | int, value: Operand = 0) -> None:
        """Set a lane's share of a reserved array."""
        own = array.at(self.base)
        for offset in loop(size, step=CHUNK):
            own.store(offset, Lanes.of(value, array.dtype, CHUNK))

    @property
    def steps(self) -> Lanes:
        """How many steps the run has taken."""
        return self.tick.value - self.run_began.value

    def require(self, holds: Lanes) -> None:
        """A run diverges where this fails."""
        with only(~holds):
            self.deadline.value = -1

    @property
    def has_diverged(self) -> Lanes:
        return self.deadline.value < 0

    def may_go_on(self) -> Lanes:
        return self.stop.shared(0) == 0

    def run(self, work: Callable[[], None]) -> None:
        """Fill the lanes, and do `work` again and again until no run is left."""
        fleet = self.fleet
        # Reads may overrun by a chunk. An odd number of cache lines spreads lanes over the cache.
        lane_words = (self._lane_words.value + CHUNK) | CHUNK
        self.status[Status.LANE_WORDS.value] = lane_words
        for position in loop(fleet.capacity):
            with fleet.lane(position):
                self._find_addresses()
                self._base.value = (
                    (position + 1) * lane_words * (position < fleet.count.value).to(INT)
                )
        self._vacant.value = fleet.live_bits()
        with repeat(lambda: (fleet.count.value > 0) & self.may_go_on()):
            self._refill()
            with repeat(
                lambda: (fleet.count.value > 0) & (self._vacant.value == 0) & self.may_go_on()
            ):
                work()
        for part in self.parts:
            part.end_job()

    def start_episode(self, number: Operand) -> None:
        self.episode.value = number
        for part in self.parts:
            part.start_episode()

    def end_run(self) -> None:
        self.inputs.array("output diverged", INT)[self.row.value] = self.has_diverged.to(INT)
        for part in self.parts:
            part.end_run()
        self._vacant.value |= 1 << current_lane()

    def _refill(self) -> None:
        """Start a run in each vacant lane or, once the queue is empty, close the gap."""
        n_cells, vacant = self.inputs.integer("n_cells"), self._vacant
        with repeat(lambda: vacant.value != 0):
            position = vacant.value.highest_bit()  # So that the last live lane is never vacant.
            vacant.value ^= 1 << position
            run = self.inputs.array("queue", INT).take_ticket(0)
            with either(run < n_cells * self.inputs.integer("n_seeds")) as (more, no_more):
                # Neighbours in the queue differ in cell, which spreads slow cells over the threads.
                with more, self.fleet.lane(position):
                    self._start_run(run % n_cells, run // n_cells)
                with no_more:
                    self._retire(position)

    def _start_run(self, cell: Lanes, seed_index: Lanes) -> None:
        self.cell.value, self.seed_index.value = cell, seed_index
        self.row.value = self.of_cell("first_rows", INT) + seed_index
        self.alive.value, self.run_began.value, self.deadline.value = 1, self.tick.value, 0
        self._find_addresses()
        for name, field in self._columns.items():
            field.value = self.of_cell(name)
        for part in self.parts:
            part.start_run()
        self.start_episode(0)

    def _find_addresses(self) -> None:
        for field, find in self._addresses:
            field.value = find()

    def _retire(self, position: Lanes) -> None:
        self.fleet.count.value -= 1
        if self.shape.width > 1:
            last, addresses = self.fleet.count.value.code, {field for field, _ in self._addresses}
            for field in self._fields:
                field.write(position.code, field.read(last, 1))
                if field not in addresses:
                    field.write(last, Lanes.of(0, field.dtype))


def times(index: Lanes, factor: Lanes | int) -> Lanes:
    """A quick product, for numbers from 0 to 2³²."""
    is_shift = isinstance(factor, int) and factor.bit_count() == 1
    return index * factor if is_shift else index.times_low_half(factor)


def pack(high: Lanes, low: Lanes) -> Lanes:
    """Two states or actions in a word, as a float, so that it can lie beside floats."""
    return (high << 32 | low).view(FLOAT)


def unpack(word: Lanes) -> tuple[Lanes, Lanes]:
    return word.view(INT).shifted_down(32), word.view(INT).low_half()
