"""A dot product on vector instructions, whose order of addition is the same on every processor."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from .model import Floats, helper

_WIDTH = 16


def _define_whole_vectors(typing_context: Any, left: Any, right: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.DoubleType(), _WIDTH)
        arrays = [
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        ]
        sums = cgutils.alloca_once_value(builder, vector(None))
        count = builder.udiv(arrays[0].nitems, arrays[0].nitems.type(_WIDTH))
        with cgutils.for_range(builder, count) as loop:
            starts = [builder.bitcast(array.data, vector.as_pointer()) for array in arrays]
            factors = [builder.load(builder.gep(start, [loop.index]), align=8) for start in starts]
            builder.store(builder.fadd(builder.load(sums), builder.fmul(*factors)), sums)
        parts = [
            builder.extract_element(builder.load(sums), ir.IntType(32)(i)) for i in range(_WIDTH)
        ]
        while half := len(parts) // 2:
            parts = list(map(builder.fadd, parts[:half], parts[half:]))
        return parts[0]

    return types.float64(left, right), generate


_whole_vectors = intrinsic(_define_whole_vectors)


@helper
def dot(left: Floats, right: Floats) -> float:
    """Σ left · right, for contiguous arrays of one length."""
    total: float = _whole_vectors(left, right)
    for i in range(len(left) - len(left) % _WIDTH, len(left)):
        total += left[i] * right[i]
    return total
