"""Numbers that exist only at run time, one in each lane of a vector."""

from __future__ import annotations

from collections.abc import Callable

from llvmlite import ir

from .emitter import I32, Code, builder, llvm, opaque, shuffle, vector_of

BOOL, INT, FLOAT, FLOAT32 = ir.IntType(1), ir.IntType(64), ir.DoubleType(), ir.FloatType()
INT32 = I32
"""Only for a `view` of the bits of FLOAT32."""

type Operand = "Lanes | float"
type Operator = Callable[["Lanes", Operand], "Lanes"]


def _arithmetic(integer: str, real: str = "", reflected: bool = False) -> Operator:
    def operator(self: Lanes, other: Operand) -> Lanes:
        operands = _aligned(other, self) if reflected else _aligned(self, other)
        return Lanes(getattr(builder(), real if self.is_float else integer)(*operands))

    return operator


def _comparison(symbol: str) -> Operator:
    def operator(self: Lanes, other: Operand) -> Lanes:
        compare = builder().fcmp_ordered if self.is_float else builder().icmp_signed
        return Lanes(compare(symbol, *_aligned(self, other)))

    return operator


class Lanes:
    """Booleans, 64-bit integers or floats. A width of 1 is a scalar, and combines with any width.

    Integers wrap, compare as signed and shift in zeros. Every comparison with NaN is false.
    """

    def __init__(self, code: Code) -> None:
        self.code = code
        is_vector = isinstance(code.type, ir.VectorType)
        self.width: int = code.type.count if is_vector else 1
        self.dtype: Code = code.type.element if is_vector else code.type
        self.is_float = self.dtype in (FLOAT, FLOAT32)

    @staticmethod
    def of(value: Operand, dtype: Code = None, width: int = 1) -> Lanes:
        """Make a constant, or widen a scalar."""
        if not isinstance(value, Lanes):
            dtype = dtype or {bool: BOOL, int: INT, float: FLOAT}[type(value)]
            value = Lanes(ir.Constant(dtype, value))
        if dtype not in (None, value.dtype) or value.width not in (1, width):
            raise TypeError(f"expected {width} of {dtype}, not {value.code.type}")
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
    __truediv__ = _arithmetic("", "fdiv")
    __rtruediv__ = _arithmetic("", "fdiv", reflected=True)
    __floordiv__ = _arithmetic("udiv")
    __mod__ = _arithmetic("urem")
    __and__ = __rand__ = _arithmetic("and_")
    __or__ = __ror__ = _arithmetic("or_")
    __xor__ = _arithmetic("xor")
    __lshift__ = _arithmetic("shl")
    __rlshift__ = _arithmetic("shl", reflected=True)
    __rshift__ = _arithmetic("lshr")
    __rrshift__ = _arithmetic("lshr", reflected=True)
    __lt__ = _comparison("<")
    __le__ = _comparison("<=")
    __gt__ = _comparison(">")
    __ge__ = _comparison(">=")
    __eq__ = _comparison("==")  # type: ignore[assignment]
    __ne__ = _comparison("!=")  # type: ignore[assignment]

    def __bool__(self) -> bool:
        raise TypeError("this value is known only at run time: use `when` or `where`")

    def __neg__(self) -> Lanes:
        return 0 - self

    def __invert__(self) -> Lanes:
        return Lanes(builder().not_(self.code))

    def __abs__(self) -> Lanes:
        return self._apply("fabs")

    def sqrt(self) -> Lanes:
        return self._apply("sqrt")

    def _apply(self, name: str, *extra: Code) -> Lanes:
        return Lanes(llvm(name, self.code.type, [self.code.type], self.code, *extra))

    def to(self, dtype: Code) -> Lanes:
        """Convert the value. Floats round toward zero, and must fit in 32 bits to become INT."""
        emit, target = builder(), vector_of(dtype, self.width)
        if self.dtype == dtype:
            return self
        if self.dtype == BOOL and dtype == INT and self.width >= 8:
            # Adding this takes one masked instruction; for a 1 that it knows, LLVM uses three.
            with emit.goto_entry_block():
                one = Lanes(opaque(INT(1)))
            return where(self, one, 0)
        if self.dtype == BOOL:
            return where(self, Lanes.of(1, dtype), 0)
        if dtype == INT:  # Before AVX-512, only 32-bit conversions are vector instructions.
            return Lanes(emit.sext(emit.fptosi(self.code, vector_of(I32, self.width)), target))
        if self.dtype == INT:
            return Lanes(emit.sitofp(self.code, target))
        return Lanes((emit.fpext if dtype == FLOAT else emit.fptrunc)(self.code, target))

    def view(self, dtype: Code) -> Lanes:
        """Read the same bits as another type."""
        return Lanes(builder().bitcast(self.code, vector_of(dtype, self.width)))

    def bits(self) -> Lanes:
        """Pack booleans into one integer, the first lane lowest."""
        packed = builder().bitcast(self.code, ir.IntType(self.width))
        return Lanes(builder().zext(packed, INT))

    def any(self) -> Lanes:
        return self.bits() != 0

    def highest_bit(self) -> Lanes:
        """The position of the highest bit that is set in a non-zero integer."""
        return self._apply("ctlz", BOOL(1)) ^ 63

    def lane(self, position: Operand) -> Lanes:
        if self.width == 1:
            return self
        return Lanes(builder().extract_element(self.code, Lanes.of(position).code))

    def part(self, first: int, width: int) -> Lanes:
        """The `width` lanes from `first` on, at least two."""
        return Lanes(shuffle(self.code, self.code, [*range(first, first + width)]))

    def sum(self) -> Lanes:
        """Add up a power-of-two number of lanes, in an order that no processor changes."""
        if self.width <= 2:
            return self if self.width == 1 else self.lane(0) + self.lane(1)
        half = self.width // 2
        return (self.part(0, half) + self.part(half, half)).sum()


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
    return where(first > second, first, second)


def minimum(first: Lanes, second: Operand) -> Lanes:
    return where(first < second, first, second)


def fma(factor: Operand, other_factor: Operand, term: Operand) -> Lanes:
    """Multiply and add with one rounding, on every processor."""
    first, *others = _aligned(factor, other_factor, term)
    return Lanes(first)._apply("fma", *others)
