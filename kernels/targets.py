"""The next-state rules: the value v(s') in the target r + γ v(s')."""

from collections.abc import Callable
from typing import NamedTuple

from .exploration import Policy
from .row import Row
from .staging import Lanes


class NextState(NamedTuple):
    """What a rule may look at. Nothing is computed for a part that it does not call."""

    values: Row
    policy: Callable[[], Policy]
    action: Lanes


class Rule(NamedTuple):
    value: Callable[[NextState], Lanes]
    needs_action: bool = False
    """Whether the next action is chosen before the update, or after it."""


def q_learning(ahead: NextState) -> Lanes:
    """v(s') = max_a Q(s', a)."""
    return ahead.values.largest()


def sarsa(ahead: NextState) -> Lanes:
    """v(s') = Q(s', a'), where a' is the action taken next."""
    return ahead.values.at(ahead.action)


def expected_sarsa(ahead: NextState) -> Lanes:
    """v(s') = Σ_a π(a | s') Q(s', a)."""
    return ahead.policy().mean_value()


RULES = {
    "q_learning": Rule(q_learning),
    "sarsa": Rule(sarsa, needs_action=True),
    "expected_sarsa": Rule(expected_sarsa),
}
