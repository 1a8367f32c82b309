"""Each run's table of values: Q, the two tables of Double Q, or V."""

from __future__ import annotations

from .block import Block
from .estimates import Write
from .job import CHUNK
from .random import Purpose, Stream, uniform
from .row import Row
from .schedules import Rate
from .staging import Array, Lanes, Variable, loop, when, where
from .workspace import Part, Workspace


class TableRow(Row):
    """A state's values, as the mean of its row in each table."""

    def __init__(self, start: Lanes, copies: list[Row]) -> None:
        self.start, self.copies = start, copies
        first, *others = copies
        mean = first.map(lambda one, other: (one + other) * 0.5, *others) if others else first
        super().__init__(mean.size, mean.width, mean.__getitem__)


class Table(Part):
    """A cell is an index into `entries`. Tables of one run lie `stride` apart."""

    def __init__(self, space: Workspace) -> None:
        self._stream = None
        if space.variant.initial != "fixed":
            self._stream = Stream(space, Purpose.INITIAL_VALUES)
        super().__init__(space)
        self.n_columns = 1 if self.variant.state_values else self.variant.n_actions
        self._n_copies = 2 if self.variant.credit == "double" else 1
        self.size = self.job.n_states * self.n_columns
        self.stride = (self.size + (CHUNK - 1)) & -CHUNK
        self.entries = space.reserve(self.stride * self._n_copies)
        self._mean = space.reserve(self.size) if self._n_copies > 1 else None
        self._bound = space.setting("bound")
        self._alpha = Rate(space, "alpha", self.variant.alpha_clock, self.stride * self._n_copies)

    def start_run(self, lane: Block) -> None:
        """Q(s, a) = initial(s, a) + value + spread × noise."""
        value = self.space.read_setting(lane, "initial_value")
        given = self.job.initial.at(self.space.seed_index[lane] * self.job.initial_stride)
        for copy in range(self._n_copies):
            table = self.entries.at(self.space.base[lane] + self.stride * copy)
            for offset in loop(self.size, step=CHUNK):
                chunk = Variable(value, CHUNK)
                with when(self.job.initial.exists()):
                    chunk.value += given.load(offset, CHUNK)
                table.store(offset, chunk.value)
            if stream := self._stream:
                spread = self.space.read_setting(lane, "initial_spread")
                for offset in loop(self.size):
                    normal = self.variant.initial == "normal"
                    noise = stream.normal(lane) if normal else uniform(stream.bits(lane))
                    table[offset] += spread * noise

    def cell(self, lanes: Block, state: Lanes, action: Lanes) -> Lanes:
        start = self._start(lanes, state)
        return start + action if self.n_columns > 1 else start

    def state_and_action(self, lanes: Block, cell: Lanes) -> tuple[Lanes, Lanes]:
        pair = (cell - self.space.base[lanes]) & (2**31 - 1)  # Narrow division is quicker.
        return pair // self.n_columns, pair % self.n_columns

    def row(self, lanes: Block, state: Lanes) -> TableRow:
        start = self._start(lanes, state)
        tables = (self.entries.at(self.stride * copy) for copy in range(self._n_copies))
        return TableRow(start, [Row.read(table, start, self.n_columns) for table in tables])

    def prefetch(self, lanes: Block, state: Lanes) -> None:
        for copy in range(self._n_copies):
            self.entries.at(self.stride * copy).prefetch(self._start(lanes, state))

    def reread(self, lanes: Block, state: Lanes, row: Row, write: Write | None) -> Row:
        if write is None or lanes.width == 1:
            return self.row(lanes, state)
        assert isinstance(row, TableRow)
        changed = write.cell - row.start
        if write.mask is not None:
            changed = where(write.mask, changed, -1)

        def patched(copy: Row, changed: Lanes) -> Row:
            return copy.like(lambda action: where(changed == action, write.value, copy[action]))

        copies = [patched(copy, changed - self.stride * i) for i, copy in enumerate(row.copies)]
        return TableRow(row.start, copies)

    def update(self, lanes: Block, cell: Lanes, target: Lanes) -> Write:
        """Q ← Q + α (target - Q)."""
        old = self.entries[cell]
        return self.write(lanes, cell, old + self.visit(lanes, cell) * (target - old))

    def visit(self, lanes: Block, cell: Lanes) -> Lanes:
        """Count an update of `cell`, and give its α. A step is learned in the tick after it."""
        return self._alpha.visit(lanes, cell, lag=1)

    def alpha(self, lanes: Block, cell: Lanes) -> Lanes:
        return self._alpha.at(lanes, cell, lag=1)

    def write(self, lanes: Block, cell: Lanes, value: Lanes) -> Write:
        self.entries.scatter(cell, value, lanes.mask)
        if self.variant.may_diverge:
            self.space.diverge(lanes.where(~(abs(value) < self._bound[lanes])))
        return Write(cell, value, lanes.mask)

    def as_table(self, lane: Block) -> Array:
        table = self.entries.at(self.space.base[lane])
        if self._mean is None:
            return table
        mean = self._mean.at(self.space.base[lane])
        for offset in loop(self.size, step=CHUNK):
            both = table.load(offset, CHUNK) + table.load(offset + self.stride, CHUNK)
            mean.store(offset, both * 0.5)
        return mean

    def _start(self, lanes: Block, state: Lanes) -> Lanes:
        return self.space.base[lanes] + state * self.n_columns
