"""Move the weights against the gradient, and clear it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

from ..runtime.elementary import exp
from ..runtime.workspace import Part
from ..staging import (
    FLOAT,
    FLOAT32,
    INT,
    INT32,
    Lanes,
    Variable,
    fma,
    loop,
    subroutine,
    when,
    where,
)
from .perceptron import reserve_floats
from .products import VECTOR, Index, wide_tiles, zeros
from .values import NetworkValues

NEGLIGIBLE = 1e-25
"""Smaller numbers become 0 before they can decay to denormals, which are a hundred times slower."""

Rule = Callable[[Index, Lanes, Lanes], Lanes]
"""From the offset of a vector of weights, those weights and their gradient, to the new weights."""


def flushed(values: Lanes) -> Lanes:
    return where(abs(values) < NEGLIGIBLE, 0.0, values)


class Optimizer(Part, ABC):
    """With one-hot features, a state's row of weights is stepped only while it is awake.

    It sleeps once it has had no gradient for `PATIENCE` steps, by when it has stopped moving. So a
    step costs in proportion to the states in recent batches, however many there are in all.
    """

    PATIENCE: int

    def __init__(self, values: NetworkValues) -> None:
        space, perceptron = values.space, values.perceptron
        super().__init__(space)
        self._weights, self._gradient = values.online.weights, perceptron.gradient
        self._size, self._n_shared = perceptron.size, perceptron.n_shared
        self._listed, self._lookup = perceptron.states, perceptron.lookup
        self._n_rows = space.n_states if self._lookup else Lanes.of(0)
        self._awake = space.reserve(self._n_rows, INT)
        self._sleeps_from = space.reserve(self._n_rows, INT)  # the first step that a row misses
        self._counts = space.reserve(Lanes.of(2), INT)  # of the steps taken and of the rows awake

    @property
    def n_steps(self) -> Lanes:
        return self._counts[0]

    def start_run(self) -> None:
        self._counts[0] = self._counts[1] = 0
        for state in loop(self._n_rows):
            self._sleeps_from[state] = -1

    @subroutine
    def wake(self, count: Lanes) -> None:
        """The first `count` states of the perceptron's list have a gradient."""
        for position in loop(count) if self._lookup else ():
            state = self._listed[position]
            missed = self.n_steps - self._sleeps_from[state]
            with when(missed >= 0):
                self._awake[self._counts[1]] = state
                self._counts[1] += 1
                self._catch_up(state, missed)
            self._sleeps_from[state] = self.n_steps + self.PATIENCE + 1

    @subroutine
    def step(self, alpha: Lanes, n_samples: Lanes) -> Lanes:
        """Step on the mean gradient of `n_samples`, and say if the weights are still finite."""
        self._counts[0] += 1
        # `nothing` adds up each weight times 0, so it stays 0 while all of them are finite.
        rule, nothing = self._rule(alpha, 1.0 / n_samples.to(FLOAT)), Variable(zeros())

        def move(offset: Index, width: int) -> None:
            old, gradient = self._weights.load(offset, width), self._gradient.load(offset, width)
            new = rule(offset, old, gradient)
            self._weights.store(offset, new)
            self._gradient.store(offset, Lanes.of(0.0, FLOAT32, width))
            for first in range(0, width, VECTOR):
                nothing.value = fma(new.part(first, VECTOR), 0.0, nothing.value)

        for tile in wide_tiles(self._n_shared):
            move(*tile)
        if self._lookup:
            n_steps, n_awake = self.n_steps, Variable(0)
            for position in loop(self._counts[1]):
                state = self._awake[n_awake.value] = self._awake[position]
                n_awake.value += (self._sleeps_from[state] > n_steps).to(INT)
                for tile in self._row(state):
                    move(*tile)
            self._counts[1] = n_awake.value
        return nothing.value.sum() == 0.0

    @abstractmethod
    def _rule(self, alpha: Lanes, share: Lanes) -> Rule:
        """`share` turns the summed gradient into a mean."""

    def _catch_up(self, state: Lanes, missed: Lanes) -> None:
        """Account for the steps that a state's row slept through."""

    def _row(self, state: Lanes) -> Iterator[tuple[Index, int]]:
        assert self._lookup is not None
        start = self._lookup.start + state * self._lookup.width
        return ((start + column, width) for column, width in wide_tiles(self._lookup.width))


class GradientDescent(Optimizer):
    """w ← w - α g."""

    PATIENCE = 0

    def _rule(self, alpha: Lanes, share: Lanes) -> Rule:
        rate = (-alpha * share).to(FLOAT32)
        return lambda _, weights, gradient: fma(rate, gradient, weights)


class Adam(Optimizer):
    """w ← w - α m̂ / (√v̂ + ε), as Kingma and Ba give it, with their β₁, β₂ and ε.

    The sums M = β₁ M + g and V = β₂ V + g² stand for the moments: m̂ = M (1 - β₁) / (1 - β₁ᵗ),
    and likewise v̂.
    """

    BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8
    PATIENCE = 200  # All later steps together would move a weight by less than 1e-7 α.
    _FLOOR = 1e-30  # Keeps V from the denormals. Its root is lost in rounding beside ε.

    def __init__(self, values: NetworkValues) -> None:
        super().__init__(values)
        self._first = reserve_floats(self.space, self._size)
        self._second = reserve_floats(self.space, self._size)

    def start_run(self) -> None:
        super().start_run()
        for offset in loop(self._size, step=VECTOR):
            self._first.store(offset, zeros())
            self._second.store(offset, zeros())

    def _rule(self, alpha: Lanes, share: Lanes) -> Rule:
        first_scale, second_scale = (
            (1 - beta) / (1.0 - _power(beta, self.n_steps)) for beta in (self.BETA_1, self.BETA_2)
        )
        rate, root_scale = (-alpha * first_scale).to(FLOAT32), second_scale.sqrt().to(FLOAT32)
        share = share.to(FLOAT32)

        def rule(offset: Index, weights: Lanes, gradient: Lanes) -> Lanes:
            gradient, width = gradient * share, weights.width
            first = flushed(fma(self._first.load(offset, width), self.BETA_1, gradient))
            second = fma(self._second.load(offset, width), self.BETA_2, self._FLOOR)
            second = fma(gradient, gradient, second)
            self._first.store(offset, first)
            self._second.store(offset, second)
            return fma(rate, first * _reciprocal(_root(second, root_scale, self.EPSILON)), weights)

        return rule

    def _catch_up(self, state: Lanes, missed: Lanes) -> None:
        decay = flushed(_power(self.BETA_2, missed)).to(FLOAT32)
        for offset, width in self._row(state):
            self._first.store(offset, Lanes.of(0.0, FLOAT32, width))
            self._second.store(offset, fma(self._second.load(offset, width), decay, self._FLOOR))


OPTIMIZERS: dict[str, type[Optimizer]] = {"adam": Adam, "sgd": GradientDescent}


def _power(base: float, exponent: Lanes) -> Lanes:
    return exp(exponent.to(FLOAT) * math.log(base))


# The instructions that divide and take roots would take longer than all the rest of Adam, and those
# that give estimates differ between processors. So a first guess comes from the bits of x, and two
# Newton steps, the first with tuned constants, bring it to within two parts in a million.


def _reciprocal(x: Lanes) -> Lanes:
    guess = (0x7EF311C3 - x.view(INT32)).view(FLOAT32)
    negated = guess * fma(x, guess, -2.00130856)
    return negated * fma(x, negated, 2.0) * -1.0


def _root(x: Lanes, factor: Lanes, term: float) -> Lanes:
    """factor × √x + term, for x > 0, by way of 1/√x with Kadlec's constants."""
    gain, offset = 0.703952253, 2.38924456
    inverse = (0x5F1FFFF9 - x.view(INT32).shifted_down(1)).view(FLOAT32)
    root = x * inverse
    correction = fma(root, inverse, -offset)
    root, inverse = root * correction, inverse * correction  # Both lack a factor of -gain.
    return fma(root * fma(root, inverse, -3 / gain**2), factor * (gain**3 / 2), term)
