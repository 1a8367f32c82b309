"""Sums of products on vector instructions, in the same order of addition on every processor."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from .model import Floats, helper

WIDTH = 16
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


def _arrays(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """Open the arguments that are arrays, and leave the others as they are."""
    return [
        context.make_array(kind)(context, builder, value)
        if isinstance(kind, types.Array)
        else context.cast(builder, value, kind, types.intp)
        for kind, value in zip(signature.args, arguments, strict=True)
    ]


def _address(builder: Any, array: Any, index: Any) -> Any:
    return builder.gep(builder.bitcast(array.data, _VECTOR.as_pointer()), [index])


def _add_product(builder: Any, total: Any, *factors: tuple[Any, Any]) -> None:
    """Add to `total` the product of two vectors, each given as an array and an index."""
    loaded = [builder.load(_address(builder, *factor), align=8) for factor in factors]
    builder.store(builder.fadd(builder.load(total), builder.fmul(*loaded)), total)


def _define_whole_vectors(typing_context: Any, left: Any, right: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = _arrays(context, builder, signature, arguments)
        sums = cgutils.alloca_once_value(builder, _VECTOR(None))
        with cgutils.for_range(builder, builder.udiv(left.nitems, left.nitems.type(WIDTH))) as loop:
            _add_product(builder, sums, (left, loop.index), (right, loop.index))
        parts = [
            builder.extract_element(builder.load(sums), ir.IntType(32)(i)) for i in range(WIDTH)
        ]
        while half := len(parts) // 2:
            parts = list(map(builder.fadd, parts[:half], parts[half:]))
        return parts[0]

    return types.float64(left, right), generate


def _define_back_up(
    typing_context: Any,
    out: Any,
    state: Any,
    reward: Any,
    weight: Any,
    v: Any,
    next_state: Any,
    start: Any,
    stop: Any,
) -> Any:
    """out[state] = reward[state] + Σ weight[i] v[next_state[i]] over i from `start` to `stop`.

    The arrays of floats are contiguous and have rows of `WIDTH`, and `next_state` is unsigned.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        out, state, reward, weight, v, next_state, start, stop = _arrays(
            context, builder, signature, arguments
        )
        first = builder.load(_address(builder, reward, state), align=8)
        total = cgutils.alloca_once_value(builder, first)
        with cgutils.for_range(builder, stop, start=start) as loop:
            ahead = builder.load(builder.gep(next_state.data, [loop.index]))
            _add_product(builder, total, (weight, loop.index), (v, builder.zext(ahead, stop.type)))
        builder.store(builder.load(total), _address(builder, out, state), align=8)
        return context.get_dummy_value()

    return types.none(out, state, reward, weight, v, next_state, start, stop), generate


_whole_vectors = intrinsic(_define_whole_vectors)
back_up = intrinsic(_define_back_up)


@helper
def dot(left: Floats, right: Floats) -> float:
    """Σ left · right, for contiguous arrays of one length."""
    total: float = _whole_vectors(left, right)
    for i in range(len(left) - len(left) % WIDTH, len(left)):
        total += left[i] * right[i]
    return total
