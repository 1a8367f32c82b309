"""n-step returns, and Monte Carlo as their limit."""

from ..block import Block
from ..bootstrap import Bootstrap, Step
from ..estimates import Write
from ..staging import FLOAT, INT, Lanes, Variable, loop, when
from ..table import Table
from .base import TableCredit

_CELL, _REWARD, _DISCOUNT, _RECORD = range(4)


class NStep(TableCredit):
    """Q(s_t, a_t) moves toward r_t + γ r_{t+1} + ... + γⁿ⁻¹ r_{t+n-1} + γⁿ v(s_{t+n}).

    The last n steps lie in a ring. Whenever it fills, one backward pass turns each reward into the
    discounted sum from there to the ring's end. Any n rewards in a row are then one such sum plus
    the `head` of the next lap, so the cost of a step does not depend on n, and nothing is divided
    by γ or subtracted.
    """

    def __init__(self, table: Table, bootstrap: Bootstrap) -> None:
        super().__init__(table, bootstrap)
        space = self.space
        self._ring = space.reserve(self.job.n_step * _RECORD)
        self._position, self._laps = space.field(INT), space.field(INT)
        self._head, self._head_discount, self._ahead = space.field(), space.field(), space.field()

    def start_episode(self, lane: Block) -> None:
        self._start_lap(lane)
        self._laps[lane] = 0

    def learn(self, lanes: Block, step: Step) -> Write:
        record = self._record(lanes, self._position[lanes])
        self._ring.scatter(record + _CELL, step.cell.view(FLOAT), lanes.mask)
        self._ring.scatter(record + _REWARD, step.reward, lanes.mask)
        self._head[lanes] += self._head_discount[lanes] * step.reward
        self._head_discount[lanes] *= self.bootstrap.gamma[lanes]
        self._position[lanes] += 1
        self._ahead[lanes] = self.bootstrap.value(lanes, step)

        full = lanes.where(self._position[lanes] == self.job.n_step)
        for lane in full.one_by_one():
            self._sum_backward(lane, self.job.n_step)
        self._start_lap(full)
        self._laps[full] += 1
        ready = lanes.where(self._laps[lanes] > 0)
        return self._update(ready, self._position[lanes], self._after_lap(lanes))

    def flush(self, lane: Block) -> None:
        position = self._position[lane]
        with when(self._laps[lane] > 0):
            for waiting in loop(self.job.n_step, start=position + 1):
                self._update(lane, waiting, self._after_lap(lane))
        self._sum_backward(lane, position)
        for waiting in loop(position):
            self._update(lane, waiting, self._ahead[lane])

    def _record(self, lanes: Block, position: Lanes) -> Lanes:
        return self.space.base[lanes] + position * _RECORD

    def _start_lap(self, lanes: Block) -> None:
        self._position[lanes], self._head[lanes], self._head_discount[lanes] = 0, 0.0, 1.0

    def _after_lap(self, lanes: Block) -> Lanes:
        """The return from the end of the last full lap."""
        return self._head[lanes] + self._head_discount[lanes] * self._ahead[lanes]

    def _sum_backward(self, lane: Block, count: Lanes) -> None:
        gamma, total, discount = self.bootstrap.gamma[lane], Variable(0.0), Variable(1.0)
        for back in loop(count):
            record = self._ring.at(self._record(lane, count - 1 - back))
            record[_REWARD] = total.value = record[_REWARD] + gamma * total.value
            record[_DISCOUNT] = discount.value = gamma * discount.value

    def _update(self, lanes: Block, position: Lanes, rest: Lanes) -> Write:
        cell, rewards, discount = self._ring.records(self._record(lanes, position)).columns(_RECORD)
        return self.table.update(lanes, cell.view(INT), rewards + discount * rest)
