"""The learner's half of a step: learn from the last one, and choose the next action."""

from .block import Block
from .bootstrap import Bootstrap, Step
from .credit import credit_for
from .estimates import Estimates
from .exploration import Exploration
from .random import Stream
from .staging import INT, Lanes
from .table import Table
from .workspace import Part, Workspace


class Agent(Part):
    """Joins a table, a policy, a next-state rule and a way of assigning credit."""

    def __init__(self, space: Workspace, stream: Stream) -> None:
        super().__init__(space)
        self._stream = stream
        table = Table(space)
        self.estimates: Estimates = table
        self.exploration = Exploration(space)
        self._bootstrap = Bootstrap(space, table, self.exploration)
        self.credit = credit_for(table, self._bootstrap)
        self._cell = space.field(INT)  # of the last action

    def act(self, lanes: Block, reward: Lanes, state: Lanes, stepped: Lanes) -> Lanes:
        """Choose an action in `state`. The lanes that `stepped` there learn from that step."""
        exploration, bits = self.exploration, self._stream.bits(lanes)
        rate = exploration.arrive(lanes, state)
        values = self.estimates.row(lanes, state)
        step = Step(self._cell[lanes], reward, state, False, Lanes.of(0), values)
        if self._bootstrap.needs_action:
            action = exploration.behaviour(lanes, state, values, rate).draw(bits)
            self.credit.learn(lanes.where(stepped), step._replace(next_action=action))
        else:
            write = self.credit.learn(lanes.where(stepped), step)
            values = self.estimates.reread(lanes, state, values, write)
            action = exploration.behaviour(lanes, state, values, rate).draw(bits)
        self._cell[lanes] = self.estimates.cell(lanes, state, action)
        return action

    def terminate(self, lane: Block, reward: Lanes, state: Lanes) -> None:
        """Learn from a step with a terminal outcome."""
        self.credit.learn(lane, Step(self._cell[lane], reward, state, True, Lanes.of(0)))
