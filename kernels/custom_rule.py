"""Call a user's next-state rule, which is a scalar Numba function, once for each lane."""

from .block import Block
from .job import ILLEGAL, CustomRule
from .row import MAX_VECTOR_ACTIONS, Row
from .staging import FLOAT, INT, Array, Lanes, Variable, call
from .targets import NextState
from .workspace import Workspace


class CustomValue:
    """The rule sees the legal actions alone, so that it need not know about masks."""

    def __init__(self, space: Workspace, rule: CustomRule) -> None:
        self._space, self._rule = space, rule
        size = space.variant.n_actions
        self._values, self._probabilities = (
            Array.local(FLOAT, size)
            if size <= MAX_VECTOR_ACTIONS
            else space.reserve(Lanes.of(size))
            for _ in range(2)
        )

    def value(self, lanes: Block, ahead: NextState) -> Lanes:
        values = probabilities = ahead.values.spilled()
        if self._rule.needs_policy:
            probabilities = ahead.policy().probabilities().spilled()
        results = Array.local(FLOAT, lanes.width)
        results.store(0, Lanes.of(0.0, width=lanes.width))
        for lane in lanes.one_by_one():
            position = lane.first - lanes.first
            action = lanes.share_of(lane, ahead.action)
            results[position] = self._call(lane, values(position), probabilities(position), action)
        return results.load(0, lanes.width)

    def _call(self, lane: Block, values: Row, probabilities: Row, next_action: Lanes) -> Lanes:
        count, index = Variable(0), Variable(next_action)
        for action in values.actions():
            self._values[count.value] = values[action]
            self._probabilities[count.value] = probabilities[action]
            legal = values[action] > ILLEGAL if self._space.variant.masked else Lanes.of(True)
            count.value += legal.to(INT)
            index.value -= (~legal & (next_action > action)).to(INT)
        n_parameters = self._rule.n_parameters
        parameters = self._space.job.parameters.at(self._space.cell[lane] * n_parameters)
        return call(
            self._rule.function,
            (self._values, count.value),
            (self._probabilities, count.value),
            index.value,
            *(parameters[i] for i in range(n_parameters)),
        )
