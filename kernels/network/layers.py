"""The three kinds of layer. Each computes y = x W + b for a list of states, and its gradient."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

from ..staging import Array, Lanes, Variable, loop, where
from .products import (
    QUAD,
    VECTOR,
    Index,
    Matrix,
    column_tiles,
    padded,
    times,
    times_transposed,
    zeros,
)


class Signals(NamedTuple):
    """What passes through a layer, with a row for each of the listed states."""

    states: Array
    n_states: Lanes
    inputs: Matrix
    outputs: Matrix
    input_errors: Matrix | None
    """∂loss/∂inputs, unless the inputs are features."""
    errors: Matrix
    """∂loss/∂outputs."""


class Layer(ABC):
    """Its biases lie at `offset` in the weights, and its matrix after them."""

    def __init__(self, n_inputs: int, n_outputs: int, offset: int, is_last: bool) -> None:
        self.n_inputs, self.n_outputs, self.width = n_inputs, n_outputs, padded(n_outputs)
        self._offset, self._rectified = offset, not is_last
        self._biased = not (is_last and offset == 0)  # A linear network has no bias.
        self.start = offset + self.width * self._biased

    @property
    @abstractmethod
    def end(self) -> int:
        """Where the weights end that every state uses."""

    @abstractmethod
    def matrix(self, weights: Array) -> Matrix:
        """W, by input and output."""

    @abstractmethod
    def forward(self, weights: Array, signals: Signals) -> None: ...

    @abstractmethod
    def _propagate(self, weights: Array, gradient: Array, signals: Signals) -> None: ...

    def backward(self, weights: Array, gradient: Array, signals: Signals) -> None:
        """Add to `gradient`, and work out the errors of the inputs."""
        for column, columns in column_tiles(self.width) if self._biased else ():
            biases = gradient.at(self._offset + column)
            totals = {j: Variable(biases.load(j, VECTOR)) for j in columns}
            for row in loop(signals.n_states):
                errors, outputs = signals.errors.at(row, column), signals.outputs.at(row, column)
                for j, total in totals.items():
                    error = errors.load(0, j)
                    if self._rectified:
                        error = where(outputs.load(0, j) > 0.0, error, 0.0)
                        errors.store(0, j, error)
                    total.value += error
            for j, total in totals.items():
                biases.store(j, total.value)
        self._propagate(weights, gradient, signals)

    def parameters(self, weights: Array, n_inputs: Index) -> Iterator[Array]:
        """Loop over W row by row, and then over b, without the padding."""
        for row in loop(n_inputs):
            for column in loop(self.n_outputs):
                yield self.matrix(weights).at(row, column).array
        for column in loop(self.n_outputs) if self._biased else ():
            yield weights.at(self._offset + column)

    def _bias(self, weights: Array, column: Index, width: int = VECTOR) -> Lanes:
        return weights.load(self._offset + column, width)

    def _activated(self, values: Lanes) -> Lanes:
        return where(values < 0.0, 0.0, values) if self._rectified else values  # NaN stays NaN.


class Lookup(Layer):
    """On one-hot features, x W is a row of W. The rows follow all other weights, at `start`."""

    @property
    def end(self) -> int:
        return self._offset + self.width * self._biased

    def matrix(self, weights: Array) -> Matrix:
        return Matrix(weights.at(self.start), self.width)

    def forward(self, weights: Array, signals: Signals) -> None:
        for row, state, column in self._vectors(signals):
            values = self.matrix(weights).load(state, column)
            if self._biased:
                values += self._bias(weights, column)
            signals.outputs.store(row, column, self._activated(values))

    def _propagate(self, weights: Array, gradient: Array, signals: Signals) -> None:
        rows = self.matrix(gradient)
        for row, state, column in self._vectors(signals):
            rows.store(state, column, rows.load(state, column) + signals.errors.load(row, column))

    def _vectors(self, signals: Signals) -> Iterator[tuple[Lanes, Lanes, Index]]:
        for row in loop(signals.n_states):
            state = signals.states[row]
            for column, columns in column_tiles(self.width):
                yield from ((row, state, column + j) for j in columns)


class Hidden(Layer):
    """Stored with a row for each input, so that vectors lie across its own units."""

    @property
    def end(self) -> int:
        return self.start + padded(self.n_inputs, QUAD) * self.width

    def matrix(self, weights: Array) -> Matrix:
        return Matrix(weights.at(self.start), self.width)

    def forward(self, weights: Array, signals: Signals) -> None:
        times(
            signals.inputs,
            self.matrix(weights),
            (signals.n_states, self.n_inputs, self.width),
            lambda _, column: self._bias(weights, column),
            lambda row, column, total: signals.outputs.store(row, column, self._activated(total)),
        )

    def _propagate(self, weights: Array, gradient: Array, signals: Signals) -> None:
        sums, shape = self.matrix(gradient), (self.n_inputs, signals.n_states, self.width)
        times(signals.inputs.transposed(), signals.errors, shape, sums.load, sums.store)
        if signals.input_errors:
            times_transposed(
                signals.errors,
                self.matrix(weights),
                (signals.n_states, self.width, self.n_inputs),
                signals.input_errors.store,
            )


class Output(Layer):
    """Stored with a row for each action, since a few actions would not fill a vector."""

    @property
    def end(self) -> int:
        return self.start + padded(self.n_outputs, QUAD) * padded(self.n_inputs)

    def matrix(self, weights: Array) -> Matrix:
        return self._by_action(weights).transposed()

    def forward(self, weights: Array, signals: Signals) -> None:
        def finish(row: Index, column: Index, total: Lanes) -> None:
            if self._biased:
                total += self._bias(weights, column, QUAD)
            signals.outputs.store(row, column, total)

        shape = signals.n_states, padded(self.n_inputs), self.n_outputs
        times_transposed(signals.inputs, self._by_action(weights), shape, finish)

    def _propagate(self, weights: Array, gradient: Array, signals: Signals) -> None:
        sums, width = self._by_action(gradient), padded(self.n_inputs)
        shape = self.n_outputs, signals.n_states, width
        times(signals.errors.transposed(), signals.inputs, shape, sums.load, sums.store)
        if signals.input_errors:
            times(
                signals.errors,
                self._by_action(weights),
                (signals.n_states, self.n_outputs, width),
                zeros,
                signals.input_errors.store,
            )

    def _by_action(self, weights: Array) -> Matrix:
        return Matrix(weights.at(self.start), padded(self.n_inputs))
