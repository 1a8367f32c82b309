"""Numbers that exist only at run time, one in each lane of a vector."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir

from .emitter import (
    I32,
    PURE,
    Code,
    builder,
    emitter,
    has_avx512,
    has_feature,
    in_prologue,
    joined,
    llvm,
    opaque,
    shuffle,
    vector_of,
)

BOOL, INT, FLOAT, FLOAT32 = ir.IntType(1), ir.IntType(64), ir.DoubleType(), ir.FloatType()
INT32 = I32
"""Only for a `view` of the bits of FLOAT32."""

type Operand = "Lanes | float"
type Operator = Callable[["Lanes", Operand], "Lanes"]


def _arithmetic(integer: str = "", real: str = "", reflected: bool = False) -> Operator:
    def operator(self: Lanes, other: Operand) -> Lanes:
        name = real if self.is_float else integer
        if not name or (self.dtype == BOOL and name not in ("and_", "or_", "xor")):
            raise TypeError(f"{integer or real} is not defined for {self.dtype}")
        operands = _aligned(other, self) if reflected else _aligned(self, other)
        return Lanes(getattr(builder(), name)(*operands))

    return operator


def _comparison(symbol: str) -> Operator:
    def operator(self: Lanes, other: Operand) -> Lanes:
        emit = builder()
        if self.is_float:
            compare = emit.fcmp_unordered if symbol == "!=" else emit.fcmp_ordered
        else:
            compare = emit.icmp_unsigned if self.dtype == BOOL else emit.icmp_signed
        return Lanes(compare(symbol, *_aligned(self, other)))

    return operator


class Lanes:
    """Booleans, 64-bit integers or floats. A width of 1 is a scalar, and combines with any width.

    Operators mean what they do on NumPy's arrays, but types never mix: convert with `to`.
    """

    def __init__(self, code: Code) -> None:
        stage, is_vector = emitter().stage, isinstance(code.type, ir.VectorType)
        # A scalar that a loop over blocks works out is the same for all, so it needs no saving.
        self.stage: Any = stage if is_vector or (stage and stage.width == 1) else None
        self.original = code
        self.dtype: Code = code.type.element if is_vector else code.type
        self.is_float = self.dtype in (FLOAT, FLOAT32)
        self.home: Any = None
        """Where later stages find it; see `stages.py`."""

    @property
    def code(self) -> Code:
        """The value as it can be used at this point."""
        return self.original if self.stage is None else self.stage.hand_over(self)

    @property
    def width(self) -> int:
        width: int = getattr(self.original.type, "count", 1)
        return 1 if self.stage and self.stage.width > 1 and emitter().stage.width == 1 else width

    @staticmethod
    def of(value: Operand, dtype: Code = None, width: int = 1) -> Lanes:
        """Make a constant, or widen a scalar."""
        if not isinstance(value, Lanes):
            value = _constant(value, dtype or {bool: BOOL, int: INT}.get(type(value), FLOAT))
        if dtype not in (None, value.dtype) or value.width not in (1, width):
            raise TypeError(
                f"expected {width} of {dtype or value.dtype}, not {value.width} of {value.dtype}"
            )
        if value.width == width:
            return value
        empty = ir.Constant(vector_of(value.dtype, width), ir.Undefined)
        first = builder().insert_element(empty, value.code, I32(0))
        return Lanes(shuffle(first, empty, [0] * width))

    @staticmethod
    def positions(width: int) -> Lanes:
        """0, 1, 2, ..."""
        return Lanes(ir.Constant(vector_of(INT, width), list(range(width)) if width > 1 else 0))

    __add__ = __radd__ = _arithmetic("add", "fadd")
    __mul__ = __rmul__ = _arithmetic("mul", "fmul")
    __sub__ = _arithmetic("sub", "fsub")
    __rsub__ = _arithmetic("sub", "fsub", reflected=True)
    __truediv__ = _arithmetic(real="fdiv")
    __rtruediv__ = _arithmetic(real="fdiv", reflected=True)
    __and__ = __rand__ = _arithmetic("and_")
    __or__ = __ror__ = _arithmetic("or_")
    __xor__ = __rxor__ = _arithmetic("xor")
    __lshift__ = _arithmetic("shl")
    __rlshift__ = _arithmetic("shl", reflected=True)
    __rshift__ = _arithmetic("ashr")
    __rrshift__ = _arithmetic("ashr", reflected=True)
    shifted_down = _arithmetic("lshr")
    """`>>` for random bits and packed words, whose top bit is no sign."""
    _truncated_quotient = _arithmetic("sdiv")
    __lt__ = _comparison("<")
    __le__ = _comparison("<=")
    __gt__ = _comparison(">")
    __ge__ = _comparison(">=")
    __eq__ = _comparison("==")  # type: ignore[assignment]
    __ne__ = _comparison("!=")  # type: ignore[assignment]

    def __floordiv__(self, divisor: Operand) -> Lanes:
        quotient = self._truncated_quotient(divisor)
        rest = self - quotient * divisor
        return quotient - ((rest != 0) & ((rest ^ divisor) < 0)).to(INT)

    def __mod__(self, divisor: Operand) -> Lanes:
        return self - self // divisor * divisor

    def __bool__(self) -> bool:
        raise TypeError("this value is known only at run time: use `when` or `where`")

    def __neg__(self) -> Lanes:
        return Lanes(builder().fneg(self.code)) if self.is_float else 0 - self

    def __invert__(self) -> Lanes:
        return self ^ (True if self.dtype == BOOL else -1)

    def __abs__(self) -> Lanes:
        return self._apply("fabs") if self.is_float else maximum(self, -self)

    def sqrt(self) -> Lanes:
        return self._apply("sqrt")

    def floor(self) -> Lanes:
        return self._apply("floor")

    def _apply(self, name: str, *extra: Code) -> Lanes:
        code = self.code
        return Lanes(llvm(name, code.type, [code.type], code, *extra))

    def to(self, dtype: Code) -> Lanes:
        """Convert the value. Floats round toward zero."""
        emit, target = builder(), vector_of(dtype, self.width)
        if self.dtype == dtype:
            return self
        if dtype == BOOL:
            return self != 0
        if self.dtype == BOOL and dtype == INT and self.width >= 8 and has_avx512():
            # Adding this takes one masked instruction; for a 1 that it knows, LLVM uses three.
            with in_prologue():
                one = Lanes(opaque(INT(1)))
            return where(self, one, 0)
        if self.dtype == BOOL:
            return where(self, Lanes.of(1, dtype), 0)
        if dtype == INT:
            return Lanes((emit.fptosi if self.is_float else emit.zext)(self.code, target))
        if self.dtype == INT:
            return Lanes(emit.sitofp(self.code, target))
        return Lanes((emit.fpext if dtype == FLOAT else emit.fptrunc)(self.code, target))

    def to_small_int(self) -> Lanes:
        """`to(INT)` from 0 to 2³¹, for which AVX2 has a vector instruction."""
        narrow = builder().fptosi(self.code, vector_of(I32, self.width))
        return Lanes(builder().zext(narrow, vector_of(INT, self.width)))

    def count_to_float(self) -> Lanes:
        """`to(FLOAT)` from 0 to 2⁵², which AVX2 would otherwise do a lane at a time."""
        if self.width == 1 or has_avx512():
            return self.to(FLOAT)
        return (self | 0x4330000000000000).view(FLOAT) - 2.0**52

    def low_half(self) -> Lanes:
        return self & (2**32 - 1)

    def times_low_half(self, other: Operand) -> Lanes:
        """The product of the low 32 bits of each, which takes x86 one instruction and not five."""
        first, second = map(Lanes, _aligned(self, other))
        width, register = first.width, 8 if has_avx512() and first.width % 8 == 0 else 4
        if width % register or not has_feature("avx2"):
            return first.low_half() * second.low_half()
        # LLVM forgets that a factor is small once it has dropped the mask, so spell it out.
        binding.initialize_native_asmparser()
        kind = vector_of(INT, register)
        multiply = ir.InlineAsm(ir.FunctionType(kind, [kind] * 2), "vpmuludq $2, $1, $0", "=v,v,v")
        parts = [
            [factor.part(start, register).code for factor in (first, second)]
            for start in range(0, width, register)
        ]
        return Lanes(joined([builder().call(multiply, each, attrs=PURE) for each in parts]))

    def view(self, dtype: Code) -> Lanes:
        """Read the same bits as another type."""
        return Lanes(builder().bitcast(self.code, vector_of(dtype, self.width)))

    def bits(self) -> Lanes:
        """Pack booleans into one integer, the first lane lowest."""
        packed = builder().bitcast(self.code, ir.IntType(self.width))
        return Lanes(builder().zext(packed, INT))

    def any(self) -> Lanes:
        return self.bits() != 0

    def bit_count(self) -> Lanes:
        return self._apply("ctpop")

    def lowest_bit(self) -> Lanes:
        """The position of the lowest bit that is set, or 64 if none is."""
        return self._apply("cttz", BOOL(0))

    def highest_bit(self) -> Lanes:
        """The position of the highest bit that is set, or -1 if none is."""
        return 63 - self._apply("ctlz", BOOL(0))

    def lane(self, position: Operand) -> Lanes:
        if self.width == 1:
            return self
        return Lanes(builder().extract_element(self.code, Lanes.of(position).code))

    def part(self, first: int, width: int) -> Lanes:
        """The `width` lanes from `first` on."""
        if width == 1:
            return self.lane(first)
        return Lanes(shuffle(self.code, self.code, [*range(first, first + width)]))

    def fold(self, combine: Callable[[Lanes, Lanes], Lanes]) -> Lanes:
        """Combine a power-of-two number of lanes, in an order that no processor changes."""
        if self.width == 1:
            return self
        half = self.width // 2
        return combine(self.part(0, half), self.part(half, half)).fold(combine)

    def sum(self) -> Lanes:
        return self.fold(Lanes.__add__)

    def running_sum(self) -> Lanes:
        """Each lane plus all the lanes before it."""
        total, width, reach = self, self.width, 1
        zeros = Lanes.of(0, self.dtype, width).code
        while reach < width:
            total += Lanes(shuffle(zeros, total.code, [*range(width - reach, 2 * width - reach)]))
            reach *= 2
        return total


def sums(vectors: list[Lanes]) -> Lanes:
    """Lane i is `vectors[i].sum()`, to the bit, for 2, 4, 8, ... vectors that share shuffles."""
    terms = vectors[0].width  # Each sum still has this many, in neighbouring lanes.
    while terms > 1:
        terms //= 2
        pairs = [vectors[i : i + 2] for i in range(0, len(vectors), 2)]
        vectors = []
        for pair in pairs:
            low = [i for i in range(len(pair) * pair[0].width) if not i & terms]
            codes = pair[0].code, pair[-1].code
            high = shuffle(*codes, [i + terms for i in low])
            vectors.append(Lanes(shuffle(*codes, low)) + Lanes(high))
    return vectors[0]


def _constant(value: float, dtype: Code) -> Lanes:
    if isinstance(dtype, ir.IntType) and not isinstance(value, int):
        raise TypeError(f"expected {dtype}, not {value!r}")
    constant = Lanes(ir.Constant(dtype, int(value) if dtype == INT else value))
    constant.stage = None
    return constant


def _aligned(*operands: Operand, width: int = 1) -> list[Code]:
    """Bring operands to one type and one width."""
    lanes = [operand for operand in operands if isinstance(operand, Lanes)]
    lanes = lanes or [Lanes.of(operands[0])]
    width = max(width, *(operand.width for operand in lanes))
    return [Lanes.of(operand, lanes[0].dtype, width).code for operand in operands]


def where(condition: Lanes, chosen: Operand, otherwise: Operand) -> Lanes:
    return Lanes(
        builder().select(condition.code, *_aligned(chosen, otherwise, width=condition.width))
    )


def maximum(first: Lanes, second: Operand) -> Lanes:
    """`second` if either is NaN, which makes it one instruction."""
    return where(first > second, first, second)


def minimum(first: Lanes, second: Operand) -> Lanes:
    """`second` if either is NaN."""
    return where(first < second, first, second)


def fma(factor: Operand, other_factor: Operand, term: Operand) -> Lanes:
    """Multiply and add with one rounding, on every processor."""
    first, *others = _aligned(factor, other_factor, term)
    return Lanes(first)._apply("fma", *others)
