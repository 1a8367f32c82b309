"""A number for each action, in each lane."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from .staging import FLOAT, INT, Array, Lanes, Operand, Variable, loop, maximum, where

UNROLLED = 24
"""Rows of up to this many actions live in registers; longer ones are looped over."""

MAX_VECTOR_ACTIONS = 512
"""A long row that spans several lanes is copied to the stack, which limits its length."""

Action = Lanes | int


class Row:
    """`entry(action)` is evaluated on each use, so `map` copies nothing."""

    def __init__(self, size: int, width: int, entry: Callable[[Action], Lanes]) -> None:
        self.size, self.width, self._entry = size, width, entry

    @staticmethod
    def read(array: Array, start: Lanes, size: int) -> Row:
        """The `size` floats from each lane's `start` on."""
        width = start.width
        if size == 1:
            return Row._of([array[start]])
        if size <= UNROLLED:
            return Row._of(array.records(start).columns(size))
        if width == 1:
            return Row(size, 1, lambda action: array[start + action])
        records, copy = array.records(start), Array.local(FLOAT, (size + 1) * width)
        for first in loop(size, step=2):
            for action, column in zip((first, first + 1), records.pair(first), strict=True):
                copy.store(action * width, column)
        return Row(size, width, lambda action: copy.load(action * width, width))

    @staticmethod
    def _of(entries: list[Lanes]) -> Row:
        return Row(len(entries), entries[0].width, entries.__getitem__)  # type: ignore[arg-type]

    def __getitem__(self, action: Action) -> Lanes:
        """The entry of an action that `actions` gave."""
        return self._entry(action)

    def actions(self) -> Iterable[Action]:
        return range(self.size) if self.size <= UNROLLED else loop(self.size)

    def map(self, function: Callable[..., Lanes], *others: Row) -> Row:
        rows = self, *others
        return self.like(lambda action: function(*(row[action] for row in rows)))

    def like(self, entry: Callable[[Action], Lanes]) -> Row:
        return Row(self.size, self.width, entry)

    def kept(self) -> Row:
        """Evaluate the entries once, for a row that is costly and has several uses."""
        if self.size <= UNROLLED:
            return Row._of([self[action] for action in range(self.size)])
        if self.size > MAX_VECTOR_ACTIONS:
            return self
        copy = self._on_stack()
        return self.like(lambda action: copy.load(action * self.width, self.width))

    def spilled(self) -> Callable[[Lanes], Row]:
        """Give a function from a lane's position in its block to that lane's own row."""
        if self.width == 1:
            return lambda _: self
        copy = self._on_stack()
        return lambda lane: Row(self.size, 1, lambda action: copy[lane + action * self.width])

    def at(self, chosen: Lanes) -> Lanes:
        """The entry of each lane's own action."""
        result = Variable(self[0], self.width)
        for action in self.actions():
            result.value = where(chosen == action, self[action], result.value)
        return result.value

    def largest(self) -> Lanes:
        if self.size > UNROLLED:
            return self._fold(maximum, self[0])
        entries = [self[action] for action in range(self.size)]
        while len(entries) > 1:  # A knockout keeps the chain of dependent instructions short.
            entries = [*entries[2:], maximum(*entries[:2])]
        return entries[0]

    def total(self) -> Lanes:
        return self._fold(Lanes.__add__, self[0])

    def locate(self, point: Lanes) -> Lanes:
        """Lay the entries end to end, and give the action that covers `point`."""
        reached = Variable(self[0], self.width)
        action = Variable(0, self.width)
        for following in self._after_first():
            action.value += (reached.value <= point).to(INT)
            reached.value += self[following]
        return action.value

    def _on_stack(self) -> Array:
        copy = Array.local(FLOAT, self.size * self.width)
        for action in self.actions():
            copy.store(action * self.width, self[action])
        return copy

    def _fold(self, combine: Callable[[Lanes, Operand], Lanes], first: Lanes) -> Lanes:
        result = Variable(first, self.width)
        for action in self._after_first():
            result.value = combine(result.value, self[action])
        return result.value

    def _after_first(self) -> Iterable[Action]:
        return range(1, self.size) if self.size <= UNROLLED else loop(self.size, start=1)
