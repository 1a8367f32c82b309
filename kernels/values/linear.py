"""Values that are linear in features: Q(s, a) = Σᵢ xᵢ(s) w(i, a).

Each lane is seen to in turn, with vectors along its weights.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from ..recipe import SHORT_ROW, TableShape
from ..runtime.given import Given
from ..runtime.workspace import CHUNK, Workspace, times
from ..staging import (
    INT,
    Array,
    Lanes,
    Operand,
    Variable,
    alone,
    each,
    fma,
    loop,
    remembered,
    when,
)
from .protocol import Entries, Index, Initial, Marks, Values
from .rows import Row, ShortRow, entrywise

_MOST_UNROLLED = 32


class FeatureKind(NamedTuple):
    n_dense: int | None = None
    """The number of features, if every one is stored for every state."""
    n_active: int | None = None
    """Otherwise, how many are not 0 in each state, unless that varies."""
    is_binary: bool = False
    index_bits: int = 64
    """Rows that are equally long can be packed, each to whole words, to miss the cache less."""

    @property
    def index_words(self) -> int:
        return -(-(self.n_active or 0) * self.index_bits // 64)


class Features:
    """The matrix, with a last row for `Workspace.end`.

    Sparse rows are compressed. If all are equally long, the last has a feature of its own, whose
    weights stay 0. Dense rows are padded to whole vectors.
    """

    def __init__(self, space: Workspace, kind: FeatureKind) -> None:
        self.kind, self.count = kind, space.inputs.integer("n_features")
        self.values = None if kind.is_binary else Given(space, "feature values")
        self._indices = None if kind.n_dense else Given(space, "feature indices", INT)
        if not (kind.n_dense or kind.n_active):
            self._starts = Given(space, "feature starts", INT)

    def prefetch(self, state: Lanes) -> None:
        kind = self.kind
        rows = [
            (self.values, padded_features(kind.n_dense) if kind.n_dense else kind.n_active or 0)
        ]
        for given, words in (*rows, (self._indices, kind.index_words)):
            for column in range(0, min(words, _MOST_UNROLLED), CHUNK) if given else ():
                assert given
                given.record(state, words).prefetch(column)

    def active(self, state: Lanes) -> Iterator[tuple[Lanes, Operand]]:
        """Loop over a state's sparse features, each with its value."""
        kind, count = self.kind, self.kind.n_active
        positions: Iterable[Lanes | int]
        assert self._indices
        if count:
            indices = self._indices.record(state, kind.index_words)
            indices = indices.as_narrow(kind.index_bits) if kind.index_bits < 64 else indices
            values = self.values and self.values.record(state, count)
            positions = range(count) if count <= _MOST_UNROLLED else loop(count)
        else:
            indices, values = self._indices.whole(), self.values and self.values.whole()
            first, end = self._starts.record(state, 1).columns(2)
            positions = loop(end, start=first)
        for position in positions:
            yield indices[position].to(INT), values[position] if values else 1.0


class Linear(Values):
    """The weights of a feature, and of an action, lie `steps` apart."""

    def __init__(
        self,
        space: Workspace,
        shape: TableShape,
        initial: Initial,
        marks: Marks,
        features: Features,
        steps: tuple[int, int],
        n_weights: Lanes,
    ) -> None:
        super().__init__(space, shape)
        self._initial, self._marks, self._features, self._steps = initial, marks, features, steps
        self._stride = (n_weights + (CHUNK - 1)) & -CHUNK
        self.n_entries = self._stride * self.n_copies
        self.entries = Entries(space.reserve(self.n_entries))
        self.n_weights = features.count * self.n_columns

    def start_run(self) -> None:
        self.space.fill(self.entries.array, self.n_entries)
        if self.shape.initial is not None:
            return
        initial = self._initial
        with when((initial.value != 0.0) | initial.is_random | bool(initial.given)):
            for copy in loop(self.n_copies):
                for position, place in self._weights(copy):
                    weight = initial.value + (
                        initial.given.whole()[position] if initial.given else 0
                    )
                    self.entries.array[place] = weight + (
                        initial.noise() if initial.is_random else 0
                    )

    def export_weights(self, destination: Array) -> None:
        for position, place in self._weights(None):
            destination[position] = self.entries[place]

    def _weights(self, copy: Lanes | None) -> Iterator[tuple[Lanes, Lanes]]:
        """Loop over the weights by feature and action, each with its place."""
        for feature in loop(self._features.count):
            for action in loop(self.n_columns):
                place = self._start(Index(copy, None, action)) + feature * self._steps[0]
                yield feature * self.n_columns + action, place

    def _start(self, index: Index) -> Lanes:
        start = self.space.base
        start += 0 if index.copy is None else times(index.copy, self._stride)
        return start + (0 if index.action is None else times(index.action, self._steps[1]))

    def read(self, index: Index) -> Lanes:
        if isinstance(row := self.known_row(index), ShortRow) and index.action is not None:
            return row.at(index.action)
        return self.weighted_sum(self.entries, index)

    def prefetch(self, state: Lanes) -> None:
        remembered(self._features.prefetch, state)

    def _read_row(self, index: Index) -> Row:
        assert index.state is not None
        row = self._unmarked_row(index)
        return (
            entrywise(Lanes.__add__, row, self._marks.row(index.state))
            if self.space.masked
            else row
        )

    def _unmarked_row(self, index: Index) -> Row:
        row = self._scratch()
        with alone():
            for action in self._actions():
                row[action] = self.weighted_sum(
                    self.entries, index._replace(action=Lanes.of(action))
                )
        return Row.read(row, self.n_columns)

    def _scratch(self) -> Array:
        return self.space.reserve(self.n_columns).at(self.space.base)

    def _actions(self) -> Iterable[Lanes | int]:
        return range(self.n_columns) if self.n_columns <= CHUNK else loop(self.n_columns)

    def _write(self, index: Index, value: Lanes | Row) -> None:
        if isinstance(value, Lanes):
            self._add(index, value)
            return
        value.store(row := self._scratch())
        with alone():
            for action in self._actions():
                self._add(index._replace(action=Lanes.of(action)), row[action])

    def _add(self, index: Index, change: Lanes) -> None:
        for place, factor in self.terms(index):
            self.entries.array[place] += change * factor


class SparseLinear(Linear):
    """A feature's weights for all actions are neighbours, so one load serves a whole row."""

    def __init__(
        self,
        space: Workspace,
        shape: TableShape,
        initial: Initial,
        marks: Marks,
        features: Features,
    ) -> None:
        n_columns = space.n_actions if "action" in shape.dims else 1
        self._width = min(CHUNK, 1 << (n_columns - 1).bit_length())
        padded = -(-n_columns // self._width) * self._width
        super().__init__(
            space, shape, initial, marks, features, (padded, 1), (features.count + 1) * padded
        )
        # With one feature in a state, a value is an entry of a table, and all lanes go together.
        self._is_lookup = features.kind.n_active == 1

    def _in_turn(self) -> AbstractContextManager[None]:
        return nullcontext() if self._is_lookup else alone()

    def terms(self, index: Index) -> Iterator[tuple[Lanes, Operand]]:
        assert index.state is not None
        start = self._start(index)
        with self._in_turn():
            for feature, value in self._features.active(index.state):
                yield start + times(feature, self._steps[0]), value

    def weighted_sum(self, entries: Entries, index: Index) -> Lanes:
        if self._is_lookup:
            ((place, value),) = self.terms(index)
            return entries[place] * value
        return each(lambda: self._sum(index, entries.__getitem__, 1))

    def _sum(self, index: Index, weights: Callable[[Lanes], Lanes], width: int) -> Lanes:
        total = Variable(-0.0, width)  # Unlike 0, adding it costs nothing.
        for place, value in self.terms(index):
            total.value += weights(place) * value
        return total.value

    def _unmarked_row(self, index: Index) -> Row:
        size, width, entries = self.n_columns, self._width, self.entries
        if self._is_lookup and size <= SHORT_ROW:
            ((place, value),) = self.terms(index)
            weights = Row.of(lambda reader: entries.read(place, reader), size)
            return entrywise(Lanes.__mul__, weights, value)
        row = self._scratch()
        with alone():
            for first in range(0, size, width) if size <= SHORT_ROW else loop(size, step=width):

                def part(place: Lanes, first: Lanes | int = first) -> Lanes:
                    return entries.read(place, lambda array: [array.load(first, width)])[0]

                row.store(first, self._sum(index, part, width))
        return Row.read(row, size)


class DenseLinear(Linear):
    """An action's weights are neighbours. With traces, features are stored sparse instead."""

    _WIDTH = 4

    def __init__(
        self,
        space: Workspace,
        shape: TableShape,
        initial: Initial,
        marks: Marks,
        features: Features,
    ) -> None:
        self._padded = padded_features(features.kind.n_dense or 0)
        n_weights = Lanes.of(self._padded * (space.n_actions if "action" in shape.dims else 1))
        super().__init__(space, shape, initial, marks, features, (1, self._padded), n_weights)

    def _vectors(self, index: Index) -> Iterator[tuple[Array, Lanes]]:
        """Loop over the weights of `index` a vector at a time, each beside its features."""
        assert self._features.values
        assert index.state is not None
        weights = self.entries.array.at(self._start(index))
        values, width = self._features.values.record(index.state, self._padded), self._WIDTH
        is_short = self._padded <= _MOST_UNROLLED * 2
        for first in range(0, self._padded, width) if is_short else loop(self._padded, step=width):
            yield weights.at(first), values.load(first, width)

    def weighted_sum(self, entries: Entries, index: Index) -> Lanes:
        def dot() -> Lanes:
            total = Variable(-0.0, self._WIDTH)
            for weights, values in self._vectors(index):
                total.value = fma(weights.load(0, self._WIDTH), values, total.value)
            return total.value.sum()

        return each(dot)

    def _add(self, index: Index, change: Lanes) -> None:
        with alone():
            for weights, values in self._vectors(index):
                weights.store(0, fma(values, change, weights.load(0, self._WIDTH)))


def padded_features(count: int) -> int:
    return -(-count // DenseLinear._WIDTH) * DenseLinear._WIDTH
