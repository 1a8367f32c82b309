"""Sample a transition, in constant time, from the slots that `slots.py` lays out."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from ..runtime.random import Stream, uniform
from ..runtime.workspace import Part, Workspace, times
from ..staging import FLOAT, INT, Array, Field, Lanes, Variable, minimum, when, where


class WorldKind(NamedTuple):
    outcomes: Literal["single", "even", "ragged"]
    """One for each pair, the same number of slots for each, or a span of slots for each."""
    noisy: bool
    is_packed: bool = False
    names_ends: bool = False
    """A terminal destination tells the state that it led to, which costs a little to strip."""


class Aim(NamedTuple):
    """The slot that a step will read and, if it has two sides, the point that picks one."""

    slot: Lanes
    point: Lanes | None


class Outcome(NamedTuple):
    reward: Lanes
    next_state: Lanes
    """`Workspace.end` if it is terminal."""
    terminated: Lanes
    destination: Lanes


class World(Part):
    """Inputs have an entry for each phase of each problem. A run goes on to the next in time."""

    def __init__(self, space: Workspace, kind: WorldKind, stream: Stream) -> None:
        super().__init__(space)
        self._kind, self._stream, self._n_floats = kind, stream, 1 + kind.noisy
        self._memory = space.inputs.arrays("slots", INT)[0]
        self._state_bits = (2 << space.n_states.highest_bit()) - 1
        self._phase = space.address(lambda: space.of_cell("first_phases", INT))
        self._of_phase: dict[Field, Array] = {}
        self._slots, self._starts = self._several("slots"), self._several("start_slots")
        self._n_starts, self._phase_ends = self._one("n_starts"), self._one("phase_ends")
        if kind.outcomes == "even":
            self._per_pair = self._one("slots_per_pair")
        if kind.outcomes == "ragged":
            self._spans = self._several("spans")

    def _one(self, name: str) -> Field:
        return self._by_phase(self.space.inputs.array(name, INT))

    def _several(self, name: str) -> Field:
        return self._by_phase(self.space.inputs.arrays(name, INT)[1])

    def _by_phase(self, values: Array) -> Field:
        field = self.space.address(lambda: values[self._phase.value])
        self._of_phase[field] = values
        return field

    def sooner_of(self, tick: Lanes) -> Lanes:
        """`tick`, or an earlier one at which the world changes."""
        return minimum(tick, self.space.run_began.value + self._phase_ends.value)

    def change_if_due(self) -> None:
        with when(self.space.steps == self._phase_ends.value, likely=False):
            self._phase.value += 1
            for field, values in self._of_phase.items():
                field.value = values[self._phase.value]

    def start(self, bits: Callable[[], Lanes]) -> Lanes:
        """Draw the first state of an episode."""
        state, count = Variable(self._memory[self._starts.value]), self._n_starts.value
        with when(count > 1):
            state.value = self._read(_draw(bits(), self._starts.value, Lanes.of(0), count, 4), 1)[0]
        return state.value

    def aim(self, state: Lanes, action: Lanes) -> Aim:
        pair = self.space.place(state, self.space.n_actions, action) - self.space.base
        if self._kind.outcomes == "single":
            return Aim(self._slots.value + times(pair, 1 + self._n_floats), None)
        if self._kind.outcomes == "even":
            first, count = times(pair, self._per_pair.value), self._per_pair.value
        else:
            first, end = self._memory.at(self._spans.value + pair).columns(2)
            count = end - first
        words = 2 if self._kind.is_packed else 2 + 2 * self._n_floats
        return _draw(self._stream.bits(), self._slots.value, first, count, words)

    def prefetch(self, aim: Aim) -> None:
        self._memory.at(aim.slot).prefetch()

    def move(self, aim: Aim) -> Outcome:
        is_packed = self._kind.is_packed
        destination, floats = self._unpack(aim) if is_packed else self._read(aim, self._n_floats)
        reward = floats[0] + floats[1] * self._stream.normal() if self._kind.noisy else floats[0]
        if not self._kind.names_ends:
            return Outcome(reward, destination, destination == self.space.end, destination)
        terminated = destination >= self.space.end
        return Outcome(
            reward, where(terminated, self.space.end, destination), terminated, destination
        )

    def _unpack(self, aim: Aim) -> tuple[Lanes, list[Lanes]]:
        assert aim.point is not None
        border, both = self._memory.at(aim.slot).columns(2)
        half = where(aim.point < border.view(FLOAT), both, both.shifted_down(32))
        destination = half & self._state_bits
        return destination, [((half ^ destination) << 32).view(FLOAT)]

    def _read(self, aim: Aim, n_floats: int) -> tuple[Lanes, list[Lanes]]:
        slot = self._memory.view(FLOAT).at(aim.slot)
        if aim.point is None:
            destination, *floats = slot.columns(1 + n_floats)
            return destination.view(INT), floats
        border, destinations, *floats = slot.columns(2 + 2 * n_floats)
        own, both = aim.point < border, destinations.view(INT)
        destination = where(own, both.low_half(), both.shifted_down(32))
        return destination, [where(own, *floats[i : i + 2]) for i in range(0, len(floats), 2)]


def _draw(bits: Lanes, slots: Lanes, first: Lanes, count: Lanes, words: int) -> Aim:
    """Walker's alias method: a point on [0, count) picks a slot, and one of its two sides."""
    point = uniform(bits) * count.count_to_float()
    return Aim(slots + times(first + point.to_small_int(), words), point)
