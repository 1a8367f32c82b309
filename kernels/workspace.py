"""What the parts of a learner share: the job, the runs in flight, their memory and their clocks."""

from __future__ import annotations

from collections.abc import Iterator

from .block import Block, Field
from .job import CHUNK, MAX_LANES, SETTINGS, Job, Status, Variant
from .staging import FLOAT, INT, Array, Lanes, Operand, Variable, either, loop, set_bits, where
from .staging.emitter import Code


class Part:
    """A piece of a learner that keeps state for each run. Its hooks get a single lane."""

    def __init__(self, space: Workspace) -> None:
        self.space, self.job, self.variant = space, space.job, space.variant
        space.parts.append(self)

    def start_run(self, lane: Block) -> None:
        pass

    def start_episode(self, lane: Block) -> None:
        pass

    def end_run(self, lane: Block) -> None:
        pass

    def end_job(self) -> None:
        pass


class Workspace:
    """Live runs fill the lowest lanes. A lane takes the next run from the queue when its own ends.

    The lanes that pad the last block keep stepping, from fields that are all 0. Whatever they
    index must be valid, and whatever writes to memory must be masked by `alive` or more strictly.
    """

    def __init__(self, variant: Variant, job: Job) -> None:
        self.variant, self.job = variant, job
        self.parts: list[Part] = []
        self._fields: list[Field] = []
        self._copied_settings: list[tuple[Field, tuple[str, ...]]] = []
        self._lane_words = Lanes.of(0)
        self.n_live = Variable(job.n_lanes)
        self.tick = Variable(0)  # Every live run takes one step in each tick.
        self.alive = self.field(INT)
        self.base = self.field(INT)  # where this lane's share of each reserved array begins
        self.cell, self.seed_index = self.field(INT), self.field(INT)
        self.row = self.field(INT)  # of the outputs
        self.run_began = self.field(INT)
        self.episode = self.field(INT)  # counts from 0
        self.deadline = self.field(INT)  # the tick at which the run next needs attention

    def field(self, dtype: Code = FLOAT) -> Field:
        self._fields.append(Field(dtype, MAX_LANES if self.variant.width > 1 else 1))
        return self._fields[-1]

    def setting(self, *path: str) -> Field:
        """A field that holds each run's value of an entry of SETTINGS."""
        field = self.field(_locate(path)[1])
        self._copied_settings.append((field, path))
        return field

    def read_setting(self, lanes: Block, *path: str) -> Lanes:
        """Look an entry of SETTINGS up, which is slower than keeping it in a field."""
        offset, dtype = _locate(path)
        return self.job.settings.view(dtype)[self.cell[lanes] * (SETTINGS.itemsize // 8) + offset]

    def reserve(self, size: Lanes, dtype: Code = FLOAT) -> Array:
        """Give every lane `size` words, from index `base[lane]` on, in whole chunks."""
        array = self.job.memory.view(dtype).at(self._lane_words)
        self._lane_words += (size + (CHUNK - 1)) & -CHUNK
        return array

    def clear(self, lane: Block, array: Array, size: Lanes) -> None:
        """Zero a lane's share of a reserved array."""
        for offset in loop(size, step=CHUNK):
            array.store(self.base[lane] + offset, Lanes.of(0, array.dtype, CHUNK))

    def steps(self, lanes: Block) -> Lanes:
        """How many steps each run has taken."""
        return self.tick.value - self.run_began[lanes]

    def diverge(self, lanes: Block) -> None:
        self.deadline[lanes] = -1

    def has_diverged(self, lane: Block) -> Lanes:
        return self.deadline[lane] < 0 if self.variant.may_diverge else Lanes.of(False)

    def may_go_on(self) -> Lanes:
        return self.job.stop.shared(0) == 0

    def has_work(self) -> Lanes:
        return (self.n_live.value > 0) & self.may_go_on()

    def lane(self, position: Lanes) -> Block:
        # A constant position lets LLVM keep a lone run in registers.
        return Block(position if self.variant.width > 1 else Lanes.of(0))

    def blocks(self) -> Iterator[Block]:
        """Loop over the live runs, a vector at a time."""
        width = self.variant.width
        for first in loop(self.n_live.value, step=width) if width > 1 else [Lanes.of(0)]:
            yield Block(first, width)

    def among(self, bits: Lanes) -> Iterator[Block]:
        """Loop over the live runs whose bits are set, one at a time."""
        if self.variant.width == 1:
            yield from Block(Lanes.of(0), mask=bits != 0).one_by_one()
        else:
            yield from map(Block, set_bits(bits & self.live_bits()))

    def live_bits(self) -> Lanes:
        return where(self.n_live.value > 0, -1 >> (MAX_LANES - self.n_live.value), 0)

    def open(self) -> Variable:
        """Report the memory that the parts need, and give the bits of the lanes, all vacant."""
        self._lane_words |= CHUNK  # An odd number of cache lines spreads lanes over the cache.
        self.job.status[Status.LANE_WORDS.value] = self._lane_words
        vacant = Variable(0)
        for position in loop(self.job.n_lanes):
            self.base[self.lane(position)] = position * self._lane_words
            vacant.value |= 1 << position
        return vacant

    def refill(self, vacant: Variable) -> None:
        """Start a run in each vacant lane or, once the queue is empty, close the gap."""
        for position in set_bits(vacant.value):
            run = self.job.queue.take_ticket(0)
            with either(run < self.job.n_cells * self.job.n_seeds) as (more, no_more):
                with more:
                    self._start_run(self.lane(position), run)
                with no_more:
                    self._retire(self.lane(position))
        vacant.value = 0

    def start_episode(self, lane: Block, number: Operand) -> None:
        self.episode[lane] = number
        for part in self.parts:
            part.start_episode(lane)

    def end_run(self, lane: Block) -> None:
        self.job.diverged[self.row[lane]] = self.has_diverged(lane).to(INT)
        for part in self.parts:
            part.end_run(lane)

    def _start_run(self, lane: Block, run: Lanes) -> None:
        # Neighbours in the queue differ in cell, so that slow cells are spread over the threads.
        self.cell[lane], self.seed_index[lane] = run % self.job.n_cells, run // self.job.n_cells
        self.row[lane] = self.read_setting(lane, "first_row") + self.seed_index[lane]
        self.alive[lane], self.run_began[lane], self.deadline[lane] = 1, self.tick.value, 0
        for field, path in self._copied_settings:
            field[lane] = self.read_setting(lane, *path)
        for part in self.parts:
            part.start_run(lane)
        self.start_episode(lane, 0)

    def _retire(self, lane: Block) -> None:
        self.n_live.value -= 1
        last = self.lane(self.n_live.value)
        for field in self._fields:
            field[lane], field[last] = field[last], 0


def _locate(path: tuple[str, ...]) -> tuple[int, Code]:
    """The position in words and the type of an entry of SETTINGS."""
    entry, offset = SETTINGS, 0
    for name in path:
        assert entry.fields is not None
        offset += entry.fields[name][1] // 8
        entry = entry[name]
    return offset, FLOAT if entry.kind == "f" else INT
