"""Credit for a network: which transitions it learns from, and when."""

from ..block import Block
from ..bootstrap import Bootstrap, Step
from ..credit.base import Credit
from ..credit.deferred import Deferred
from ..random import Purpose, Stream, uniform
from ..schedules import Rate
from ..staging import FLOAT, INT, Lanes, loop, minimum, when
from .gradient import MAX_SAMPLES, Gradient
from .optimizers import OPTIMIZERS
from .replay import Replay
from .values import Copy, NetworkValues


class Descent(Credit):
    """Steps of the optimiser, and the target network that follows them."""

    def __init__(self, values: NetworkValues, bootstrap: Bootstrap) -> None:
        space, architecture = values.space, values.architecture
        super().__init__(space)
        self._stream = Stream(space, Purpose.LEARNING)
        self._alpha = Rate(space, "alpha", self.variant.alpha_clock, Lanes.of(0))
        self._online = values.online
        self._target = Copy(space, values.perceptron) if architecture.has_target else self._online
        self._optimizer = OPTIMIZERS[architecture.optimizer](values)
        self._gradient = Gradient(values, bootstrap, self._target, self._optimizer)

    def start_run(self, lane: Block) -> None:
        if self._target is not self._online:
            self._target.take_weights(self._online)

    def _descend(self, lane: Block, n_samples: Lanes) -> None:
        finite = self._optimizer.step(self._alpha.at(lane, Lanes.of(0), lag=1), n_samples)
        self.space.diverge(lane.where(~finite))
        self._online.forget()
        if self._target is not self._online:
            with when(self._optimizer.n_steps % self.job.target_every == 0, likely=False):
                self._target.take_weights(self._online)


class EveryStep(Descent):
    """One update after each step, on the newest `batch` transitions or on as many from replay.

    Until `batch` steps have been taken, the batch is as large as their number.
    """

    def __init__(self, values: NetworkValues, bootstrap: Bootstrap) -> None:
        super().__init__(values, bootstrap)
        self._replay = Replay(self.space, self.job.replay)
        self._draws = values.architecture.learns_from == "replay"

    def learn(self, lanes: Block, step: Step) -> None:
        for lane in lanes.one_by_one():
            self._replay.add(lane, step)
            n_samples = minimum(self._replay.count[lane], self.job.batch)
            for first in loop(n_samples, step=MAX_SAMPLES):
                with when(self.space.may_go_on(), likely=True):
                    self._learn_part(lane, first, minimum(n_samples - first, MAX_SAMPLES))
            self._descend(lane, n_samples)

    def _learn_part(self, lane: Block, first: Lanes, count: Lanes) -> None:
        n_kept = self._replay.count[lane].to(FLOAT)
        for sample in loop(count):
            bits = self._stream.bits(lane)
            position = (uniform(bits) * n_kept).to(INT) if self._draws else first + sample
            self._gradient.put(sample, self._replay[position], bits)
        self._gradient.accumulate(lane, count)


class AfterEpisodes(Descent):
    """One update after `episodes_per_update` episodes, on the mean over all their steps.

    The weights are frozen meanwhile, so the gradient is summed as the steps come, and none is kept.
    """

    def __init__(self, values: NetworkValues, bootstrap: Bootstrap) -> None:
        super().__init__(values, bootstrap)
        self._n_waiting, self._n_steps = self.space.field(INT), self.space.field(INT)

    def start_run(self, lane: Block) -> None:
        super().start_run(lane)
        self._n_waiting[lane] = self._n_steps[lane] = 0

    def learn(self, lanes: Block, step: Step) -> None:
        for lane in lanes.one_by_one():
            self._gradient.put(self._n_waiting[lane], step, self._stream.bits(lane))
            self._n_waiting[lane] += 1
            with when(self._n_waiting[lane] == MAX_SAMPLES):
                self._accumulate(lane)

    def flush(self, lane: Block) -> None:
        self._accumulate(lane)
        with when((self.space.episode[lane] + 1) % self.job.episodes_per_update == 0):
            self._descend(lane, self._n_steps[lane])
            self._n_steps[lane] = 0

    def _accumulate(self, lane: Block) -> None:
        self._gradient.accumulate(lane, self._n_waiting[lane])
        self._n_steps[lane] += self._n_waiting[lane]
        self._n_waiting[lane] = 0


def descent_for(values: NetworkValues, bootstrap: Bootstrap) -> Credit:
    kind = AfterEpisodes if values.architecture.learns_from == "episodes" else EveryStep
    credit = kind(values, bootstrap)
    return Deferred(values.space, credit) if values.variant.deferred else credit
