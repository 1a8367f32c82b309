"""Value the state that a step reaches, by a built-in rule or by a user's own."""

from typing import NamedTuple

from .block import Block
from .custom_rule import CustomValue
from .estimates import Estimates
from .exploration import Exploration
from .job import CustomRule
from .row import Row
from .staging import Lanes, where
from .targets import RULES, NextState
from .workspace import Workspace


class Step(NamedTuple):
    """A transition from the state and action whose value lies at `cell`."""

    cell: Lanes
    reward: Lanes
    next_state: Lanes
    terminated: Lanes | bool
    next_action: Lanes
    """Meaningful only to a rule that needs the action."""
    next_values: Row | None = None
    """The next state's values as they now stand, where they have been read already."""


class Bootstrap:
    def __init__(self, space: Workspace, estimates: Estimates, exploration: Exploration) -> None:
        self._space, self._estimates, self._exploration = space, estimates, exploration
        self.gamma = space.setting("gamma")
        rule = space.variant.rule
        self.needs_action = (RULES[rule] if isinstance(rule, str) else rule).needs_action
        if isinstance(rule, CustomRule):
            self._custom = CustomValue(space, rule)

    def target(self, lanes: Block, step: Step) -> Lanes:
        """r + γ v(s')."""
        if step.terminated is True:
            return step.reward
        return step.reward + self.gamma[lanes] * self.value(lanes, step)

    def value(self, lanes: Block, step: Step) -> Lanes:
        """v(s'), which is 0 after a terminal outcome."""
        if step.terminated is True:
            return Lanes.of(0.0)
        if step.terminated is False:
            return self._by_rule(lanes, step)
        return where(step.terminated, 0.0, self._by_rule(lanes.where(~step.terminated), step))

    def branch(self, lanes: Block, state: Lanes, action: Lanes) -> tuple[Lanes, Lanes]:
        """v(s) and π(a | s) under the target policy."""
        policy = self._look_at(lanes, state, action).policy()
        return policy.mean_value(), policy.probabilities().at(action)

    def _by_rule(self, lanes: Block, step: Step) -> Lanes:
        ahead = self._look_at(lanes, step.next_state, step.next_action, step.next_values)
        if isinstance(rule := self._space.variant.rule, str):
            return RULES[rule].value(ahead)
        return self._custom.value(lanes, ahead)

    def _look_at(
        self, lanes: Block, state: Lanes, action: Lanes, known: Row | None = None
    ) -> NextState:
        values, exploration = known or self._estimates.row(lanes, state), self._exploration
        return NextState(
            values,
            lambda: exploration.target(lanes, state, values, exploration.rate(lanes, state)),
            action,
        )
