"""Variables, branches and loops that exist at run time. Conditions and counters are scalars."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import cast

from .emitter import builder, on_stack, opaque
from .lanes import INT, Lanes, Operand

Branch = AbstractContextManager[None]


class Variable:
    """A value that a run-time branch or loop may change."""

    def __init__(self, initial: Operand, width: int = 1) -> None:
        if not isinstance(initial, Lanes) or initial.width < width:
            initial = Lanes.of(initial, width=width)
        self._dtype, self._width = initial.dtype, initial.width
        self._pointer = on_stack(initial.code.type)
        self.value = initial

    @property
    def value(self) -> Lanes:
        return Lanes(builder().load(self._pointer))

    @value.setter
    def value(self, new: Operand) -> None:
        builder().store(Lanes.of(new, self._dtype, self._width).code, self._pointer)


def when(condition: Lanes, likely: bool | None = None) -> Branch:
    """`with when(condition):` is `if condition:`."""
    return cast(Branch, builder().if_then(condition.code, likely))


def either(condition: Lanes) -> AbstractContextManager[tuple[Branch, Branch]]:
    """`with either(condition) as (yes, no):` gives a `with` block for each case."""
    return cast(AbstractContextManager[tuple[Branch, Branch]], builder().if_else(condition.code))


def which(conditions: list[Lanes]) -> Lanes:
    """The position of the one condition that holds.

    It is found by branches, so the processor guesses it and runs on, where arithmetic would wait.
    """
    emit, position = builder(), Variable(len(conditions) - 1)
    found = emit.append_basic_block("found")
    for candidate, condition in enumerate(conditions[:-1]):
        with when(condition):
            position.value = Lanes(opaque(INT(candidate), pinned=True))
            emit.branch(found)
    emit.branch(found)
    emit.position_at_end(found)
    return position.value


@contextmanager
def repeat(condition: Callable[[], Lanes]) -> Iterator[None]:
    """`with repeat(lambda: condition):` is `while condition:`."""
    emit = builder()
    test, body, after = (emit.append_basic_block(name) for name in ("test", "body", "after"))
    emit.branch(test)
    emit.position_at_end(test)
    emit.cbranch(condition().code, body, after)
    emit.position_at_end(body)
    yield
    emit.branch(test).set_metadata("llvm.loop", _as_written())
    emit.position_at_end(after)


def loop(stop: Operand, start: Operand = 0, step: int = 1) -> Iterator[Lanes]:
    """`for i in loop(stop):` counts upward at run time; Python runs the body once."""
    counter = Variable(start)
    with repeat(lambda: counter.value < stop):
        yield counter.value
        counter.value += step


def set_bits(bits: Lanes) -> Iterator[Lanes]:
    """Loop over the positions of the bits that are set, from the highest down."""
    left = Variable(bits)
    with repeat(lambda: left.value != 0):
        position = left.value.highest_bit()
        left.value ^= 1 << position
        yield position


def _as_written() -> object:
    """Ask LLVM not to unroll or vectorise a loop: that would only add to the compile time."""
    module = builder().module
    hints = [
        module.add_metadata(["llvm.loop.unroll.disable"]),
        module.add_metadata(["llvm.loop.disable_nonforced"]),
    ]
    node = module.add_metadata([f"loop {len(module.metadata)}"])
    node.operands = (node, *hints)  # A loop's metadata begins with a reference to itself.
    return node
