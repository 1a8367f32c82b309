"""n-step returns for a target policy that differs from the one that acts."""

from ..learning.routines import Routines, Step
from ..runtime.workspace import unpack
from ..staging import INT, Array, Lanes, in_any_lane, loop, minimum, only, rounds, where
from .returns import PAIR, REWARD, Returns


class CorrectedReturns(Returns):
    """G_t = r_t + γ (v(s′) + c (G_{t+1} - Q(s′, a′))), to a depth of n steps.

    v, c and Q are taken as they stand at the update, so each one costs n steps back.
    """

    def __init__(self, routines: Routines) -> None:
        super().__init__(routines)
        space = self.space
        self._count, self._newest = space.field(INT), space.field(INT)
        self._pair, self._target = space.field(), space.field()

    def start_episode(self) -> None:
        self._count.value = self._newest.value = 0

    def learn(self, step: Step) -> None:
        following = self._newest.value + 1
        self._newest.value = where(following == self.n, 0, following)
        self._count.value += 1
        self.keep(self._newest.value, step)
        if not self.recipe.whole_episodes:
            is_ready = self._count.value >= self.n
            self._start_return()
            depth = where(in_any_lane(is_ready), self.n - 1, 0)
            with only(is_ready):
                for age in rounds(depth):
                    self._extend_return(age + 1)
                self.update(self._pair.value, self._target.value)

    def flush(self) -> None:
        if self.recipe.whole_episodes:
            self._flush_episode(self._count.value)
            return
        waiting = minimum(self._count.value, self.n - 1)
        for done in loop(waiting):
            self._start_return()
            for age in loop(waiting - done, start=1):
                self._extend_return(age)
            self.update(self._pair.value, self._target.value)

    def _flush_episode(self, length: Lanes) -> None:
        """One pass finds every return, before any value has changed."""
        self._start_return()
        for age in loop(length, start=1):
            self._aged(age - 1)[REWARD] = self._target.value
            self._extend_return(age)
        self._aged(length - 1)[REWARD] = self._target.value
        for done in loop(length):
            record = self._aged(length - 1 - done)
            self.update(record[PAIR], record[REWARD])

    def _aged(self, age: Lanes) -> Array:
        position = self._newest.value - age
        return self.record(where(position < 0, position + self.n, position))

    def _start_return(self) -> None:
        self._pair.value, reward = self.record(self._newest.value).columns(2)
        self._target.value = reward + self.routines.gamma.value * self.ahead.value

    def _extend_return(self, age: Lanes) -> None:
        """Go back to the step that was taken `age` steps before the newest."""
        next_state, next_action = unpack(self._pair.value)
        pair, reward = self._aged(age).columns(2)
        step = Step(*unpack(pair), reward, next_state, Lanes.of(False), next_action)
        (self._target.value,) = self.routines.run(
            self.recipe.back_up, **step._asdict(), target=self._target.value
        )
        self._pair.value = pair
