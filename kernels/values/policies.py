"""Policies over one state's actions. Each gives a draw, its probabilities and a mean."""

import operator
import sys
from abc import ABC, abstractmethod
from functools import cached_property, reduce
from itertools import accumulate

from ..runtime.elementary import ROUGH_ERROR, exp, rough_exp
from ..runtime.random import uniform
from ..runtime.workspace import ILLEGAL, Workspace
from ..staging import (
    FLOAT,
    INT,
    Lanes,
    Variable,
    cut,
    either,
    maximum,
    minimum,
    remembered,
    when,
    where,
    which,
)
from .rows import Row, ShortRow, entrywise

LOWEST_LEGAL = -sys.float_info.max
"""Every legal action's entry reaches this, and ILLEGAL does not."""
_MOST_TO_GUESS = 8
"""With up to this many actions, a lone run finds the best by branches that can be predicted."""


def largest(row: Row) -> Lanes:
    return remembered(type(row).largest, row)


class Policy(ABC):
    def __init__(self, space: Workspace) -> None:
        self._space = space

    @abstractmethod
    def draw(self, bits: Lanes) -> Lanes:
        """Turn 64 random bits into an action."""

    @abstractmethod
    def probabilities(self) -> Row: ...

    def mean(self, values: Row) -> Lanes:
        """Σ π(a) values(a)."""
        return entrywise(Lanes.__mul__, self.probabilities(), self._legal(values)).total()

    def _legal(self, marked: Row) -> Row:
        return entrywise(zero_if_illegal, marked) if self._space.masked else marked


class Greedy(Policy):
    """π(a) = 1 / (best actions) if a is one of the best."""

    def __init__(self, space: Workspace, values: Row) -> None:
        super().__init__(space)
        self._values, self._best = values, largest(values)

    def draw(self, bits: Lanes) -> Lanes:
        return self._values.any_reaching(self._best, bits)

    def probabilities(self) -> Row:
        is_best = entrywise(operator.eq, self._values, self._best)
        share = 1.0 / entrywise(lambda holds: holds.to(FLOAT), is_best).total()
        return entrywise(where, is_best, share, 0.0)

    def mean(self, values: Row) -> Lanes:
        return self._best if values is self._values else super().mean(values)


class EpsilonGreedy(Greedy):
    """π(a) = ε / (legal actions), plus (1 - ε) / (best actions) if a is one of the best."""

    def __init__(self, space: Workspace, values: Row, epsilon: Lanes) -> None:
        super().__init__(space, values)
        self._epsilon = epsilon

    def draw(self, bits: Lanes) -> Lanes:
        values, explores = self._values, uniform(bits) < self._epsilon

        def by_chance() -> Lanes:
            # Exploring lowers the bar so that every legal action ties, which needs no branch.
            return values.any_reaching(where(explores, LOWEST_LEGAL, self._best), bits)

        if self._space.shape.width > 1 or values.size > _MOST_TO_GUESS:
            return by_chance()
        # A lone run has no other to overlap with, so it takes a short cut to a sole best action.
        assert isinstance(values, ShortRow)
        action, is_best = Variable(0), [value >= self._best for value in values.entries]
        with either(explores | (sum(each.to(INT) for each in is_best) != 1)) as (
            uncertain,
            certain,
        ):
            with uncertain:
                action.value = by_chance()
            with certain:
                action.value = which(is_best)
        return action.value

    def probabilities(self) -> Row:
        return softened(self._space, super().probabilities(), self._values, self._epsilon)

    def mean(self, values: Row) -> Lanes:
        if values is not self._values:
            return Policy.mean(self, values)
        mean = self._legal(values).total() * _legal_share(self._space, values)
        return self._best + self._epsilon * (mean - self._best)


class Weighted(Policy):
    """π(a) ∝ weights(a)."""

    def __init__(self, space: Workspace, weights: Row) -> None:
        super().__init__(space)
        self._weights = weights

    @cached_property
    def _total(self) -> Lanes:
        return self._weights.total()

    def draw(self, bits: Lanes) -> Lanes:
        return self._weights.locate(uniform(bits))

    def probabilities(self) -> Row:
        return entrywise(Lanes.__mul__, self._weights, 1.0 / self._total)

    def mean(self, values: Row) -> Lanes:
        return entrywise(Lanes.__mul__, self._weights, self._legal(values)).total() / self._total


class Boltzmann(Weighted):
    """π(a) ∝ exp(Q(a) / τ), scaled so that the largest weight is 1."""

    def __init__(self, space: Workspace, values: Row, temperature: Lanes, is_read: bool) -> None:
        """`is_read` says that the exact weights will be wanted anyway."""
        self._draws_roughly = not is_read and values.size > 1
        best, coldness = largest(values), 1.0 / maximum(temperature, 1e-300)
        self._exponents = entrywise(lambda value: (value - best) * coldness, values)
        Policy.__init__(self, space)

    @cached_property
    def _weights(self) -> Row:  # type: ignore[override]
        cut()
        weights = entrywise(exp, self._exponents).kept(self._space)
        cut()
        return weights

    def draw(self, bits: Lanes) -> Lanes:
        """Rough weights give the same action as exact ones, unless the draw is near a border."""
        if not (self._draws_roughly and isinstance(self._exponents, ShortRow)):
            return super().draw(bits)
        share, exponents = uniform(bits), self._exponents.entries
        rough = ShortRow([*map(rough_exp, exponents)])
        *borders, total = accumulate(rough.entries)
        nearest = reduce(minimum, (abs(border - share * total) for border in borders))
        action = Variable(rough.locate(share))
        with when((nearest < 3 * ROUGH_ERROR * total).any(), likely=False):
            action.value = entrywise(exp, self._exponents).locate(share)
        return action.value


def softened(space: Workspace, probabilities: Row, marked: Row, epsilon: Lanes) -> Row:
    """(1 - ε) π(a) + ε / (legal actions), where `marked` is ILLEGAL at the other actions."""
    floor, rest = epsilon * _legal_share(space, marked), 1.0 - epsilon
    soft = entrywise(lambda probability: rest * probability + floor, probabilities)
    if space.masked:
        return entrywise(lambda share, mark: where(mark > ILLEGAL, share, 0.0), soft, marked)
    return soft


def zero_if_illegal(entry: Lanes) -> Lanes:
    return where(entry > ILLEGAL, entry, 0.0)


def _legal_share(space: Workspace, marked: Row) -> Lanes:
    if not space.masked:
        return Lanes.of(1 / marked.size)
    return 1.0 / entrywise(lambda entry: (entry > ILLEGAL).to(FLOAT), marked).total()
