"""Sample a transition, in constant time, from the slots that `slots.py` lays out."""

from collections.abc import Callable
from typing import NamedTuple

from .block import Block
from .random import Stream, uniform
from .staging import FLOAT, INT, Array, Lanes, Variable, when, where
from .workspace import Workspace


class Outcome(NamedTuple):
    reward: Lanes
    next_state: Lanes
    terminated: Lanes


class World:
    """The environment, as the runs meet it."""

    def __init__(self, space: Workspace, stream: Stream) -> None:
        self._job, self._variant, self._stream = space.job, space.variant, stream
        self._n_floats = 1 + space.variant.noisy

    def start(self, lane: Block) -> Lanes:
        """Draw the first state of an episode."""
        slots, count = self._job.start_slots, self._job.n_start_slots
        destination = Variable(slots[0])
        with when(count > 1):
            draw = _draw(self._stream.bits(lane), Lanes.of(0), count, 1)
            destination.value = _side_of(slots, *draw, 1)[0]
        return destination.value >> 1

    def step(self, lanes: Block, pair: Lanes) -> Outcome:
        """Draw what follows `pair`, which is state * n_actions + action."""
        slot, point = self._find(pair, lambda: self._stream.bits(lanes))
        if point is None:
            words = self._job.slots.view(FLOAT).records(slot).columns(1 + self._n_floats)
            destination, floats = words[0].view(INT), words[1:]
        else:
            destination, floats = _side_of(self._job.slots, slot, point, self._n_floats)
        reward = floats[0]
        if self._variant.noisy:
            reward += floats[1] * self._stream.normal(lanes)
        return Outcome(reward, destination >> 1, (destination & 1) != 0)

    def prefetch(self, lanes: Block, pair: Lanes) -> None:
        """Start fetching what `step` will read."""
        self._job.slots.prefetch(self._find(pair, lambda: self._stream.peek(lanes))[0])

    def _find(self, pair: Lanes, bits: Callable[[], Lanes]) -> tuple[Lanes, Lanes | None]:
        """Where the slot to read begins and, if it has two sides, the point that picks one."""
        if self._variant.outcomes == "single":
            return pair * (1 + self._n_floats), None
        if self._variant.outcomes == "even":
            first, count = pair * self._job.slots_per_pair, self._job.slots_per_pair
        else:
            first, end = self._job.spans.records(pair).pair(0)
            count = end - first
        return _draw(bits(), first, count, self._n_floats)


def _draw(bits: Lanes, first: Lanes, count: Lanes, n_floats: int) -> tuple[Lanes, Lanes]:
    """Walker's alias method: a point on [0, count) picks a slot, and one of its two sides."""
    point = uniform(bits) * count.to(FLOAT)
    return (first + point.to(INT)) * (2 + 2 * n_floats), point


def _side_of(slots: Array, slot: Lanes, point: Lanes, n_floats: int) -> tuple[Lanes, list[Lanes]]:
    border, destinations, *floats = slots.view(FLOAT).records(slot).columns(2 + 2 * n_floats)
    own, both = point < border, destinations.view(INT)
    destination = where(own, both & (2**32 - 1), both >> 32)
    return destination, [where(own, *floats[i : i + 2]) for i in range(0, len(floats), 2)]
