"""Flat arrays. An index of several lanes gathers or scatters; nothing checks bounds."""

from __future__ import annotations

from llvmlite import ir

from .emitter import I32, Code, builder, llvm, on_stack, opaque, shuffle, vector_of
from .flow import when
from .lanes import BOOL, FLOAT, INT, Lanes, Operand

_BYTE = ir.IntType(8)
_WIDEST_STORE = 4
"""Intel's cores are slow to read back a part of a wider store."""


class Array:
    """Elements of one type in a row."""

    def __init__(self, pointer: Code, dtype: Code) -> None:
        self.pointer = builder().bitcast(pointer, dtype.as_pointer())
        self.dtype = dtype
        self._alignment = 8 if dtype in (INT, FLOAT) else 4

    @staticmethod
    def local(dtype: Code, size: int) -> Array:
        """An uninitialised array on the stack."""
        return Array(on_stack(dtype, size), dtype)

    def at(self, offset: Operand) -> Array:
        """The rest of the array, from the scalar `offset` on."""
        return Array(self._address(offset), self.dtype)

    def view(self, dtype: Code) -> Array:
        return Array(self.pointer, dtype)

    def exists(self) -> Lanes:
        """False for an argument that the caller left out."""
        return Lanes(builder().ptrtoint(self.pointer, INT)) != 0

    def load(self, offset: Operand, width: int) -> Lanes:
        """Read `width` neighbours."""
        return Lanes(builder().load(self._address(offset, width), align=self._alignment))

    def store(self, offset: Operand, values: Lanes, mask: Lanes | None = None) -> None:
        """Write neighbours, where `mask` allows."""
        values = Lanes.of(values, self.dtype, values.width)
        address = self._address(offset, values.width)
        if mask is None:
            builder().store(values.code, address, align=self._alignment)
        elif values.width == 1:
            with when(mask):
                self.store(offset, values)
        else:
            self._masked("store", values, address, mask)

    def __getitem__(self, index: Operand) -> Lanes:
        if not isinstance(index, Lanes) or index.width == 1:
            return self.load(index, 1)
        # Plain loads match the gather instruction at its best, and it is slow on many processors.
        result = ir.Constant(vector_of(self.dtype, index.width), ir.Undefined)
        for lane, start in enumerate(_one_by_one(index)):
            result = builder().insert_element(result, self[start].code, I32(lane))
        return Lanes(result)

    def __setitem__(self, index: Operand, values: Operand) -> None:
        self.scatter(index, values)

    def scatter(self, index: Operand, values: Operand, mask: Lanes | None = None) -> None:
        """Write each lane's value at that lane's index, where `mask` allows."""
        if not isinstance(index, Lanes) or index.width == 1:
            self.store(index, Lanes.of(values, self.dtype), mask)
        else:
            values = Lanes.of(values, self.dtype, index.width)
            mask = Lanes.of(True if mask is None else mask, BOOL, index.width)
            self._masked("scatter", values, self._addresses(index), mask)

    def records(self, index: Lanes) -> Records:
        """Prepare to read the elements that follow each lane's index."""
        return Records(self, index)

    def prefetch(self, index: Lanes) -> None:
        """Start fetching each lane's element into the cache."""
        for start in _one_by_one(index):
            address = builder().bitcast(self._address(start), _BYTE.as_pointer())
            llvm("prefetch", ir.VoidType(), [address.type], address, I32(0), I32(3), I32(1))

    def shared(self, index: Operand) -> Lanes:
        """Read an element that another thread may write."""
        return Lanes(builder().load_atomic(self._address(index), "monotonic", self._alignment))

    def take_ticket(self, index: Operand) -> Lanes:
        """Add one to a counter that threads share, and give its old value."""
        return Lanes(builder().atomic_rmw("add", self._address(index), INT(1), "monotonic"))

    def _address(self, offset: Operand, width: int = 1) -> Code:
        address = builder().gep(self.pointer, [Lanes.of(offset, INT).code])
        return builder().bitcast(address, vector_of(self.dtype, width).as_pointer())

    def _addresses(self, index: Lanes) -> Code:
        addresses = builder().gep(self.pointer, [index.code], source_etype=self.dtype)
        addresses.type = ir.VectorType(self.pointer.type, index.width)  # llvmlite assumes one.
        return addresses

    def _masked(self, name: str, values: Lanes, address: Code, mask: Lanes) -> None:
        arguments = values.code, address, I32(self._alignment), mask.code
        llvm(f"masked.{name}", ir.VoidType(), [values.code.type, address.type], *arguments)


class Floats(Array):
    """Declares an argument that is an array of float64."""


class Ints(Array):
    """Declares an argument that is an array of int64."""


class Records:
    """A run of neighbouring elements for each lane.

    One short load for each lane and a transpose cost less than a gather for each column.
    """

    def __init__(self, array: Array, index: Lanes) -> None:
        self._starts = [array.at(start) for start in _by_way_of_the_stack(index)]

    def pair(self, column: Operand) -> tuple[Lanes, Lanes]:
        """Give `column` and the next one."""
        width = len(self._starts)
        if width == 1:
            return self._starts[0][column], self._starts[0][column + 1]
        pairs = [start.load(column, 2).code for start in self._starts]
        even, odd = _joined(pairs[::2]), _joined(pairs[1::2])
        order = [lane - lane % 2 + lane % 2 * width for lane in range(width)]
        return Lanes(shuffle(even, odd, order)), Lanes(shuffle(even, odd, [i + 1 for i in order]))

    def columns(self, count: int) -> list[Lanes]:
        """Give the first `count` columns, at least two."""
        result = [column for first in range(0, count - 1, 2) for column in self.pair(first)]
        return [*result, self.pair(count - 2)[1]] if count % 2 else result


def _joined(vectors: list[Code]) -> Code:
    if len(vectors) == 1:
        return vectors[0]
    half = len(vectors) // 2
    low, high = _joined(vectors[:half]), _joined(vectors[half:])
    return shuffle(low, high, list(range(2 * low.type.count)))


def _one_by_one(values: Lanes) -> list[Lanes]:
    return [values.lane(lane) for lane in range(values.width)]


def _by_way_of_the_stack(values: Lanes) -> list[Lanes]:
    """Like `_one_by_one`, but it leaves the busy vector units free."""
    if values.width <= _WIDEST_STORE:
        return _one_by_one(values)
    spill = Array.local(values.dtype, values.width)
    for first in range(0, values.width, _WIDEST_STORE):
        spill.store(first, values.part(first, _WIDEST_STORE))
    with builder().goto_entry_block():  # LLVM would turn the loads back into extractions.
        unknown = Array(opaque(spill.pointer), values.dtype)
    return [unknown[lane] for lane in range(values.width)]
