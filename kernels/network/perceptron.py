"""The layers in a chain, applied to a list of states."""

import math
from collections.abc import Iterator
from itertools import accumulate, pairwise

from ..runtime.workspace import Workspace
from ..staging import BOOL, FLOAT, FLOAT32, INT, Array, Lanes, Variable, loop, subroutine
from ..values.architecture import Architecture
from .layers import Hidden, Layer, Lookup, Output, Signals
from .products import QUAD, VECTOR, Matrix, padded, tiles, zeros

MAX_STATES = 256
"""The longest list. Larger batches go through in parts, which stay in the cache."""


def reserve_floats(space: Workspace, size: Lanes | int) -> Array:
    return space.reserve(Lanes.of(size) >> 1).view(FLOAT32)


class Perceptron:
    """Works on the first entries of `states`, with any array of `size` weights."""

    def __init__(self, space: Workspace, architecture: Architecture) -> None:
        self._n_states, self._masked = space.n_states, space.masked
        self._marks = space.inputs.array("network marks")  # ILLEGAL or 0
        self._features = space.inputs.array("network features", optional=True).view(FLOAT32)
        sizes = [architecture.n_features or 0, *architecture.hidden, space.n_actions]
        self._layers = _chain(sizes)
        first, last = self._layers[0], self._layers[-1]
        self.lookup = first if isinstance(first, Lookup) else None
        self.n_shared = last.end
        """How many of the weights every state uses. The rows of `lookup` follow."""
        self.size = Lanes.of(self.n_shared)
        if self.lookup:
            self.lookup.start = self.n_shared
            self.size += self._n_states * self.lookup.width
        self.gradient = reserve_floats(space, self.size)
        self.states = space.reserve(Lanes.of(MAX_STATES + 1), INT)  # Listing writes one ahead.
        # A state's row holds its features, then the outputs of each layer.
        *self._columns, end = accumulate(map(padded, sizes), initial=0)
        self._stride = end | VECTOR  # An odd number of cache lines spreads rows over the cache.
        self._activations = reserve_floats(space, MAX_STATES * self._stride)
        self._errors = reserve_floats(space, MAX_STATES * self._stride)

    def parameters(self, weights: Array) -> Iterator[tuple[Array, Lanes]]:
        """Loop over the weights and biases in their public order, each with its layer's inputs."""
        for layer in self._layers:
            n_inputs = self._n_states if layer is self.lookup else Lanes.of(layer.n_inputs)
            yield from ((place, n_inputs) for place in layer.parameters(weights, n_inputs))

    @subroutine
    def evaluate(self, weights: Array, count: Lanes, table: Array) -> Lanes:
        """Write the states' action values to their rows of `table`, and say if all are finite."""
        if width := self._columns[1]:
            features, copies = Matrix(self._features, width), self._level(self._activations, 0)
            for row in loop(count):
                for column in loop(width, step=VECTOR):
                    copies.store(row, column, features.load(self.states[row], column))
        for depth, layer in enumerate(self._layers):
            layer.forward(weights, self._signals(depth, count))
        outputs, n_actions = self._level(self._activations, -1), self._layers[-1].n_outputs
        finite = Variable(Lanes.of(True, BOOL))
        for row in loop(count):
            start = self.states[row] * n_actions
            for action, width in tiles(n_actions, QUAD):
                values = outputs.load(row, action, width).to(FLOAT)
                finite.value &= ~(~(abs(values) < math.inf)).any()
                if self._masked:
                    values += self._marks.load(start + action, width)
                table.store(start + action, values)
        return finite.value

    def cleared_errors(self, count: Lanes) -> Matrix:
        """Where `backward` finds ∂loss/∂Q, by place in the list and action."""
        errors = self._level(self._errors, -1)
        for row in loop(count):
            for column, _ in tiles(self._layers[-1].width, VECTOR):
                errors.store(row, column, zeros())
        return errors

    @subroutine
    def backward(self, weights: Array, count: Lanes) -> None:
        """Add to `gradient`, for states that the latest `evaluate` saw with the same weights."""
        for depth, layer in reversed(list(enumerate(self._layers))):
            layer.backward(weights, self.gradient, self._signals(depth, count))

    def _signals(self, depth: int, count: Lanes) -> Signals:
        return Signals(
            self.states,
            count,
            self._level(self._activations, depth),
            self._level(self._activations, depth + 1),
            self._level(self._errors, depth) if depth else None,
            self._level(self._errors, depth + 1),
        )

    def _level(self, array: Array, depth: int) -> Matrix:
        return Matrix(array.at(self._columns[depth]), self._stride)


def _chain(sizes: list[int]) -> list[Layer]:
    """`sizes` counts the features, with 0 for one-hot ones, and then each layer's units."""
    layers: list[Layer] = []
    for n_inputs, n_outputs in pairwise(sizes):
        is_last = len(layers) == len(sizes) - 2
        kind = Lookup if not n_inputs else Output if is_last else Hidden
        layers.append(kind(n_inputs, n_outputs, layers[-1].end if layers else 0, is_last))
    return layers
