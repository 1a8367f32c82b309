"""A number for each action, in each lane.

A short row is a vector for each action, across the lanes. A long one stays in memory, and is gone
through one lane at a time, in vectors that lie along it.
"""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import accumulate

from ..recipe import SHORT_ROW
from ..runtime.random import below
from ..runtime.workspace import CHUNK, ILLEGAL, Workspace
from ..staging import (
    FLOAT,
    INT,
    Array,
    Lanes,
    Operand,
    Variable,
    alone,
    each,
    loop,
    maximum,
    minimum,
    repeat,
    when,
    where,
)

type Reader = Callable[[Array], list[Lanes]]
"""Takes some entries from an array, given as from the row's first action on."""
type Source = Callable[[Reader], list[Lanes]]
"""Applies a reader to the arrays that a row is made from."""

_WORD = 64


class Row(ABC):
    size: int

    @staticmethod
    def of(source: Source, size: int) -> Row:
        if size <= SHORT_ROW:
            return ShortRow(source(lambda array: array.columns(size)))
        return LongRow(size, source)

    @staticmethod
    def read(array: Array, size: int) -> Row:
        return Row.of(lambda reader: reader(array), size)

    @abstractmethod
    def at(self, action: Lanes) -> Lanes: ...

    @abstractmethod
    def largest(self) -> Lanes: ...

    @abstractmethod
    def total(self) -> Lanes: ...

    @abstractmethod
    def any_reaching(self, bar: Lanes, bits: Lanes) -> Lanes:
        """Draw uniformly among the actions whose entry reaches `bar`."""

    @abstractmethod
    def locate(self, share: Lanes) -> Lanes:
        """Lay the entries end to end, and give the action that lies `share` of the way along."""

    @abstractmethod
    def store(self, array: Array) -> None: ...

    def any(self) -> Lanes:
        """For a row of truth values."""
        return entrywise(lambda holds: holds.to(FLOAT), self).largest() > 0.0

    def kept(self, space: Workspace) -> Row:
        """The row as it is now, worked out once."""
        return self


def entrywise(function: Callable[..., Lanes], *operands: Row | Operand) -> Row:
    size = next(operand.size for operand in operands if isinstance(operand, Row))
    if size <= SHORT_ROW:
        columns = [x.entries if isinstance(x, ShortRow) else [x] * size for x in operands]
        return ShortRow([*map(function, *columns)])

    def source(reader: Reader) -> list[Lanes]:
        return [function(*(x.source(reader)[0] if isinstance(x, LongRow) else x for x in operands))]

    return LongRow(size, source)


class ShortRow(Row):
    def __init__(self, entries: list[Lanes]) -> None:
        self.entries, self.size = entries, len(entries)

    def at(self, action: Lanes) -> Lanes:
        result = self.entries[0]
        for candidate in range(1, self.size):
            result = where(action == candidate, self.entries[candidate], result)
        return result

    def largest(self) -> Lanes:
        return _knockout(self.entries)

    def total(self) -> Lanes:
        return reduce(Lanes.__add__, self.entries)

    def any(self) -> Lanes:
        return reduce(operator.or_, self.entries)

    def any_reaching(self, bar: Lanes, bits: Lanes) -> Lanes:
        *counts, last = accumulate((entry >= bar).to(INT) for entry in self.entries)
        point = below(bits, last)
        return len(counts) - _count([count > point for count in counts], bits.width)

    def locate(self, share: Lanes) -> Lanes:
        reached = [*accumulate(self.entries)]
        point = share * reached.pop()
        return _count([total <= point for total in reached], point.width)

    def store(self, array: Array) -> None:
        array.put(self.entries)


def _knockout(entries: list[Lanes]) -> Lanes:
    """The largest, by a short chain of dependent instructions."""
    while len(entries) > 1:
        entries = [*entries[2:], maximum(*entries[:2])]
    return entries[0]


def _count(conditions: list[Lanes], width: int) -> Lanes:
    return sum((condition.to(INT) for condition in conditions), Lanes.of(0, width=width))


class LongRow(Row):
    """Entries are worked out at each use."""

    def __init__(self, size: int, source: Source) -> None:
        self.size, self.source = size, source

    def at(self, action: Lanes) -> Lanes:
        return self.source(lambda array: [array[action]])[0]

    def largest(self) -> Lanes:
        return each(lambda: self._folded(maximum, ILLEGAL))

    def total(self) -> Lanes:
        return each(lambda: self._folded(Lanes.__add__, 0.0))

    def any_reaching(self, bar: Lanes, bits: Lanes) -> Lanes:
        return each(lambda: self.nth_reaching(bar, lambda count: below(bits, count))[0], INT)

    def locate(self, share: Lanes) -> Lanes:
        return each(lambda: self._covering(share * self._folded(Lanes.__add__, 0.0)), INT)

    def store(self, array: Array) -> None:
        with alone():
            for first, chunks in self._groups(0.0):
                for position, chunk in enumerate(chunks):
                    offset = first + position * CHUNK
                    is_last = isinstance(offset, int) and offset + CHUNK > self.size
                    inside = Lanes.positions(CHUNK) < self.size - offset if is_last else None
                    array.store(offset, chunk, inside)

    def kept(self, space: Workspace) -> Row:
        copy = space.reserve(self.size).at(space.base)
        self.store(copy)
        return Row.read(copy, self.size)

    def nth_reaching(self, bar: Lanes, pick: Callable[[Lanes], Lanes]) -> tuple[Lanes, Lanes]:
        """In one lane: the action that `pick` takes of those that reach `bar`, and how many do."""
        n_words = -(-self.size // _WORD)
        words, count = Array.local(INT, n_words), Variable(0)
        for first, chunks in self._groups(ILLEGAL):
            bits = [(chunk >= bar).bits() << CHUNK * i for i, chunk in enumerate(chunks)]
            words[first // _WORD] = word = reduce(operator.or_, bits)
            count.value += word.bit_count()
        rank, position = Variable(pick(count.value)), Variable(0)
        with repeat(
            lambda: (
                (position.value < n_words - 1) & (rank.value >= words[position.value].bit_count())
            )
        ):
            rank.value -= words[position.value].bit_count()
            position.value += 1
        action = position.value * _WORD + _nth_bit(words[position.value], rank.value)
        return minimum(action, self.size - 1), count.value  # None reaches a bar of NaN.

    def _folded(self, combine: Callable[[Lanes, Lanes], Lanes], neutral: float) -> Lanes:
        result = Variable(neutral, CHUNK)
        for _, chunks in self._groups(neutral):
            result.value = combine(result.value, reduce(combine, chunks))
        return result.value.fold(combine)

    def _covering(self, point: Lanes) -> Lanes:
        """If rounding leaves `point` uncovered, the last action with any weight gets it."""
        action, left, offset = Variable(0), Variable(point), Variable(0)
        with repeat(lambda: offset.value < self.size):
            first = offset.value
            chunk = where(Lanes.positions(CHUNK) + first < self.size, self._chunk(first), 0.0)
            weighty, reached = (chunk > 0.0).bits(), chunk.running_sum()
            covering = (reached > left.value).bits() & weighty
            action.value = where(weighty != 0, first + weighty.highest_bit(), action.value)
            left.value -= reached.lane(CHUNK - 1)
            offset.value += CHUNK
            with when(covering != 0):
                action.value, offset.value = first + covering.lowest_bit(), self.size
        return action.value

    def _groups(self, filler: float) -> Iterator[tuple[Lanes | int, list[Lanes]]]:
        """Loop over the chunks, a word's worth at a time, with `filler` past the row's end."""
        n_whole = self.size // _WORD * _WORD
        for first in loop(n_whole, step=_WORD) if n_whole > _WORD else range(0, n_whole, _WORD):
            yield first, [self._chunk(first + offset) for offset in range(0, _WORD, CHUNK)]
        if rest := [self._chunk(offset) for offset in range(n_whole, self.size, CHUNK)]:
            inside = Lanes.positions(CHUNK) < (self.size - 1) % CHUNK + 1
            yield n_whole, [*rest[:-1], where(inside, rest[-1], filler)]

    def _chunk(self, offset: Lanes | int) -> Lanes:
        chunk = self.source(lambda array: [array.load(offset, CHUNK)])[0]
        return Lanes.of(chunk, FLOAT, CHUNK)


def _nth_bit(word: Lanes, rank: Lanes) -> Lanes:
    """The position of the set bit that has `rank` others below it, by halving."""
    position = Lanes.of(0)
    for half in (32, 16, 8, 4, 2, 1):
        n_low = (word.shifted_down(position) & (2**half - 1)).bit_count()
        is_high = (rank >= n_low).to(INT)
        position, rank = position + is_high * half, rank - is_high * n_low
    return position
