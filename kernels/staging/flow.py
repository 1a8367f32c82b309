"""Variables, branches and loops that exist at run time. Conditions and counters are scalars."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from .emitter import builder, emitter, keep_as_written, nested, on_stack, opaque
from .lanes import INT, Lanes, Operand

Branch = AbstractContextManager[None]


class Variable:
    """A value that a run-time branch or loop may change. One that outlasts a stage is a `Field`."""

    def __init__(self, initial: Operand, width: int = 1) -> None:
        if not isinstance(initial, Lanes) or initial.width < width:
            initial = Lanes.of(initial, width=width)
        self._dtype, self._width, self._stage = initial.dtype, initial.width, emitter().stage
        self._pointer = on_stack(initial.code.type)
        self.value = initial

    @property
    def value(self) -> Lanes:
        if self._stage not in (None, emitter().stage):
            raise TypeError("this Variable was made in another stage: use a Field")
        return Lanes(builder().load(self._pointer))

    @value.setter
    def value(self, new: Operand) -> None:
        builder().store(Lanes.of(new, self._dtype, self._width).code, self._pointer)


@contextmanager
def _nested(branch: Branch) -> Iterator[None]:
    with branch, nested(depth=emitter().depth + 1):
        yield


def when(condition: Lanes, likely: bool | None = None) -> Branch:
    """`with when(condition):` is `if condition:`."""
    return _nested(builder().if_then(condition.code, likely))


@contextmanager
def either(condition: Lanes, likely: bool | None = None) -> Iterator[tuple[Branch, Branch]]:
    """`with either(condition) as (yes, no):` gives a `with` block for each case."""
    with builder().if_else(condition.code, likely) as (yes, no):
        yield _nested(yes), _nested(no)


def which(conditions: list[Lanes]) -> Lanes:
    """The position of the first condition that holds, or else of the last.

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
    with nested(depth=emitter().depth + 1):
        emit.cbranch(condition().code, body, after)
        emit.position_at_end(body)
        yield
    keep_as_written(emit.branch(test))
    emit.position_at_end(after)


def loop(stop: Operand, start: Operand = 0, step: int = 1) -> Iterator[Lanes]:
    """`for i in loop(stop):` counts upward at run time; Python runs the body once."""
    counter = Variable(start)
    with repeat(lambda: counter.value < stop):
        yield counter.value
        counter.value += step


def set_bits(bits: Lanes) -> Iterator[Lanes]:
    """Loop over the positions of the bits that are set, from the lowest up."""
    left = Variable(bits)
    with repeat(lambda: left.value != 0):
        position = left.value.lowest_bit()
        left.value &= left.value - 1
        yield position
