"""A network's action values, worked out on demand and kept until its weights change."""

from ..block import Block
from ..estimates import Write
from ..random import Purpose, Stream, uniform
from ..row import Row
from ..staging import FLOAT, FLOAT32, INT, Array, Lanes, Variable, loop, minimum, when, where
from ..workspace import Part, Workspace
from .perceptron import MAX_STATES, Perceptron, reserve_floats
from .products import VECTOR, zeros


class Copy:
    """One set of weights, and a table of the values that they have given so far.

    A state that comes up several times in a batch is evaluated once, and by a target network only
    once between two refreshes. States are numbered as they are requested; one whose ticket
    precedes `_valid_from` has no value in the table.
    """

    def __init__(self, space: Workspace, perceptron: Perceptron) -> None:
        self._perceptron, self._n_actions = perceptron, space.variant.n_actions
        self.weights = reserve_floats(space, perceptron.size)
        self.table = space.reserve(space.job.n_states * self._n_actions)
        self._tickets = space.reserve(space.job.n_states, INT)
        self._valid_from, self._listed_from, self._next = (Variable(1) for _ in range(3))

    @property
    def n_listed(self) -> Lanes:
        return self._next.value - self._listed_from.value

    def request(self, state: Lanes) -> Lanes:
        """List `state` for `evaluate` unless its values are known, and give its place there."""
        is_new = self._tickets[state] < self._valid_from.value
        ticket = self._tickets[state] = where(is_new, self._next.value, self._tickets[state])
        self._perceptron.states[self.n_listed] = state
        self._next.value += is_new.to(INT)
        return ticket - self._listed_from.value

    def evaluate(self) -> Lanes:
        """Work out the values of the listed states, and say whether they are all finite."""
        finite = Variable(True)
        with when(self.n_listed > 0):
            finite.value = self._perceptron.evaluate(self.weights, self.n_listed, self.table)
        self._listed_from.value = self._next.value
        return finite.value

    def read(self, state: Lanes) -> Row:
        return Row.read(self.table, state * self._n_actions, self._n_actions)

    def forget(self) -> None:
        self._valid_from.value = self._next.value

    def take_weights(self, other: "Copy") -> None:
        for offset in loop(self._perceptron.size, step=VECTOR):
            self.weights.store(offset, other.weights.load(offset, VECTOR))
        self.forget()


class NetworkValues(Part):
    """The `Estimates` of the network that learns and acts. A cell is state × actions + action."""

    def __init__(self, space: Workspace) -> None:
        self._stream = Stream(space, Purpose.INITIAL_VALUES)
        super().__init__(space)
        assert self.variant.network is not None
        self.architecture = self.variant.network
        self.perceptron = Perceptron(space, self.architecture)
        self.online = Copy(space, self.perceptron)
        self.size = self.job.n_states * self.variant.n_actions

    def start_run(self, lane: Block) -> None:
        """Each weight and bias is uniform within ±1/√(inputs of its layer)."""
        weights = self.online.weights
        for offset in loop(self.perceptron.size, step=VECTOR):
            weights.store(offset, zeros())
            self.perceptron.gradient.store(offset, zeros())
        for place, n_inputs in self.perceptron.parameters(weights):
            bound = 1.0 / n_inputs.to(FLOAT).sqrt()
            place[0] = ((2.0 * uniform(self._stream.bits(lane)) - 1.0) * bound).to(FLOAT32)
        self.online.forget()

    def end_run(self, lane: Block) -> None:
        with when(self.job.weights.exists() & ~self.space.has_diverged(lane)):
            position = Variable(self.space.row[lane] * self.job.weights_per_row)
            for place, _ in self.perceptron.parameters(self.online.weights):
                self.job.weights[position.value] = place[0].to(FLOAT)
                position.value += 1

    def cell(self, lanes: Block, state: Lanes, action: Lanes) -> Lanes:
        return state * self.variant.n_actions + action

    def row(self, lanes: Block, state: Lanes) -> Row:
        self.online.request(state)
        self.space.diverge(lanes.where(~self.online.evaluate()))
        return self.online.read(state)

    def prefetch(self, lanes: Block, state: Lanes) -> None:
        pass

    def reread(self, lanes: Block, state: Lanes, row: Row, write: Write | None) -> Row:
        return self.row(lanes, state)

    def as_table(self, lane: Block) -> Array:
        for first in loop(self.job.n_states, step=MAX_STATES):
            with when(self.space.may_go_on()):
                for state in loop(minimum(first + MAX_STATES, self.job.n_states), start=first):
                    self.online.request(state)
                self.online.evaluate()
        self.online.forget()  # So that what is recorded cannot hide a divergence from `row`.
        return self.online.table
