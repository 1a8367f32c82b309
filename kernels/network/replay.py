"""A ring of a run's latest transitions, at 16 bytes each."""

from ..learning.routines import Step
from ..runtime.workspace import Part, Workspace, pack, unpack
from ..staging import FLOAT, FLOAT32, INT, Lanes, minimum, where


class ReplayBuffer(Part):
    """An entry is two words: the pair and the next state, then the next action and the reward."""

    def __init__(self, space: Workspace, capacity: Lanes) -> None:
        super().__init__(space)
        self._capacity, self._words = capacity, space.reserve(capacity * 2)
        self._next, self.count = space.field(INT), space.field(INT)

    def start_run(self) -> None:
        self._next.value = self.count.value = 0

    def add(self, step: Step) -> None:
        entry = self._words.at(self._next.value * 2)
        entry[0] = pack(step.state * self.space.n_actions + step.action, step.next_state)
        entry[1] = pack(step.next_action, Lanes.of(0))
        entry.view(FLOAT32)[2] = step.reward.to(FLOAT32)
        following = self._next.value + 1
        self._next.value = where(following < self._capacity, following, 0)
        self.count.value = minimum(self.count.value + 1, self._capacity)

    def __getitem__(self, position: Lanes) -> Step:
        entry, n_actions = self._words.at(position * 2), self.space.n_actions
        (pair, next_state), reward = unpack(entry[0]), entry.view(FLOAT32)[2].to(FLOAT)
        ahead = next_state, next_state == self.space.end, unpack(entry[1])[0]
        return Step(pair // n_actions, pair % n_actions, reward, *ahead)
