"""Learning that waits for the end of the episode."""

from ..block import Block
from ..bootstrap import Step
from ..staging import FLOAT, INT, Lanes, Variable, repeat
from ..workspace import Workspace
from .base import Credit


class Deferred(Credit):
    """Keeps an episode's steps while Q stays frozen, then passes them on from first to last."""

    def __init__(self, space: Workspace, credit: Credit) -> None:
        super().__init__(space)
        self._credit = credit
        self._steps, self._count = space.reserve(self.job.max_steps * 3, INT), space.field(INT)

    def start_episode(self, lane: Block) -> None:
        self._count[lane] = 0

    def learn(self, lanes: Block, step: Step) -> None:
        record = self.space.base[lanes] + self._count[lanes] * 3
        ahead = step.next_action << 32 | step.next_state << 1 | Lanes.of(step.terminated).to(INT)
        for offset, word in enumerate([step.cell, step.reward.view(INT), ahead]):
            self._steps.scatter(record + offset, word, lanes.mask)
        self._count[lanes] += 1

    def flush(self, lane: Block) -> None:
        done = Variable(0)
        with repeat(lambda: (done.value < self._count[lane]) & self.space.may_go_on()):
            record = self.space.base[lane] + done.value * 3
            cell, reward, ahead = self._steps.records(record).columns(3)
            next_state, terminated = (ahead & (2**32 - 1)) >> 1, (ahead & 1) != 0
            step = Step(cell, reward.view(FLOAT), next_state, terminated, ahead >> 32)
            self._credit.learn(lane, step)
            done.value += 1
        self._credit.flush(lane)
