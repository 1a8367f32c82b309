"""Credit for a network: which transitions it learns from, and when."""

from ..credit.base import Credit
from ..learning.routines import Routines, Step
from ..recipe import MAIN
from ..runtime.random import Purpose, Stream, uniform
from ..staging import FLOAT, INT, Lanes, loop, minimum, when
from .gradient import MAX_SAMPLES, Gradient
from .optimizers import OPTIMIZERS
from .replay import ReplayBuffer
from .values import Copy, NetworkValues


class Descent(Credit):
    """Steps of the optimiser, and the target network that follows them."""

    def __init__(self, routines: Routines, values: NetworkValues) -> None:
        super().__init__(routines)
        space, architecture = self.space, values.architecture
        self._stream, self._online = Stream(space, Purpose.LEARNING), values.online
        self._target = Copy(space, values.perceptron) if architecture.has_target else self._online
        self._optimizer = OPTIMIZERS[architecture.optimizer](values)
        self._gradient = Gradient(routines, values, self._target, self._optimizer)

    def start_run(self) -> None:
        if self._target is not self._online:
            self._target.take_weights(self._online)

    def _descend(self, n_samples: Lanes) -> None:
        alpha = self.routines.rates["alpha"].at(lambda: Lanes.of(0), lags=True)
        self.space.require(self._optimizer.step(alpha, n_samples))
        self._online.forget()
        if self._target is not self._online:
            period = self.space.inputs.integer("target_every")
            with when(self._optimizer.n_steps % period == 0, likely=False):
                self._target.take_weights(self._online)


class EveryStep(Descent):
    """One update after each step, on the newest `batch` transitions or on as many from replay.

    Until `batch` steps have been taken, the batch is as large as their number.
    """

    def __init__(self, routines: Routines, values: NetworkValues) -> None:
        super().__init__(routines, values)
        self._replay = ReplayBuffer(self.space, self.space.inputs.integer("replay"))
        self._draws = values.architecture.learns_from == "replay"

    def learn(self, step: Step) -> None:
        self._replay.add(step)
        n_samples = minimum(self._replay.count.value, self.space.inputs.integer("batch"))
        for first in loop(n_samples, step=MAX_SAMPLES):
            with when(self.space.may_go_on(), likely=True):
                self._learn_part(first, minimum(n_samples - first, MAX_SAMPLES))
        self._descend(n_samples)

    def _learn_part(self, first: Lanes, count: Lanes) -> None:
        n_kept = self._replay.count.value.to(FLOAT)
        for sample in loop(count):
            bits = self._stream.bits()
            position = (uniform(bits) * n_kept).to(INT) if self._draws else first + sample
            self._gradient.put(sample, self._replay[position], bits)
        self._gradient.accumulate(count)


class AfterEpisodes(Descent):
    """One update after `episodes_per_update` episodes, on the mean over all their steps.

    The weights are frozen meanwhile, so the gradient is summed as the steps come, and none is kept.
    """

    def __init__(self, routines: Routines, values: NetworkValues) -> None:
        super().__init__(routines, values)
        self._n_waiting, self._n_steps = self.space.field(INT), self.space.field(INT)

    def start_run(self) -> None:
        super().start_run()
        self._n_waiting.value = self._n_steps.value = 0

    def learn(self, step: Step) -> None:
        self._gradient.put(self._n_waiting.value, step, self._stream.bits())
        self._n_waiting.value += 1
        with when(self._n_waiting.value == MAX_SAMPLES):
            self._accumulate()

    def flush(self) -> None:
        self._accumulate()
        period = self.space.inputs.integer("episodes_per_update")
        with when((self.space.episode.value + 1) % period == 0):
            self._descend(self._n_steps.value)
            self._n_steps.value = 0

    def _accumulate(self) -> None:
        self._gradient.accumulate(self._n_waiting.value)
        self._n_steps.value += self._n_waiting.value
        self._n_waiting.value = 0


def descent_for(routines: Routines) -> Credit:
    values = routines.tables[MAIN]
    assert isinstance(values, NetworkValues)
    kind = AfterEpisodes if values.architecture.learns_from == "episodes" else EveryStep
    return kind(routines, values)
