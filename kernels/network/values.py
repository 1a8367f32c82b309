"""A network's action values, worked out on demand and kept until its weights change."""

from ..recipe import TableShape
from ..runtime.random import Purpose, Stream, uniform
from ..runtime.workspace import Workspace
from ..staging import FLOAT, FLOAT32, INT, Array, Lanes, Variable, loop, minimum, when, where
from ..values.architecture import Architecture
from ..values.protocol import Index, Values
from ..values.rows import Row
from .perceptron import MAX_STATES, Perceptron, reserve_floats
from .products import VECTOR, zeros


class Copy:
    """One set of weights, and a table of the values that they have given so far.

    A state that comes up several times in a batch is evaluated once, and by a target network only
    once between two refreshes. States are numbered as they are requested; one whose ticket
    precedes `_valid_from` has no value in the table.
    """

    def __init__(self, space: Workspace, perceptron: Perceptron) -> None:
        self._perceptron, self._n_actions = perceptron, space.n_actions
        self.weights = reserve_floats(space, perceptron.size)
        self.table = space.reserve(space.n_states * self._n_actions)
        self._tickets = space.reserve(space.n_states, INT)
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

    def locate(self, index: Index) -> None:
        pass

    def read(self, index: Index) -> Lanes:
        assert index.action is not None
        return self._row_of(index)[index.action]

    def row(self, index: Index) -> Row:
        return Row.read(self._row_of(index), self._n_actions)

    def _row_of(self, index: Index) -> Array:
        """The state must have been evaluated."""
        assert index.state is not None
        return self.table.at(index.state * self._n_actions)

    def forget(self) -> None:
        self._valid_from.value = self._next.value

    def take_weights(self, other: "Copy") -> None:
        for offset in loop(self._perceptron.size, step=VECTOR):
            self.weights.store(offset, other.weights.load(offset, VECTOR))
        self.forget()


class NetworkValues(Values):
    """The network that learns and acts."""

    def __init__(self, space: Workspace, shape: TableShape, architecture: Architecture) -> None:
        self._stream = Stream(space, Purpose.INITIAL_VALUES)
        super().__init__(space, shape)
        self.architecture, self.perceptron = architecture, Perceptron(space, architecture)
        self.online = Copy(space, self.perceptron)
        self.n_weights = space.inputs.integer("n_weights")

    def start_run(self) -> None:
        """Each weight and bias is uniform within ±1/√(inputs of its layer)."""
        weights = self.online.weights
        for offset in loop(self.perceptron.size, step=VECTOR):
            weights.store(offset, zeros())
            self.perceptron.gradient.store(offset, zeros())
        for place, n_inputs in self.perceptron.parameters(weights):
            bound = 1.0 / n_inputs.to(FLOAT).sqrt()
            place[0] = ((2.0 * uniform(self._stream.bits()) - 1.0) * bound).to(FLOAT32)
        self.online.forget()

    def export_weights(self, destination: Array) -> None:
        position = Variable(0)
        for place, _ in self.perceptron.parameters(self.online.weights):
            destination[position.value] = place[0].to(FLOAT)
            position.value += 1

    def read(self, index: Index) -> Lanes:
        return self._evaluated(index).read(index)

    def _read_row(self, index: Index) -> Row:
        return self._evaluated(index).row(index)

    def _evaluated(self, index: Index) -> Copy:
        assert index.state is not None
        self.online.request(index.state)
        self.space.require(self.online.evaluate())
        return self.online

    def as_table(self, copy: Lanes | None = None) -> Array:
        n_states = self.space.n_states
        for first in loop(n_states, step=MAX_STATES):
            with when(self.space.may_go_on()):
                for state in loop(minimum(first + MAX_STATES, n_states), start=first):
                    self.online.request(state)
                self.online.evaluate()
        self.online.forget()  # So that what is recorded cannot hide a divergence from `row`.
        return self.online.table
