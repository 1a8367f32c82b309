"""The function that is being emitted. This package alone speaks LLVM."""

from contextvars import ContextVar
from typing import Any, NamedTuple

from llvmlite import ir
from numba.core import cgutils

Code = Any  # llvmlite has no type annotations.
I32 = ir.IntType(32)


class Emitter(NamedTuple):
    context: Code
    builder: Code


current: ContextVar[Emitter] = ContextVar("emitter")


def builder() -> Code:
    return current.get().builder


def vector_of(element: Code, width: int) -> Code:
    return element if width == 1 else ir.VectorType(element, width)


def on_stack(element: Code, count: int = 1) -> Code:
    """Reserve room in the function's frame, on a cache line of its own."""
    with builder().goto_entry_block():
        pointer = builder().alloca(ir.ArrayType(element, count))
        pointer.align = 64
        return builder().bitcast(pointer, element.as_pointer())


def opaque(value: Code, pinned: bool = False) -> Code:
    """`value`, though LLVM cannot tell. A `pinned` one stays in the branch that it is made in."""
    nothing = ir.InlineAsm(ir.FunctionType(value.type, [value.type]), "", "=r,0", pinned)
    return builder().call(nothing, [value], attrs=() if pinned else ("readnone", "nounwind"))


def shuffle(first: Code, second: Code, order: list[int]) -> Code:
    mask = ir.Constant(ir.VectorType(I32, len(order)), order)
    return builder().shuffle_vector(first, second, mask)


def llvm(name: str, result: Code, overloads: list[Code], *arguments: Code) -> Code:
    """Call the LLVM intrinsic `name` in its version for the types `overloads`."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    full_name = ".".join(["llvm", name, *map(_suffix, overloads)])
    function = cgutils.get_or_insert_function(builder().module, signature, full_name)
    return builder().call(function, arguments)


def _suffix(kind: Code) -> str:
    if isinstance(kind, ir.VectorType):
        return f"v{kind.count}{_suffix(kind.element)}"
    return "p0" if isinstance(kind, ir.PointerType) else str(kind.intrinsic_name)
