"""Updates of the pair just left."""

from functools import partial

from ..block import Block
from ..bootstrap import Bootstrap, Step
from ..estimates import Write
from ..exploration import Greedy
from ..random import Purpose, Stream
from ..staging import Lanes, where
from ..table import Table, TableRow
from .base import TableCredit


class OneStep(TableCredit):
    """Q(s, a) ← Q(s, a) + α (r + γ v(s') - Q(s, a))."""

    def learn(self, lanes: Block, step: Step) -> Write:
        return self.table.update(lanes, step.cell, self.bootstrap.target(lanes, step))


class DoubleStep(TableCredit):
    """Q₁(s, a) moves toward r + γ Q₂(s', argmax Q₁(s', ·)), after a coin says which is Q₁."""

    def __init__(self, table: Table, bootstrap: Bootstrap) -> None:
        super().__init__(table, bootstrap)
        self._stream = Stream(self.space, Purpose.LEARNING)

    def learn(self, lanes: Block, step: Step) -> Write:
        bits = self._stream.bits(lanes)
        swapped, stride = bits < 0, self.table.stride
        row = step.next_values or self.table.row(lanes, step.next_state)
        assert isinstance(row, TableRow)
        first, second = row.copies
        own = second.map(partial(where, swapped), first)
        ahead = first.map(partial(where, swapped), second).at(Greedy(own).draw(bits))
        ahead = where(Lanes.of(step.terminated, width=lanes.width), 0.0, ahead)
        target = step.reward + self.bootstrap.gamma[lanes] * ahead
        return self.table.update(lanes, step.cell + where(swapped, stride, 0), target)
