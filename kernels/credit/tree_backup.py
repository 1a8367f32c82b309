"""n-step returns for a target policy that differs from the one that acts."""

from ..block import Block
from ..bootstrap import Bootstrap, Step
from ..staging import FLOAT, INT, Lanes, Variable, loop, maximum, when, where
from ..table import Table
from .base import TableCredit


class TreeBackup(TableCredit):
    """G_t = r_t + γ (v(s') + π(a' | s') (G_{t+1} - Q(s', a'))), to a depth of n steps.

    The last n steps lie in a ring, each as its cell and its reward.
    """

    def __init__(self, table: Table, bootstrap: Bootstrap) -> None:
        super().__init__(table, bootstrap)
        self._ring = self.space.reserve(self.job.n_step * 2)
        self._count, self._newest = self.space.field(INT), self.space.field(INT)
        self._ahead = self.space.field()

    def start_episode(self, lane: Block) -> None:
        self._count[lane] = self._newest[lane] = 0

    def learn(self, lanes: Block, step: Step) -> None:
        following = self._newest[lanes] + 1
        self._newest[lanes] = where(following == self.job.n_step, 0, following)
        self._count[lanes] += 1
        record = self._record(lanes, 0)
        self._ring.scatter(record, step.cell.view(FLOAT), lanes.mask)
        self._ring.scatter(record + 1, step.reward, lanes.mask)
        self._ahead[lanes] = self.bootstrap.value(lanes, step)
        self._back_up(lanes.where(self._count[lanes] >= self.job.n_step), self.job.n_step)

    def flush(self, lane: Block) -> None:
        waiting = -maximum(-self._count[lane], 1 - self.job.n_step)
        for done in loop(waiting):
            self._back_up(lane, waiting - done)

    def _record(self, lanes: Block, age: Lanes | int) -> Lanes:
        position = self._newest[lanes] - age
        return (
            self.space.base[lanes] + where(position < 0, position + self.job.n_step, position) * 2
        )

    def _back_up(self, lanes: Block, depth: Lanes) -> None:
        """Update the pair that was left `depth` steps ago."""
        with when(Lanes.of(True) if lanes.mask is None else lanes.mask.any()):
            gamma = self.bootstrap.gamma[lanes]
            newest, reward = self._step(lanes, 0)
            cell, target = Variable(newest), Variable(reward + gamma * self._ahead[lanes])
            for age in loop(depth, start=1):
                state, action = self.table.state_and_action(lanes, cell.value)
                expected, probability = self.bootstrap.branch(lanes, state, action)
                surprise = target.value - self.table.entries[cell.value]
                cell.value, reward = self._step(lanes, age)
                target.value = reward + gamma * (expected + probability * surprise)
            self.table.update(lanes, cell.value, target.value)

    def _step(self, lanes: Block, age: Lanes | int) -> tuple[Lanes, Lanes]:
        cell, reward = self._ring.records(self._record(lanes, age)).pair(0)
        return maximum(cell.view(INT), self.space.base[lanes]), reward  # Valid even if unwritten.
