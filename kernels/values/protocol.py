"""What a routine asks of a table, of linear values and of a network alike."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from ..recipe import TableShape
from ..runtime.given import Given
from ..runtime.random import Purpose, Stream, uniform
from ..runtime.workspace import ILLEGAL, Part, Workspace
from ..staging import Array, Lanes, Operand, loop, recalled, remembered, where
from .rows import Reader, Row


class Index(NamedTuple):
    """What a table does not have is None, as is the action when a whole row is meant."""

    copy: Lanes | None
    state: Lanes | None
    action: Lanes | None = None


class Entries:
    """A lane's numbers, as they stand. Traces have a kind that adds the updates still owed."""

    def __init__(self, array: Array) -> None:
        self.array, self.arrays = array, [array]

    def read(self, place: Lanes, reader: Reader) -> list[Lanes]:
        return reader(self.array.at(place))

    def __getitem__(self, place: Lanes) -> Lanes:
        return self.read(place, lambda array: [array[0]])[0]


class Values(Part, ABC):
    """`size` counts the entries of one copy as results show them, by state and action."""

    entries: Entries
    n_entries: Lanes
    n_weights: Lanes

    def __init__(self, space: Workspace, shape: TableShape) -> None:
        super().__init__(space)
        self.shape, self.n_copies, self._n_changes = shape, shape.copies or 1, 0
        self.n_columns = space.n_actions if "action" in shape.dims else 1
        self.size = space.n_states * self.n_columns if shape.dims else Lanes.of(1)

    def locate(self, index: Index) -> None:
        """Work out early where `index` lies, so that one stage does so for many reads."""

    @abstractmethod
    def read(self, index: Index) -> Lanes: ...

    def row(self, index: Index) -> Row:
        """Until the next change, a row that has been read is used again."""
        return remembered(self._row_as_of, self._n_changes, index.copy, index.state)

    def known_row(self, index: Index) -> Row | None:
        return recalled(self._row_as_of, self._n_changes, index.copy, index.state)

    def _row_as_of(self, n_changes: int, copy: Lanes | None, state: Lanes) -> Row:
        """`n_changes` is only for the key of `remembered`, so that a change forgets the row."""
        return self._read_row(Index(copy, state))

    def _read_row(self, index: Index) -> Row:
        raise NotImplementedError

    def change(self, index: Index, value: Lanes | Row) -> None:
        """A table takes new values. Linear values take what to add."""
        self._write(index, value)
        self._n_changes += 1

    def _write(self, index: Index, value: Lanes | Row) -> None:
        raise NotImplementedError

    def prefetch(self, state: Lanes) -> None:
        """Start fetching what a state's values are read from."""

    def terms(self, index: Index) -> Iterator[tuple[Lanes, Operand]]:
        """Loop over the places in `entries` that a value is made of, each with its factor."""
        raise NotImplementedError

    def weighted_sum(self, entries: Entries, index: Index) -> Lanes:
        """What `read` would give from other entries."""
        raise NotImplementedError

    def export_weights(self, destination: Array) -> None:
        raise NotImplementedError

    def as_table(self, copy: Lanes | None = None) -> Array:
        """One lane's values, with room after them to read a chunk."""
        read = self.row if "action" in self.shape.dims else self.read
        return tabulated(self.space, self.size, self.n_columns, lambda s: read(Index(copy, s)))


def tabulated(
    space: Workspace, size: Lanes, n_columns: int, of_state: Callable[[Lanes], Row | Lanes]
) -> Array:
    table = space.reserve(size).at(space.base)
    for state in loop(space.n_states):
        if isinstance(found := of_state(state), Row):
            found.store(table.at(state * n_columns))
        else:
            table[state] = found
    return table


class InitialKind(NamedTuple):
    is_given: bool = False
    noise: Literal["uniform", "normal"] | None = None


class Initial:
    """An estimate starts as given(entry) + value + spread × noise."""

    def __init__(self, space: Workspace, kind: InitialKind) -> None:
        self._space, self._kind = space, kind
        self._values, self._spreads = map(space.inputs.array, ("initial_value", "initial_spread"))
        self.given = Given(space, "initial", by_seed=True) if kind.is_given else None
        self._stream = Stream(space, Purpose.INITIAL_VALUES) if kind.noise else None

    @property
    def value(self) -> Lanes:
        return self._values[self._space.cell.value]

    @property
    def is_random(self) -> bool:
        return self._stream is not None

    def noise(self) -> Lanes:
        assert self._stream
        draw = (
            self._stream.normal() if self._kind.noise == "normal" else uniform(self._stream.bits())
        )
        return self._spreads[self._space.cell.value] * draw


class Marks:
    """0 at a state's legal actions, and ILLEGAL at the others."""

    def __init__(self, space: Workspace) -> None:
        self._n_actions = space.n_actions
        self.given = Given(space, "marks") if space.masked else None

    def row(self, state: Lanes) -> Row:
        if self.given:
            return Row.read(self.given.record(state, self._n_actions), self._n_actions)
        return Row.of(lambda _: [Lanes.of(0.0)] * self._n_actions, self._n_actions)


def marked(entry: Lanes, mark: Lanes) -> Lanes:
    return where(mark > ILLEGAL, entry, ILLEGAL)
