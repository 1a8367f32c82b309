"""The gradient of the loss on the TD errors of some transitions, with the targets held fixed."""

from ..learning.routines import Routines, Step
from ..recipe import MAIN, ONLINE, SHORT_ROW
from ..runtime.random import splitmix
from ..runtime.workspace import CHUNK
from ..staging import FLOAT, FLOAT32, INT, Array, Lanes, loop, where
from ..values.protocol import Index
from .optimizers import Optimizer, flushed
from .perceptron import MAX_STATES
from .values import Copy, NetworkValues

MAX_SAMPLES = MAX_STATES // 2
"""How many transitions `Gradient` holds: each lists two states at most."""


class Gradient:
    """Transitions are `put` in columns, so that the learner's `next_value` sees them as lanes."""

    def __init__(
        self, routines: Routines, values: NetworkValues, target: Copy, optimizer: Optimizer
    ) -> None:
        self._routines, self._space, self._perceptron = routines, values.space, values.perceptron
        self._online, self._target, self._optimizer = values.online, target, optimizer
        self._is_huber = values.architecture.loss == "huber"
        # Entries past the last transition are 0 or left over, and so are safe to look up.
        self._columns = {
            name: self._space.reserve(MAX_SAMPLES, FLOAT if name == "reward" else INT)
            for name in Step._fields
        }
        self._bits, self._places = (self._space.reserve(MAX_SAMPLES, INT) for _ in range(2))
        self._slopes = self._space.reserve(MAX_SAMPLES)

    def put(self, sample: Lanes, step: Step, bits: Lanes) -> None:
        """Random `bits` serve whatever the learner draws."""
        # A network has no row for the end, and its value is not used, so any state will do.
        step = step._replace(next_state=where(step.terminated, 0, step.next_state))
        for column, value in zip(self._columns.values(), step, strict=True):
            column[sample] = value.to(column.dtype)
        self._bits[sample] = bits

    def accumulate(self, count: Lanes) -> None:
        """Add -Σ loss'(δ) ∇Q(s, a), over the first `count` transitions, to the gradient."""
        n_left = self._evaluate(count)
        in_vectors = self._routines.recipe.rule is None and self._space.n_actions <= SHORT_ROW
        width = CHUNK if in_vectors else 1
        for first in loop(count, step=width):
            self._slopes.store(first, self._slope(first, width))
        errors = self._perceptron.cleared_errors(n_left)
        for sample in loop(count):
            entry = errors.at(self._places[sample], self._columns["action"][sample]).array
            entry[0] -= self._slopes[sample].to(FLOAT32)
        self._perceptron.backward(self._online.weights, n_left)
        self._optimizer.wake(n_left)

    def _evaluate(self, count: Lanes) -> Lanes:
        """Value each transition's s and s′. Every distinct s is listed first; give their number."""
        online, target, routine = self._online, self._target, self._routines.recipe.next_value
        states, next_states = self._columns["state"], self._columns["next_state"]
        assert routine
        if target is not online:
            _request(target, next_states, count)
            if "state" in routine.details("input"):
                _request(target, states, count)
            self._space.require(target.evaluate())
        online.forget()  # The backward pass needs the hidden units too.
        for sample in loop(count):
            self._places[sample] = online.request(states[sample])
        n_left = online.n_listed
        if target is online or ONLINE in routine.details("read", "row"):
            _request(online, next_states, count)
        self._space.require(online.evaluate())
        return n_left

    def _slope(self, first: Lanes, width: int) -> Lanes:
        """loss'(δ): δ for the squared loss, and δ kept within ±1 for Huber's."""
        step = Step(*(column.load(first, width) for column in self._columns.values()))
        routines, bits = self._routines, self._bits.load(first, width)
        (ahead,) = routines.run(
            routines.recipe.next_value,
            {MAIN: self._target, ONLINE: self._online},
            lambda word: splitmix(bits, word) if word else bits,
            **step._replace(terminated=step.terminated != 0)._asdict(),
        )
        estimate = self._online.read(Index(None, step.state, step.action))
        error = flushed(step.reward + routines.gamma.value * ahead - estimate)
        if self._is_huber:  # NaN passes through, to be caught in the weights.
            return where(error > 1.0, 1.0, where(error < -1.0, -1.0, error))
        return error


def _request(copy: Copy, states: Array, count: Lanes) -> None:
    for sample in loop(count):
        copy.request(states[sample])
