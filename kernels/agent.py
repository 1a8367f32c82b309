"""The learner's half of a step: learn from the last one, and choose the next action."""

from collections.abc import Callable
from typing import Any

from .block import Block
from .bootstrap import Bootstrap, Step
from .credit import Credit, credit_for
from .estimates import Estimates
from .exploration import Exploration
from .job import Variant
from .random import Stream
from .staging import INT, Lanes
from .table import Table
from .workspace import Part, Workspace


def _learning(
    variant: Variant,
) -> tuple[Callable[[Workspace], Estimates], Callable[[Any, Bootstrap], Credit]]:
    if variant.network is None:
        return Table, credit_for
    from .network import NetworkValues, descent_for

    return NetworkValues, descent_for


class Agent(Part):
    """Joins a table or a network, a policy, a next-state rule and a way of assigning credit."""

    def __init__(self, space: Workspace, stream: Stream) -> None:
        super().__init__(space)
        self._stream = stream
        estimates_for, credit_for = _learning(space.variant)
        self.estimates = estimates_for(space)
        self.exploration = Exploration(space)
        self._bootstrap = Bootstrap(space, self.estimates, self.exploration)
        self.credit = credit_for(self.estimates, self._bootstrap)
        self._cell = space.field(INT)  # of the last action

    def start_run(self, lane: Block) -> None:
        # Before its first step a run learns nothing, but reads along with the rest of its block.
        self._cell[lane] = self.estimates.cell(lane, Lanes.of(0), Lanes.of(0))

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
