"""Learning that waits for the end of the episode."""

from ..learning.routines import Step
from ..runtime.workspace import pack, unpack
from ..staging import INT, Variable, repeat
from .base import Credit

_WORDS = 3


class Deferred(Credit):
    """Keeps an episode's steps while Q stays frozen, then passes them on from first to last."""

    def __init__(self, credit: Credit) -> None:
        super().__init__(credit.routines)
        space, self._credit = self.space, credit
        self._steps = space.reserve(space.inputs.integer("max_steps") * _WORDS)
        self._count = space.field(INT)

    def start_episode(self) -> None:
        self._count.value = 0

    def learn(self, step: Step) -> None:
        record = self._steps.at(self.space.place(self._count.value, _WORDS))
        self._count.value += self.space.alive.value
        record.put([pack(*step[:2]), step.reward, pack(step.next_state, step.next_action)])

    def flush(self) -> None:
        done, space = Variable(0), self.space
        with repeat(lambda: (done.value < self._count.value) & space.may_go_on()):
            pair, reward, ahead = self._steps.at(space.place(done.value, _WORDS)).columns(_WORDS)
            next_state, next_action = unpack(ahead)
            terminated = next_state == space.end
            self._credit.learn(Step(*unpack(pair), reward, next_state, terminated, next_action))
            done.value += 1
        self._credit.flush()
