"""Write the code of one run, and have a fleet of runs go through it side by side.

Each run has a *lane*, and a *block* of neighbouring lanes is one vector. Within `together`, code is
cut into *stages*, each a short loop over the blocks. One block's instructions form a long chain in
which each waits for the last, but a short loop lets the processor work on many blocks at once.
Values that a later stage uses are saved and fetched unasked, so the cuts do not show in the code.

    with fleet.together():
        total.value += reward          # in every lane, a block at a time
        with only(ended):
            episodes.value += 1        # likewise, but it takes effect only where `ended`
        with alone(ended):
            ...                        # scalar code, once for each such lane

With a width of 1 there is one lane, and all this is plain scalar code.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from llvmlite import ir

from .emitter import (
    Code,
    builder,
    changed,
    emitter,
    end_of,
    has_avx512,
    in_prologue,
    keep_as_written,
    nested,
    on_stack,
    opaque,
    vector_of,
)
from .flow import Variable, loop, repeat, set_bits, when
from .lanes import BOOL, FLOAT, INT, Lanes, Operand, where

MAX_LANES = 64
"""One for each bit of a word."""


class Fleet:
    """Room for `capacity` runs, of which the first `count` are live.

    The idle lanes that fill the last block run whatever is done `together`, and nothing `alone`.
    """

    def __init__(self, width: int, capacity: int, count: Operand) -> None:
        self.width, self.capacity, self.count = width, capacity, Variable(count)
        self.n_repeats = 0
        """How many loops around stages have been opened."""
        emitter().fleet = self

    @contextmanager
    def together(self) -> Iterator[None]:
        """Run the body in every lane. At least one must be live."""
        if self.width == 1:
            yield
            return
        with changed(stage=None, depth=0):
            _Stage.begin()
            yield
            emitter().stage.end()

    @contextmanager
    def lane(self, position: Lanes) -> Iterator[None]:
        """Run the body in one lane."""
        # With no stage the position is a constant, which lets LLVM keep a lone run in registers.
        with nested(stage=_Stage(1, position.code) if self.width > 1 else None, mask=None):
            yield

    def live_bits(self) -> Lanes:
        """There must be a live lane."""
        return Lanes.of(-1).shifted_down(MAX_LANES - self.count.value)


class _Stage:
    """A loop over the blocks or, with a width of 1, code for the lane `first`."""

    def __init__(self, width: int, first: Code) -> None:
        self.width, self.first = width, first
        self.before: Code = None
        self.last: Code = None

    @staticmethod
    def begin() -> None:
        emit, fleet = builder(), emitter().fleet
        stage = emitter().stage = _Stage(fleet.width, INT(0))
        stage.before, body = emit.block, emit.append_basic_block("stage")
        emit.branch(body)
        emit.position_at_end(body)
        stage.first = emit.phi(INT)
        stage.first.add_incoming(INT(0), stage.before)

    def end(self) -> None:
        if emitter().depth:
            raise TypeError("a stage cannot end inside `when` or `loop`: use `only` or `rounds`")
        emit, after = builder(), builder().append_basic_block("staged")
        self.last, emitter().stage = emit.block, None
        following = emit.add(self.first, INT(self.width))
        self.first.add_incoming(following, self.last)
        more = Lanes(following) < emitter().fleet.count.value
        keep_as_written(emit.cbranch(more.code, self.first.parent, after))
        emit.position_at_end(after)

    @contextmanager
    def resumed(self) -> Iterator[None]:
        """Add to the end of this stage, though it is finished."""
        with changed(builder=end_of(self.last), stage=self, depth=0, mask=None):
            yield

    def hand_over(self, value: Lanes) -> Code:
        """A value that was made here, for use in the current stage."""
        now = emitter().stage
        if now is self:
            return value.original
        if self.width == 1 or now is None:
            raise TypeError("this value belongs to a lane that is no longer current: use a Field")
        return self.saved(value).read(now.first, now.width).original

    def saved(self, value: Lanes) -> Field:
        """A field that holds `value`, so as to save it only if none does already."""
        if (field := _home_of(value)) is None:
            with self.resumed():
                field = Field(value.dtype)
                field.value = value
            value.home = field, None
        return field


class Field:
    """A value for each lane, 0 at first."""

    def __init__(self, dtype: Code = FLOAT) -> None:
        self.dtype, self._n_writes = dtype, 0
        self._stored, capacity = INT if dtype == BOOL else dtype, emitter().fleet.capacity
        self._pointer = on_stack(self._stored, capacity)
        with in_prologue():
            self.write(INT(0), Lanes.of(0, dtype, capacity))

    @property
    def version(self) -> tuple[int, int]:
        """While this stays the same, a value read from the field can still be found there."""
        return self._n_writes, emitter().fleet.n_repeats

    @property
    def value(self) -> Lanes:
        value = self.read(*_block())
        value.home = self, self.version
        return value

    @value.setter
    def value(self, new: Operand) -> None:
        first, width = _block()
        new = Lanes.of(new, self.dtype, width)
        if (mask := emitter().mask) is not None:
            new = where(mask, new, self._read_to_blend(first, width))
        self.write(first, new)
        if not emitter().depth and (new.home is None or new.home[1] is not None):
            new.home = self, self.version

    def read(self, first: Code, width: int) -> Lanes:
        stored = Lanes(builder().load(self._address(first, width), align=8))
        return stored < 0 if self.dtype == BOOL else stored

    def _read_to_blend(self, first: Code, width: int) -> Lanes:
        """LLVM would turn a plain blend into a masked store, which AMD's AVX2 takes ages over."""
        if width == 1 or has_avx512():
            return self.read(first, width)
        with in_prologue():
            zero = Lanes(opaque(INT(0)))
        return self.read(builder().add(first, zero.code), width)

    def write(self, first: Code, values: Lanes) -> None:
        stored = where(values, -1, 0) if self.dtype == BOOL else values
        builder().store(stored.code, self._address(first, stored.width), align=8)
        self._n_writes += 1

    def _address(self, first: Code, width: int) -> Code:
        address = builder().gep(self._pointer, [first])
        return builder().bitcast(address, vector_of(self._stored, width).as_pointer())


def _block() -> tuple[Code, int]:
    """The first of the current lanes, and their number."""
    if (stage := emitter().stage) is not None:
        return stage.first, stage.width
    if emitter().fleet.width > 1:
        raise TypeError("a Field has a value only within `together` or `lane`")
    return INT(0), 1


def current_lane() -> Lanes:
    return Lanes(_block()[0])


def is_alone() -> bool:
    return emitter().stage is None or emitter().stage.width == 1


def cut() -> None:
    """Begin a new stage, where that is possible."""
    if not is_alone() and not emitter().depth:
        emitter().stage.end()
        _Stage.begin()


def one_by_one(*values: Lanes) -> list[list[Lanes]]:
    """Each value's lanes as scalars, for use as addresses or to be stored apart.

    Loading them from where an earlier stage saved them leaves the busy vector units free.
    """
    if any(_is_in_register(value) and value.width > 1 for value in values):
        cut()
    return [_scalars(value) for value in values]


def _is_in_register(value: Lanes) -> bool:
    """Whether this stage has worked it out, as opposed to just reading it from a field."""
    is_as_read = isinstance(value.original, ir.LoadInstr) and _home_of(value) is not None
    return value.stage is emitter().stage and not is_as_read


def _home_of(value: Lanes) -> Field | None:
    """A field that holds `value`."""
    if value.home is None:
        return None
    field, version = value.home
    # In a loop, a field may be changed further on and the value then be wanted again.
    is_stale = version is not None and (version != field.version or emitter().depth)
    return None if is_stale else field


def _scalars(value: Lanes) -> list[Lanes]:
    now = emitter().stage
    if value.width == 1 or value.stage is None or _is_in_register(value):
        return [value.lane(lane) for lane in range(value.width)]
    field = value.stage.saved(value)
    return [field.read(builder().add(now.first, INT(lane)), 1) for lane in range(now.width)]


@contextmanager
def only(condition: Lanes) -> Iterator[None]:
    """The body runs regardless, but changes fields and arrays only where `condition` holds."""
    with nested(mask=_and_mask(condition)):
        yield


def _and_mask(condition: Lanes | None) -> Lanes | None:
    mask: Lanes | None = emitter().mask
    return mask if condition is None else condition if mask is None else mask & condition


@contextmanager
def alone(condition: Lanes | None = None, likely: bool | None = None) -> Iterator[None]:
    """Run the body as scalar code, in each live lane that `condition` and `only` allow."""
    condition, fleet = _and_mask(condition), emitter().fleet
    if is_alone():
        with when(Lanes.of(True) if condition is None else condition, likely), changed(mask=None):
            yield
        return
    if condition is not None:
        condition = Lanes.of(condition, BOOL, fleet.width)
    emitter().stage.end()
    lanes = loop(fleet.count.value) if condition is None else set_bits(_live_where(condition))
    for position in lanes:
        with fleet.lane(position), changed(depth=0):
            yield
    _Stage.begin()


def _live_where(condition: Lanes) -> Lanes:
    stage: _Stage = condition.stage
    with changed(builder=end_of(stage.before)):
        bits = Variable(0)
    with stage.resumed():
        bits.value |= condition.bits() << Lanes(stage.first)
    return bits.value & emitter().fleet.live_bits()  # type: ignore[no-any-return]


def in_any_lane(condition: Lanes) -> Lanes:
    """One truth value for the whole fleet."""
    if is_alone():
        return condition
    emitter().stage.end()
    result = _live_where(condition) != 0
    _Stage.begin()
    return result


def each(
    compute: Callable[[], Lanes], dtype: Code = FLOAT, condition: Lanes | None = None
) -> Lanes:
    """What `compute` gives when run `alone`. Lanes that skip it get 0, or some earlier result."""
    if is_alone() and _and_mask(condition) is None:
        return compute()
    result = Variable(Lanes.of(0, dtype)) if is_alone() else Field(dtype)
    with alone(condition):
        result.value = compute()
    return result.value


def rounds(stop: Operand, unless: Callable[[], Lanes] | None = None) -> Iterator[Lanes]:
    """`loop`, around stages: all lanes finish a round before any begins the next."""
    was_alone = is_alone()
    if not was_alone:
        emitter().stage.end()
        emitter().fleet.n_repeats += 1
    counter = Variable(0)
    with repeat(lambda: (counter.value < stop) & (~unless() if unless else True)):
        number = counter.value
        if was_alone:
            yield number
        else:
            with emitter().fleet.together():
                yield number
        counter.value += 1
    if not was_alone:
        _Stage.begin()
