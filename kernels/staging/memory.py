"""Flat arrays. An index of several lanes gathers or scatters; nothing checks bounds."""

from __future__ import annotations

from collections.abc import Sequence

from llvmlite import ir

from .emitter import I32, Code, builder, emitter, joined, llvm, on_stack, shuffle, vector_of
from .lanes import FLOAT, INT, Lanes, Operand, where
from .stages import one_by_one

_BYTE = ir.IntType(8)


class Array:
    """Elements of one type in a row, from `offset` on. Each lane may have its own offset."""

    def __init__(self, pointer: Code, dtype: Code, offset: Lanes | None = None) -> None:
        self.pointer, self.dtype, self.offset = pointer, dtype, offset
        self._bytes = getattr(dtype, "width", 64 if dtype == FLOAT else 32) // 8

    @staticmethod
    def local(dtype: Code, size: int) -> Array:
        """An uninitialised array on the stack."""
        return Array(on_stack(dtype, size), dtype)

    def at(self, offset: Operand) -> Array:
        """The rest of the array, from `offset` on."""
        if not isinstance(offset, Lanes):
            offset = Lanes.of(offset, INT)
        if offset.stage is None and offset.width == 1:  # All lanes share it.
            return Array(Array(self.pointer, self.dtype).address(offset), self.dtype, self.offset)
        return Array(
            self.pointer, self.dtype, offset if self.offset is None else self.offset + offset
        )

    def view(self, dtype: Code) -> Array:
        """The same memory as another type, which has the same size if there is an offset."""
        return Array(self.pointer, dtype, self.offset)

    def as_narrow(self, n_bits: int) -> Array:
        """In scalar code, the same memory as short integers, which `to(INT)` reads as unsigned."""
        return Array(self.address(), ir.IntType(n_bits))

    def exists(self) -> Lanes:
        """False for an optional input that the caller gave as None."""
        return Lanes(builder().ptrtoint(self.pointer, INT)) != 0

    def load(self, offset: Operand, width: int) -> Lanes:
        """Read `width` neighbours, in scalar code."""
        return Lanes(builder().load(self.address(offset, width), align=self._bytes))

    def store(self, offset: Operand, values: Lanes, wanted: Lanes | None = None) -> None:
        """Write neighbours, or the `wanted` ones among them, in scalar code."""
        values = Lanes.of(values, self.dtype, values.width)
        address = self.address(offset, values.width)
        if (mask := emitter().mask) is not None:
            address = builder().select(mask.code, address, on_stack(values.code.type))
        if wanted is None:
            builder().store(values.code, address, align=self._bytes)
        else:
            arguments = values.code, address, I32(self._bytes), wanted.code
            llvm("masked.store", ir.VoidType(), [values.code.type, address.type], *arguments)

    def __getitem__(self, index: Operand) -> Lanes:
        array, column = (self.at(index), 0) if isinstance(index, Lanes) else (self, index)
        # Plain loads match the gather instruction at its best, and it is slow on many processors.
        elements = [start.load(column, 1) for start in array._by_lane()]
        if len(elements) == 1:
            return elements[0]
        result = ir.Constant(vector_of(self.dtype, len(elements)), ir.Undefined)
        for lane, element in enumerate(elements):
            result = builder().insert_element(result, element.code, I32(lane))
        return Lanes(result)

    def __setitem__(self, index: Operand, value: Operand) -> None:
        array, column = (self.at(index), 0) if isinstance(index, Lanes) else (self, int(index))
        array.put([value], column)

    def columns(self, count: int) -> list[Lanes]:
        """The first `count` elements in each lane.

        A short load for each lane and a transpose cost less than a gather for each column.
        """
        if count == 1 or self.offset is None or self.offset.width == 1:
            return [self[column] for column in range(count)]
        starts = self._by_lane()
        result = [each for first in range(0, count - 1, 2) for each in _two(starts, first)]
        return [*result, _two(starts, count - 2)[1]] if count % 2 else result

    def put(self, values: Sequence[Operand], first: int = 0) -> None:
        """Write the elements from `first` on in each lane."""
        offset, mask = self.offset, emitter().mask
        if offset is None or offset.width == 1:
            for column, value in enumerate(values, first):
                self.store(column, Lanes.of(value, self.dtype))
            return
        if mask is not None:  # The other lanes write to a bin, which needs no branch.
            bin_address = builder().ptrtoint(on_stack(self.dtype, first + len(values)), INT)
            distance = Lanes(bin_address) - Lanes(builder().ptrtoint(self.pointer, INT))
            offset = where(mask, offset, distance // self._bytes)
        columns = [Lanes.of(value, self.dtype, offset.width) for value in values]
        for start, *scalars in zip(*one_by_one(offset, *columns), strict=True):
            for column, scalar in enumerate(scalars, first):
                address = Array(self.pointer, self.dtype, start).address(column)
                builder().store(scalar.code, address, align=self._bytes)

    def prefetch(self, column: int = 0) -> None:
        """Start fetching each lane's element into the cache."""
        for start in self._by_lane():
            address = builder().bitcast(start.address(column), _BYTE.as_pointer())
            llvm("prefetch", ir.VoidType(), [address.type], address, I32(0), I32(3), I32(1))

    def shared(self, index: Operand) -> Lanes:
        """Read an element that another thread may write."""
        return Lanes(builder().load_atomic(self.address(index), "monotonic", self._bytes))

    def take_ticket(self, index: Operand) -> Lanes:
        """Add one to a counter that threads share, and give its old value."""
        return Lanes(builder().atomic_rmw("add", self.address(index), INT(1), "monotonic"))

    def _by_lane(self) -> list[Array]:
        if self.offset is None:
            return [self]
        return [Array(self.pointer, self.dtype, start) for start in one_by_one(self.offset)[0]]

    def address(self, offset: Operand = 0, width: int = 1) -> Code:
        address = builder().bitcast(self.pointer, self.dtype.as_pointer())
        for step in (offset,) if self.offset is None else (self.offset, offset):
            address = builder().gep(address, [Lanes.of(step, INT).code])
        return builder().bitcast(address, vector_of(self.dtype, width).as_pointer())


def _two(starts: list[Array], column: int) -> tuple[Lanes, Lanes]:
    """Give `column` and the next one."""
    width, twos = len(starts), [start.load(column, 2).code for start in starts]
    even, odd = joined(twos[::2]), joined(twos[1::2])
    order = [lane - lane % 2 + lane % 2 * width for lane in range(width)]
    return Lanes(shuffle(even, odd, order)), Lanes(shuffle(even, odd, [i + 1 for i in order]))
