"""The function that is being emitted. This package alone speaks LLVM."""

from collections import ChainMap
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.core.registry import cpu_target

Code = Any  # llvmlite has no type annotations.
I32 = ir.IntType(32)
PURE = "readnone", "nounwind"


@dataclass
class Emitter:
    """Where the next instruction goes, and for which lanes; see `stages.py`."""

    context: Code
    builder: Code
    prologue: Code
    """A builder for code that runs once, before all the rest."""
    fleet: Any = None
    stage: Any = None
    depth: int = 0
    """How many run-time branches and loops are open within the stage."""
    mask: Any = None
    memory: ChainMap[Hashable, Any] = field(default_factory=ChainMap)
    """See `remembered`."""


_current: ContextVar[Emitter] = ContextVar("emitter")
emitter = _current.get


def builder() -> Code:
    return emitter().builder


@contextmanager
def emitting(context: Code, emit: Code) -> Iterator[None]:
    """Emit a function's body through the builder `emit`."""
    prologue, body = emit.append_basic_block("prologue"), emit.append_basic_block("body")
    emit.branch(prologue)
    emit.position_at_end(prologue)
    emit.branch(body)
    emit.position_at_end(body)
    token = _current.set(Emitter(context, emit, end_of(prologue)))
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def changed(**attributes: Any) -> Iterator[None]:
    """Give the emitter other attributes for a while."""
    before = {name: getattr(emitter(), name) for name in attributes}
    vars(emitter()).update(attributes)
    try:
        yield
    finally:
        vars(emitter()).update(before)


def nested(**attributes: Any) -> AbstractContextManager[None]:
    """For code that may not run, whose values nothing after it may use."""
    return changed(memory=emitter().memory.new_child(), **attributes)


def remembered[Value](
    compute: Callable[..., Value], *arguments: object, known: Value | None = None
) -> Value:
    """`compute(*arguments)`, emitted only if those very arguments have not been seen before."""
    if (key := _key(compute, arguments)) not in emitter().memory:
        value = compute(*arguments) if known is None else known
        emitter().memory[key] = value, arguments  # Or their ids could be reused.
    return emitter().memory[key][0]  # type: ignore[no-any-return]


def recalled[Value](compute: Callable[..., Value], *arguments: object) -> Value | None:
    """What `remembered` has, if anything."""
    return emitter().memory.get(_key(compute, arguments), [None])[0]  # type: ignore[no-any-return]


def _key(compute: object, arguments: tuple[object, ...]) -> Hashable:
    return compute, *(each if isinstance(each, int) else (id(each),) for each in arguments)


@contextmanager
def in_prologue() -> Iterator[None]:
    """What is made here can be used anywhere."""
    with changed(builder=emitter().prologue, stage=None, depth=0, mask=None):
        yield


def end_of(block: Code) -> Code:
    """A builder that adds to a block that is finished already."""
    emit = ir.IRBuilder(block)
    emit.position_before(block.terminator)
    return emit


@cache
def has_feature(name: str) -> bool:
    """Whether the processor that Numba compiles for has these instructions."""
    return f"+{name}" in cpu_target.target_context.codegen().magic_tuple()[2].split(",")


def has_avx512() -> bool:
    return has_feature("avx512f")


@cache
def native_width() -> int:
    """How many floats the processor works on at once. The first Zen halves AVX2's vectors."""
    is_split = cpu_target.target_context.codegen().magic_tuple()[1] == "znver1"
    return 8 if has_avx512() else 4 if has_feature("avx2") and not is_split else 2


def vector_of(element: Code, width: int) -> Code:
    return element if width == 1 else ir.VectorType(element, width)


def on_stack(element: Code, count: int = 1) -> Code:
    """Reserve room in the function's frame, on a cache line of its own."""
    emit = ir.IRBuilder()
    emit.position_at_start(builder().function.entry_basic_block)
    pointer = emit.alloca(ir.ArrayType(element, count))
    pointer.align = 64
    return emit.bitcast(pointer, element.as_pointer())


def opaque(value: Code, pinned: bool = False) -> Code:
    """`value`, though LLVM cannot tell. A `pinned` one stays in the branch that it is made in."""
    nothing = ir.InlineAsm(ir.FunctionType(value.type, [value.type]), "", "=r,0", pinned)
    return builder().call(nothing, [value], attrs=() if pinned else PURE)


def shuffle(first: Code, second: Code, order: list[int]) -> Code:
    mask = ir.Constant(ir.VectorType(I32, len(order)), order)
    return builder().shuffle_vector(first, second, mask)


def joined(vectors: list[Code]) -> Code:
    """The vectors end to end."""
    if len(vectors) == 1:
        return vectors[0]
    half = 1 << (len(vectors) - 1).bit_length() - 1
    low, high = joined(vectors[:half]), joined(vectors[half:])
    size, rest = low.type.count, high.type.count
    if rest < size:
        high = shuffle(high, high, [min(i, rest - 1) for i in range(size)])
    return shuffle(low, high, list(range(size + rest)))


def llvm(name: str, result: Code, overloads: list[Code], *arguments: Code) -> Code:
    """Call the LLVM intrinsic `name` in its version for the types `overloads`."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    full_name = ".".join(["llvm", name, *map(_suffix, overloads)])
    function = cgutils.get_or_insert_function(builder().module, signature, full_name)
    return builder().call(function, arguments)


def keep_as_written(loop_branch: Code) -> None:
    """Ask LLVM not to unroll or vectorise a loop, which would only add to the compile time."""
    module = builder().module
    names = "unroll.disable", "disable_nonforced", "mustprogress"
    hints = [module.add_metadata([f"llvm.loop.{name}"]) for name in names]
    node = module.add_metadata([f"loop {len(module.metadata)}"])
    node.operands = (node, *hints)  # A loop's metadata begins with a reference to itself.
    loop_branch.set_metadata("llvm.loop", node)


def _suffix(kind: Code) -> str:
    if isinstance(kind, ir.VectorType):
        return f"v{kind.count}{_suffix(kind.element)}"
    return "p0" if isinstance(kind, ir.PointerType) else str(kind.intrinsic_name)
