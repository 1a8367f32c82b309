"""A table of long rows that knows each state's best action, so that most steps read no row."""

from ..recipe import TableShape
from ..runtime.random import below
from ..runtime.workspace import ILLEGAL, Workspace
from ..staging import FLOAT, INT, Array, Lanes, alone, each, loop, maximum, where
from .policies import LOWEST_LEGAL
from .protocol import Index, Initial, Marks
from .rows import LongRow, Row, Source, entrywise
from .table import Table

_WORDS = 4


class LeaderTable(Table):
    """For each state it keeps the `best` value, how many actions have it, and a `ceiling`.

    No other value is above the ceiling. While one action alone is best, it is the `leader`. A row
    is gone through only to draw among ties, or when an update leaves the leader in doubt.
    """

    def __init__(self, space: Workspace, shape: TableShape, initial: Initial, marks: Marks) -> None:
        super().__init__(space, shape, initial, marks)
        self._summaries = space.reserve((space.n_states + 1) * _WORDS)

    def start_run(self) -> None:
        super().start_run()
        for state in loop(self.space.n_states + 1):
            self._summarise(state)

    def locate(self, index: Index) -> None:
        super().locate(index)
        self._summary(index.state)

    def prefetch(self, state: Lanes) -> None:
        self._summary(state).prefetch()

    def _read_row(self, index: Index) -> Row:
        summary = self._summary(index.state).columns(_WORDS)
        return _LedRow(
            self.n_columns, self._scanned(index.state).source, summary, self.space.masked
        )

    def _write(self, index: Index, value: Lanes | Row) -> None:
        if isinstance(value, Row):
            super()._write(index, value)
            with alone():
                self._summarise(index.state)
            return
        assert index.action is not None
        old, (best, count, leader, ceiling) = (
            self.read(index),
            self._summary(index.state).columns(4),
        )
        others = count - (old == best).to(FLOAT)  # that have the best value
        ceiling = where((value > best) & (others > 0.0), best, ceiling)
        leads = (value > best) | ((others == 0.0) & (value > ceiling))
        new_count = where(leads, 1.0, others + (value == best).to(FLOAT))
        in_doubt = ~leads & (new_count < count) & (new_count < 2.0)
        summary = (
            where(leads, value, best),
            new_count,
            where(leads, index.action.view(FLOAT), leader),
            where(~leads & (value < best), maximum(ceiling, value), ceiling),
        )
        super()._write(index, value)
        self._summary(index.state).put(summary)
        with alone(in_doubt, likely=False):
            self._summarise(index.state)

    def _summary(self, state: Lanes | None) -> Array:
        assert state is not None
        return self._summaries.at(self.space.place(state, _WORDS))

    def _scanned(self, state: Lanes | None) -> LongRow:
        row = super()._read_row(Index(None, state))
        assert isinstance(row, LongRow)
        return row

    def _summarise(self, state: Lanes | None) -> None:
        row = self._scanned(state)
        best = row.largest()
        leader, count = row.nth_reaching(best, lambda _: Lanes.of(0))
        ceiling = entrywise(lambda value: where(value < best, value, ILLEGAL), row).largest()
        self._summary(state).put([best, count.to(FLOAT), leader.view(FLOAT), ceiling])


class _LedRow(LongRow):
    """A row that answers from its summary where it can."""

    def __init__(self, size: int, source: Source, summary: list[Lanes], masked: bool) -> None:
        super().__init__(size, source)
        self._best, self._count, self._leader, _ = summary
        self._masked = masked

    def largest(self) -> Lanes:
        return self._best

    def any_reaching(self, bar: Lanes, bits: Lanes) -> Lanes:
        is_known, action = (bar == self._best) & (self._count == 1.0), self._leader.view(INT)
        if not self._masked:
            all_reach = bar == LOWEST_LEGAL
            is_known, action = (
                is_known | all_reach,
                where(all_reach, below(bits, self.size), action),
            )
        drawn = each(lambda: LongRow.any_reaching(self, bar, bits), INT, ~is_known)
        return where(is_known, action, drawn)
