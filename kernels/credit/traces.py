"""Eligibility traces."""

from ..block import Block
from ..bootstrap import Bootstrap, Step
from ..staging import INT, Lanes, Variable, loop, when, where
from ..table import Table
from .base import TableCredit

NEGLIGIBLE = 1e-12
"""Smaller traces are dropped, so the cost of a step does not depend on the number of states."""


class Traces(TableCredit):
    """z ← c z; z(s, a) ← z(s, a) + 1, or 1 if replacing; Q ← Q + α δ z.

    δ = r + γ v(s') - Q(s, a), and c = γλ on policy. Watkins's Q(λ) has c = 0 unless a is greedy,
    and a given target policy has c = γλ π(a | s). Each run lists only the cells that have a trace.
    """

    def __init__(self, table: Table, bootstrap: Bootstrap) -> None:
        super().__init__(table, bootstrap)
        space = self.space
        self._cells, self._traces = space.reserve(table.size, INT), space.reserve(table.size)
        self._count, self._trace_decay = space.field(INT), space.setting("trace_decay")

    def start_episode(self, lane: Block) -> None:
        self._count[lane] = 0

    def learn(self, lanes: Block, step: Step) -> None:
        error = self.bootstrap.target(lanes, step) - self.table.entries[step.cell]
        decay = self._decay(lanes, step.cell)
        self.table.visit(lanes, step.cell)
        for lane in lanes.one_by_one():
            self._spread(lane, *(lanes.share_of(lane, each) for each in (step.cell, error, decay)))

    def _decay(self, lanes: Block, cell: Lanes) -> Lanes:
        decay = self.bootstrap.gamma[lanes] * self._trace_decay[lanes]
        if self.variant.target == "behaviour":
            return decay
        _, probability = self.bootstrap.branch(lanes, *self.table.state_and_action(lanes, cell))
        if self.variant.target == "greedy":
            return where(probability > 0, decay, 0)
        return decay * probability

    def _spread(self, lane: Block, visited: Lanes, error: Lanes, decay: Lanes) -> None:
        cells, traces = (array.at(self.space.base[lane]) for array in (self._cells, self._traces))
        kept, own_trace = Variable(0), Variable(1.0)

        def credit(cell: Lanes, trace: Lanes) -> None:
            change = self.table.alpha(lane, cell) * (error * trace)
            self.table.write(lane, cell, self.table.entries[cell] + change)
            cells[kept.value], traces[kept.value] = cell, trace
            kept.value += 1

        for position in loop(self._count[lane]):
            cell, trace = cells[position], traces[position] * decay
            if self.variant.credit == "accumulating":
                own_trace.value = where(cell == visited, trace + 1.0, own_trace.value)
            with when((cell != visited) & (trace >= NEGLIGIBLE), likely=True):
                credit(cell, trace)
        credit(visited, own_trace.value)
        self._count[lane] = kept.value
