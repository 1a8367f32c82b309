"""A ring of a run's latest transitions, at 16 bytes each."""

from ..block import Block
from ..bootstrap import Step
from ..staging import FLOAT, FLOAT32, INT, Lanes, minimum, where
from ..workspace import Part, Workspace


class Replay(Part):
    """An entry is two words: cell and destination, then the next action and a float32 reward."""

    def __init__(self, space: Workspace, capacity: Lanes) -> None:
        super().__init__(space)
        self._capacity, self._words = capacity, space.reserve(capacity * 2, INT)
        self._next, self.count = space.field(INT), space.field(INT)

    def start_run(self, lane: Block) -> None:
        self._next[lane] = self.count[lane] = 0

    def add(self, lane: Block, step: Step) -> None:
        entry = self._words.at(self._next[lane] * 2)
        entry[0] = step.cell << 32 | step.next_state << 1 | Lanes.of(step.terminated).to(INT)
        entry[1] = step.next_action << 32
        entry.view(FLOAT32)[2] = step.reward.to(FLOAT32)
        following = self._next[lane] + 1
        self._next[lane] = where(following < self._capacity, following, 0)
        self.count[lane] = minimum(self.count[lane] + 1, self._capacity)

    def __getitem__(self, position: Lanes) -> Step:
        entry = self._words.at(position * 2)
        word, reward = entry[0], entry.view(FLOAT32)[2].to(FLOAT)
        return Step(word >> 32, reward, (word & (2**32 - 1)) >> 1, (word & 1) != 0, entry[1] >> 32)
