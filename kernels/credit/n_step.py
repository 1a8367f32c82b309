"""n-step returns, and Monte Carlo as their limit."""

from ..learning.routines import Routines, Step
from ..staging import INT, Array, Lanes, Variable, alone, loop, only, when
from .returns import DISCOUNT, REWARD, WORDS, Returns


class NStep(Returns):
    """Q(s_t, a_t) moves toward r_t + γ r_{t+1} + ... + γⁿ⁻¹ r_{t+n-1} + γⁿ v(s_{t+n}).

    The last n steps lie in a ring. Whenever it fills, one backward pass turns each reward into the
    discounted sum from there to the ring's end. Any n rewards in a row are then one such sum plus
    the `head` of the next lap, so the cost of a step does not depend on n, and nothing is divided
    by γ or subtracted.
    """

    def __init__(self, routines: Routines) -> None:
        super().__init__(routines)
        space = self.space
        self._position, self._has_lapped = space.field(INT), space.field(INT)
        self._head, self._head_discount = space.field(), space.field()

    def start_episode(self) -> None:
        self._start_lap()
        self._has_lapped.value = 0

    def learn(self, step: Step) -> None:
        position = self._position.value
        self._position.value = position + self.space.alive.value
        if not self.recipe.whole_episodes:
            self._head.value += self._head_discount.value * step.reward
            self._head_discount.value *= self.routines.gamma.value
            is_full = self._position.value == self.n
            with only(is_full):
                self._start_lap()
                self._has_lapped.value = 1
            oldest = self.record(self._position.value)
        self.keep(position, step)
        if not self.recipe.whole_episodes:
            with alone(is_full):
                self._sum_backward(self.n)
            with only(self._has_lapped.value != 0):
                self._update(oldest, self._after_lap())

    def flush(self) -> None:
        position = self._position.value
        with when(self._has_lapped.value != 0):
            for waiting in loop(self.n, start=position + 1):
                self._update(self.record(waiting), self._after_lap())
        self._sum_backward(position)
        for waiting in loop(position):
            self._update(self.record(waiting), self.ahead.value)

    def _start_lap(self) -> None:
        self._position.value, self._head.value, self._head_discount.value = 0, 0.0, 1.0

    def _after_lap(self) -> Lanes:
        """The return from the end of the last full lap."""
        return self._head.value + self._head_discount.value * self.ahead.value

    def _sum_backward(self, count: Lanes) -> None:
        gamma, total, discount = self.routines.gamma.value, Variable(0.0), Variable(1.0)
        for back in loop(count):
            record = self.record(count - 1 - back)
            record[REWARD] = total.value = record[REWARD] + gamma * total.value
            record[DISCOUNT] = discount.value = gamma * discount.value

    def _update(self, record: Array, rest: Lanes) -> None:
        pair, rewards, discount = record.columns(WORDS)
        self.update(pair, rewards + discount * rest)
