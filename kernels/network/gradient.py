"""The gradient of the loss on the TD errors of some transitions, with the targets held fixed."""

from ..block import Block
from ..bootstrap import Bootstrap, Step
from ..exploration import Greedy
from ..job import CHUNK
from ..row import MAX_VECTOR_ACTIONS, Row
from ..staging import FLOAT, FLOAT32, INT, Lanes, loop, where
from .optimizers import Optimizer, flushed
from .perceptron import MAX_STATES
from .values import Copy, NetworkValues

MAX_SAMPLES = MAX_STATES // 2
"""How many transitions `Gradient` holds: each lists two states at most."""


class Gradient:
    """Transitions are `put` in columns, so that the next-state rules see them as lanes."""

    def __init__(
        self, values: NetworkValues, bootstrap: Bootstrap, target: Copy, optimizer: Optimizer
    ) -> None:
        self._space, self._variant, self._perceptron = (
            values.space,
            values.variant,
            values.perceptron,
        )
        self._online, self._target = values.online, target
        self._bootstrap, self._optimizer = bootstrap, optimizer
        self._is_huber = values.architecture.loss == "huber"
        self._is_double = self._variant.credit == "double"
        # Entries past the last transition are 0 or left over, and so are safe to look up.
        size = Lanes.of(MAX_SAMPLES)
        self._rewards, self._slopes = (self._space.reserve(size, FLOAT) for _ in range(2))
        self._cells, self._next_states, self._terminated, self._next_actions = (
            self._space.reserve(size, INT) for _ in range(4)
        )
        self._bits, self._places = (self._space.reserve(size, INT) for _ in range(2))

    def put(self, sample: Lanes, step: Step, bits: Lanes) -> None:
        """Random `bits` break ties for Double DQN."""
        self._cells[sample], self._rewards[sample] = step.cell, step.reward
        self._next_states[sample] = step.next_state
        self._terminated[sample] = Lanes.of(step.terminated).to(INT)
        if self._bootstrap.needs_action:
            self._next_actions[sample] = step.next_action
        if self._is_double:
            self._bits[sample] = bits

    def accumulate(self, lane: Block, count: Lanes) -> None:
        """Add -Σ loss'(δ) ∇Q(s, a), over the first `count` transitions, to the gradient."""
        n_actions, n_left = self._variant.n_actions, self._evaluate(lane, count)
        vectors = isinstance(self._variant.rule, str) and n_actions <= MAX_VECTOR_ACTIONS
        width = CHUNK if vectors else 1
        for first in loop(count, step=width):
            self._slopes.store(first, self._slope(lane, first, width))
        errors = self._perceptron.cleared_errors(n_left)
        for sample in loop(count):
            entry = errors.at(self._places[sample], self._cells[sample] % n_actions).array
            entry[0] -= self._slopes[sample].to(FLOAT32)
        self._perceptron.backward(self._online.weights, n_left)
        self._optimizer.wake(n_left)

    def _evaluate(self, lane: Block, count: Lanes) -> Lanes:
        """Find the values of both ends. The states left head the list; give their number."""
        online, target = self._online, self._target
        if target is not online:
            self._request_next_states(target, count)
            self._space.diverge(lane.where(~target.evaluate()))
        online.forget()  # The backward pass needs the hidden units too.
        for sample in loop(count):
            self._places[sample] = online.request(self._cells[sample] // self._variant.n_actions)
        n_left = online.n_listed
        if target is online or self._is_double:
            self._request_next_states(online, count)
        self._space.diverge(lane.where(~online.evaluate()))
        return n_left

    def _request_next_states(self, copy: Copy, count: Lanes) -> None:
        for sample in loop(count):
            copy.request(self._next_states[sample])

    def _slope(self, lane: Block, first: Lanes, width: int) -> Lanes:
        """loss'(δ): δ for the squared loss, and δ kept within ±1 for Huber's."""
        cell, next_state = self._cells.load(first, width), self._next_states.load(first, width)
        ahead = self._target.read(next_state)
        if self._is_double:  # The online network chooses, and the target network judges.
            best = Greedy(self._online.read(next_state)).draw(self._bits.load(first, width))
            judged = ahead.at(best)
            ahead = Row(1, width, lambda _: judged)
        terminated = self._terminated.load(first, width) != 0
        reward, next_action = (
            self._rewards.load(first, width),
            self._next_actions.load(first, width),
        )
        step = Step(cell, reward, next_state, terminated, next_action, ahead)
        error = flushed(self._bootstrap.target(lane, step) - self._online.table[cell])
        if self._is_huber:  # NaN passes through, to be caught in the weights.
            return where(error > 1.0, 1.0, where(error < -1.0, -1.0, error))
        return error
