"""Runs in flight. Each occupies a lane, and a block of neighbouring lanes moves as one vector."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from .staging import Array, Lanes, Operand, set_bits, when
from .staging.emitter import Code


class Block(NamedTuple):
    """`width` lanes from `first` on. Only the lanes in `mask` are written."""

    first: Lanes
    width: int = 1
    mask: Lanes | None = None

    def where(self, condition: Lanes) -> Block:
        return self._replace(mask=condition if self.mask is None else self.mask & condition)

    def one_by_one(self) -> Iterator[Block]:
        """Loop over the lanes in the mask, as blocks of one."""
        if self.width > 1:
            everyone = Lanes.of(2**self.width - 1)
            for position in set_bits(everyone if self.mask is None else self.mask.bits()):
                yield Block(self.first + position)
        else:
            with when(Lanes.of(True) if self.mask is None else self.mask):
                yield Block(self.first)

    def share_of(self, lane: Block, values: Lanes) -> Lanes:
        """The one of this block's `values` that belongs to `lane`."""
        return values.lane(lane.first - self.first)


class Field:
    """One number for each run in flight, indexed by a block."""

    def __init__(self, dtype: Code, capacity: int) -> None:
        self._array = Array.local(dtype, capacity)
        self._array.store(0, Lanes.of(0, dtype, capacity))

    def __getitem__(self, lanes: Block) -> Lanes:
        return self._array.load(lanes.first, lanes.width)

    def __setitem__(self, lanes: Block, value: Operand) -> None:
        self._array.store(lanes.first, Lanes.of(value, self._array.dtype, lanes.width), lanes.mask)
