"""Sample a transition, in constant time, from the slots that `slots.py` lays out."""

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

    def start(self, lane: Block) -> Lanes:
        """Draw the first state of an episode."""
        slots, count = self._job.start_slots, self._job.n_start_slots
        destination = Variable(slots[0])
        with when(count > 1):
            destination.value = self._from_slots(lane, slots, Lanes.of(0), count, 1)[0]
        return destination.value >> 1

    def step(self, lanes: Block, pair: Lanes) -> Outcome:
        """Draw what follows `pair`, which is state * n_actions + action."""
        job, n_floats = self._job, 1 + self._variant.noisy
        if self._variant.outcomes == "single":
            words = job.slots.view(FLOAT).records(pair * (1 + n_floats)).columns(1 + n_floats)
            destination, floats = words[0].view(INT), words[1:]
        else:
            if self._variant.outcomes == "even":
                first, count = pair * job.slots_per_pair, job.slots_per_pair
            else:
                first, end = job.spans.records(pair).pair(0)
                count = end - first
            destination, floats = self._from_slots(lanes, job.slots, first, count, n_floats)
        reward = floats[0]
        if self._variant.noisy:
            reward += floats[1] * self._stream.normal(lanes)
        return Outcome(reward, destination >> 1, (destination & 1) != 0)

    def _from_slots(
        self, lanes: Block, slots: Array, first: Lanes, count: Lanes, n_floats: int
    ) -> tuple[Lanes, list[Lanes]]:
        """Walker's alias method: a point on [0, count) picks a slot, and one of its two sides."""
        point = uniform(self._stream.bits(lanes)) * count.to(FLOAT)
        size = 2 + 2 * n_floats
        slot = slots.view(FLOAT).records((first + point.to(INT)) * size)
        border, destinations, *floats = slot.columns(size)
        own, both = point < border, destinations.view(INT)
        destination = where(own, both & (2**32 - 1), both >> 32)
        return destination, [where(own, *floats[i : i + 2]) for i in range(0, len(floats), 2)]
