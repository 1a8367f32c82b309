"""Tables: a number for each state, or for each state and action, or just one."""

from collections.abc import Iterator

from ..recipe import TableShape
from ..runtime.workspace import CHUNK, Workspace, times
from ..staging import Array, Lanes, Operand, loop, remembered
from .protocol import Entries, Index, Initial, Marks, Values
from .rows import Row


class Table(Values):
    """Each copy has a last row of zeros, for `Workspace.end`."""

    def __init__(self, space: Workspace, shape: TableShape, initial: Initial, marks: Marks) -> None:
        super().__init__(space, shape)
        self._initial, self._marks = initial, marks.given if "action" in shape.dims else None
        self.stride = (self.size + self.n_columns + (CHUNK - 1)) & -CHUNK
        self.n_entries = self.stride * self.n_copies
        self.entries = Entries(space.reserve(self.n_entries))

    def start_run(self) -> None:
        is_estimate, initial = self.shape.initial is None, self._initial
        addends = [self._marks, initial.given if is_estimate else None]
        value = initial.value if self.shape.initial is None else Lanes.of(self.shape.initial)
        for copy in loop(self.n_copies):
            table = self.entries.array.at(self.space.base + self.stride * copy)
            for offset in loop(self.size, step=CHUNK):
                chunks = (given.whole().load(offset, CHUNK) for given in addends if given)
                table.store(offset, sum(chunks, Lanes.of(value, width=CHUNK)))
            for offset in loop(self.size) if is_estimate and initial.is_random else ():
                table[offset] += initial.noise()
            for offset in loop(self.size + self.n_columns, start=self.size):
                table[offset] = 0.0

    def place(self, index: Index) -> Lanes:
        if index.state is None:
            place = remembered(_base, self.space)
        else:
            place = self.space.place(index.state, self.n_columns, index.action)
        return remembered(self._in_copy, place, index.copy) if _varies(index.copy) else place

    def _entries_of(self, entries: Entries, index: Index) -> Entries:
        """A copy that is the same in all lanes is found without working out places for it."""
        if index.copy is None or _varies(index.copy):
            return entries
        return Entries(entries.array.at(index.copy * self.stride))

    def _in_copy(self, place: Lanes, copy: Lanes) -> Lanes:
        return place + times(copy, self.stride)

    def locate(self, index: Index) -> None:
        self.place(index)

    def prefetch(self, state: Lanes) -> None:
        for copy in range(self.n_copies if self.shape.dims else 0):
            for array in self.entries.arrays:
                array.at(self.stride * copy).at(self.place(Index(None, state))).prefetch()

    def read(self, index: Index) -> Lanes:
        return self.weighted_sum(self.entries, index)

    def weighted_sum(self, entries: Entries, index: Index) -> Lanes:
        return self._entries_of(entries, index)[self.place(index)]

    def _read_row(self, index: Index) -> Row:
        entries, place = self._entries_of(self.entries, index), self.place(index)
        return Row.of(lambda reader: entries.read(place, reader), self.n_columns)

    def _write(self, index: Index, value: Lanes | Row) -> None:
        start = self._entries_of(self.entries, index).array.at(self.place(index))
        if isinstance(value, Row):
            value.store(start)
        else:
            start[0] = value

    def terms(self, index: Index) -> Iterator[tuple[Lanes, Operand]]:
        yield self.place(index), 1.0

    def as_table(self, copy: Lanes | None = None) -> Array:
        if type(self.entries) is not Entries:
            return super().as_table(copy)
        return self.entries.array.at(self.space.base + (0 if copy is None else self.stride * copy))


def _varies(copy: Lanes | None) -> bool:
    return copy is not None and copy.stage is not None


def _base(space: Workspace) -> Lanes:
    return space.base


class Number(Values):
    """A table of one entry, which is quicker to keep in a field."""

    def __init__(self, space: Workspace, shape: TableShape) -> None:
        super().__init__(space, shape)
        self._field = space.field()

    def start_run(self) -> None:
        self._field.value = self.shape.initial or 0.0

    def read(self, index: Index) -> Lanes:
        return self._field.value

    def _write(self, index: Index, value: Lanes | Row) -> None:
        assert isinstance(value, Lanes)
        self._field.value = value

    def as_table(self, copy: Lanes | None = None) -> Array:
        table = Array.local(self._field.dtype, CHUNK)
        table.store(0, Lanes.of(self._field.value, width=CHUNK))
        return table
