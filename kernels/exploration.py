"""Policies over one state's action values. Each gives a draw and its probabilities."""

from typing import Protocol

from .block import Block
from .elementary import exp
from .job import ILLEGAL
from .random import below, uniform
from .row import Row
from .schedules import Rate
from .staging import FLOAT, INT, Lanes, Variable, either, maximum, where, which
from .workspace import Workspace

_LOWEST_LEGAL = -1.7976931348623157e308
_MOST_TO_GUESS = 8


class Policy(Protocol):
    def draw(self, bits: Lanes) -> Lanes:
        """Turn 64 random bits into an action."""

    def probabilities(self) -> Row: ...

    def mean_value(self) -> Lanes:
        """Σ π(a) Q(a)."""


class Greedy:
    """π(a) = 1 / (best actions) if a is one of the best."""

    def __init__(self, values: Row) -> None:
        self._values, self._best = values, values.largest()

    def draw(self, bits: Lanes) -> Lanes:
        return _any_reaching(self._values, self._best, bits)

    def probabilities(self) -> Row:
        share = 1.0 / self._values.map(lambda value: (value == self._best).to(FLOAT)).total()
        return self._values.map(lambda value: where(value == self._best, share, 0.0))

    def mean_value(self) -> Lanes:
        return self._best


class EpsilonGreedy:
    """π(a) = ε / (legal actions), plus (1 - ε) / (best actions) if a is one of the best."""

    def __init__(self, values: Row, epsilon: Lanes, masked: bool) -> None:
        self._values, self._epsilon, self._masked = values, epsilon, masked

    def draw(self, bits: Lanes) -> Lanes:
        values, best = self._values, self._values.largest()
        explores = uniform(bits) < self._epsilon

        def by_chance() -> Lanes:
            # Exploring lowers the bar so that every legal action ties, which needs no branch.
            return _any_reaching(values, where(explores, _LOWEST_LEGAL, best), bits)

        if bits.width > 1 or values.size > _MOST_TO_GUESS:
            return by_chance()
        # A lone run has no other to overlap with, so it takes a short cut to a sole best action.
        action, is_best = Variable(0), values.map(lambda value: value >= best)
        n_best = is_best.map(lambda holds: holds.to(INT)).total()
        with either(explores | (n_best != 1)) as (uncertain, certain):
            with uncertain:
                action.value = by_chance()
            with certain:
                action.value = which([is_best[candidate] for candidate in values.actions()])
        return action.value

    def probabilities(self) -> Row:
        return softened(
            Greedy(self._values).probabilities(), self._values, self._epsilon, self._masked
        )

    def mean_value(self) -> Lanes:
        legal_values = self._values.map(_zero_if_illegal) if self._masked else self._values
        mean = legal_values.total() * _legal_share(self._values, self._masked)
        best = self._values.largest()
        return best + self._epsilon * (mean - best)


class Weighted:
    """π(a) ∝ weights(a)."""

    def __init__(self, values: Row, weights: Row, masked: bool) -> None:
        self._values, self._weights, self._masked = values, weights.kept(), masked

    def draw(self, bits: Lanes) -> Lanes:
        return self._weights.locate(uniform(bits) * self._weights.total())

    def probabilities(self) -> Row:
        scale = 1.0 / self._weights.total()
        return self._weights.map(lambda weight: weight * scale)

    def mean_value(self) -> Lanes:
        values = self._values.map(_zero_if_illegal) if self._masked else self._values
        return self._weights.map(Lanes.__mul__, values).total() / self._weights.total()


def boltzmann(values: Row, temperature: Lanes) -> Row:
    """exp(Q(a) / τ), scaled so that the largest is 1."""
    best, coldness = values.largest(), 1.0 / maximum(temperature, 1e-300)
    return values.map(lambda value: exp((value - best) * coldness))


def softened(probabilities: Row, marked: Row, epsilon: Lanes, masked: bool) -> Row:
    """(1 - ε) π(a) + ε / (legal actions), where `marked` is ILLEGAL at the other actions."""
    floor, rest = epsilon * _legal_share(marked, masked), 1.0 - epsilon
    soft = probabilities.map(lambda probability: rest * probability + floor)
    return soft.map(lambda p, mark: where(mark > ILLEGAL, p, 0.0), marked) if masked else soft


def _any_reaching(values: Row, bar: Lanes, bits: Lanes) -> Lanes:
    """Draw uniformly among the actions whose value reaches `bar`."""
    candidates = values.map(lambda value: (value >= bar).to(INT))
    return candidates.locate(below(bits, candidates.total()))


def _zero_if_illegal(entry: Lanes) -> Lanes:
    return where(entry > ILLEGAL, entry, 0.0)


def _legal_share(marked: Row, masked: bool) -> Lanes:
    if not masked:
        return Lanes.of(1 / marked.size)
    return 1.0 / marked.map(lambda entry: (entry > ILLEGAL).to(FLOAT)).total()


class Exploration:
    """The policy that acts, and the one that targets average over, in any state."""

    def __init__(self, space: Workspace) -> None:
        self._space, self._job, self._variant = space, space.job, space.variant
        self._rate = Rate(space, "exploration", space.variant.exploration_clock, space.job.n_states)

    def arrive(self, lanes: Block, state: Lanes) -> Lanes:
        """Count a visit to `state`, and give ε or the temperature there."""
        alive = lanes.where(self._space.alive[lanes] != 0)
        return self._rate.visit(alive, self._space.base[lanes] + state)

    def rate(self, lanes: Block, state: Lanes) -> Lanes:
        return self._rate.at(lanes, self._space.base[lanes] + state)

    def behaviour(self, lanes: Block, state: Lanes, values: Row, rate: Lanes) -> Policy:
        job, n_actions, masked = self._job, self._variant.n_actions, self._variant.masked
        if self._variant.exploration == "epsilon_greedy":
            return EpsilonGreedy(values, rate, masked)
        if self._variant.exploration == "boltzmann":
            return Weighted(values, boltzmann(values, rate), masked)
        start = self._space.seed_index[lanes] * job.behaviour_stride + state * n_actions
        given = Row.read(job.behaviour, start, n_actions)
        return Weighted(values, softened(given, given, rate, masked), masked)

    def target(self, lanes: Block, state: Lanes, values: Row, rate: Lanes) -> Policy:
        if self._variant.target == "behaviour":
            return self.behaviour(lanes, state, values, rate)
        if self._variant.target == "greedy":
            return Greedy(values)
        start = Lanes.of(state * values.size, width=values.width)
        given = Row.read(self._job.target, start, values.size)
        return Weighted(values, given.map(_zero_if_illegal), self._variant.masked)
