"""Dyna: learning from remembered steps as well as from real ones."""

from ..block import Block
from ..bootstrap import Step
from ..random import Purpose, Stream, below
from ..staging import INT, Lanes, Variable, repeat
from ..table import Table
from .base import Credit


class Planning(Credit):
    """After each real step, learns from `planning_steps` more, drawn from a model.

    The model keeps each pair's latest outcome. A planned step draws a state that has been left
    before, then an action that has been taken there.
    """

    def __init__(self, table: Table, credit: Credit) -> None:
        space = table.space
        super().__init__(space)
        self._table, self._credit = table, credit
        self._stream = Stream(space, Purpose.PLANNING)
        self._states, self._n_states = space.reserve(self.job.n_states, INT), space.field(INT)
        self._n_tried = space.reserve(self.job.n_states, INT)
        self._tried = space.reserve(table.size, INT)  # for each state, the cells of those actions
        self._rewards = space.reserve(table.size)
        self._destinations = space.reserve(table.size, INT)  # 0 for a pair never tried

    def start_run(self, lane: Block) -> None:
        self._n_states[lane] = 0
        self.space.clear(lane, self._n_tried, self.job.n_states)
        self.space.clear(lane, self._destinations, self._table.size)

    def learn(self, lanes: Block, step: Step) -> None:
        self._credit.learn(lanes, step)
        self._remember(lanes, step)
        done = Variable(0)
        with repeat(lambda: (done.value < self.job.planning_steps) & self.space.may_go_on()):
            self._credit.learn(lanes, self._recall(lanes))
            done.value += 1

    def _remember(self, lanes: Block, step: Step) -> None:
        for lane in lanes.where(self._destinations[step.cell] == 0).one_by_one():
            cell, base = lanes.share_of(lane, step.cell), self.space.base[lane]
            state, action = self._table.state_and_action(lane, cell)
            n_tried = self._n_tried[base + state]
            self._tried[cell - action + n_tried] = cell
            self._n_tried[base + state] = n_tried + 1
            first_visit = lane.where(n_tried == 0)
            self._states.scatter(base + self._n_states[lane], state, first_visit.mask)
            self._n_states[first_visit] += 1
        destination = step.next_state << 2 | Lanes.of(step.terminated).to(INT) << 1 | 1
        self._destinations.scatter(step.cell, destination, lanes.mask)
        self._rewards.scatter(step.cell, step.reward, lanes.mask)

    def _recall(self, lanes: Block) -> Step:
        base, bits = self.space.base[lanes], self._stream.bits(lanes)
        state = self._states[base + below(bits, self._n_states[lanes])]
        choice = below(bits >> 32, self._n_tried[base + state])
        cell = self._tried[self._table.cell(lanes, state, choice)]
        destination = self._destinations[cell]
        terminated = (destination & 2) != 0
        return Step(cell, self._rewards[cell], destination >> 2, terminated, Lanes.of(0))
