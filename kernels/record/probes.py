"""Looks at a run's whole tables: copies of them, and their distance from the exact values."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ..learning.agent import Agent
from ..recipe import MAIN
from ..runtime.workspace import CHUNK, ILLEGAL, Part, Workspace
from ..staging import FLOAT, INT, Array, Code, Lanes, Variable, call_address, loop, when, where
from .curves import output

VALUES = "q or v"
"""A name that no table of a learner's can have."""


class ProbeKind(NamedTuple):
    at_end: tuple[str, ...] = ()
    """Which of "visits", "weights" and the learner's tables to copy out. VALUES always can be."""
    over_time: tuple[str, ...] = ()
    """Likewise, after each window."""
    error: Literal["averaged", "at_window_end"] | None = None
    snapshots: bool = False


def _dtype_of(name: str) -> Code:
    return INT if name == "visits" else FLOAT


def _chunks(size: Lanes) -> Iterator[tuple[Lanes, Lanes]]:
    """Loop over a table: each chunk's offset, and which of its entries lie inside."""
    for offset in loop(size, step=CHUNK):
        yield offset, offset + Lanes.positions(CHUNK) < size


def _export(table: Array, destination: Array, size: Lanes) -> None:
    """Copy a table out, with NaN at illegal actions."""
    for offset, inside in _chunks(size):
        chunk = table.load(offset, CHUNK)
        if chunk.is_float:
            chunk = where(chunk == ILLEGAL, math.nan, chunk)
        destination.store(offset, chunk.to(destination.dtype), inside)


class Probes(Part):
    """Snapshots of the values gather in "snapshots", each with its place in the curves.

    The function at "read_snapshots" is given their number when the room or the work runs out.
    """

    def __init__(self, space: Workspace, agent: Agent, kind: ProbeKind) -> None:
        super().__init__(space)
        self._agent, self.kind, self._n_snapshots = agent, kind, Variable(0)
        self._n_pairs = space.n_states * space.n_actions
        self._visits = None
        if "visits" in (*kind.at_end, *kind.over_time):
            self._visits = space.reserve(self._n_pairs + space.n_actions, INT)

    def start_run(self) -> None:
        if self._visits:
            self.space.fill(self._visits, self._n_pairs)

    def count(self, state: Lanes, action: Lanes) -> None:
        if self._visits:
            self._visits[self.space.place(state, self.space.n_actions, action)] += 1

    def error(self) -> Lanes:
        """√(Σ weight × (value - exact)²)."""
        inputs, table, start = (
            self.space.inputs,
            self._agent.as_table(),
            self.space.of_cell("exact_offsets", INT),
        )
        exact, weights = (inputs.array(name).at(start) for name in ("exact", "error_weights"))
        total = Variable(0.0, CHUNK)
        for offset, inside in _chunks(self._agent.size):
            weight = where(inside, weights.load(offset, CHUNK), 0.0)
            gap = table.load(offset, CHUNK) - exact.load(offset, CHUNK)
            total.value += where(weight > 0.0, weight * gap * gap, 0.0)
        return total.value.sum().sqrt()

    def end_window(self, place: Lanes) -> None:
        inputs = self.space.inputs
        if self.kind.error == "at_window_end":
            inputs.array("output error")[place] = self.error()
        for name in self.kind.over_time:
            self._copy(name, inputs.array(f"output {name}_over_time"), place)
        if self.kind.snapshots:
            self._copy(VALUES, inputs.array("snapshots"), self._n_snapshots.value)
            inputs.array("snapshot_places", INT)[self._n_snapshots.value] = place
            self._n_snapshots.value += 1
            with when(self._n_snapshots.value == inputs.integer("snapshot_capacity")):
                self.end_job()

    def end_run(self) -> None:
        space, values = self.space, output(self.space, VALUES)
        with when(values.exists()):
            self._copy(VALUES, values, space.row.value)
        for name in self.kind.at_end:
            array = space.inputs.array(f"output {name}", _dtype_of(name))
            with when(~space.has_diverged | (name == "visits")):
                self._copy(name, array, space.row.value)

    def end_job(self) -> None:
        if self.kind.snapshots:
            with when(self._n_snapshots.value > 0):
                call_address(self.space.inputs.integer("read_snapshots"), self._n_snapshots.value)
                self._n_snapshots.value = 0

    def _copy(self, name: str, array: Array, position: Lanes) -> None:
        """`array` holds such tables end to end."""
        agent = self._agent
        if name == VALUES:
            _export(agent.as_table(), array.at(position * agent.size), agent.size)
        elif self._visits and name == "visits":
            _export(
                self._visits.at(self.space.base), array.at(position * self._n_pairs), self._n_pairs
            )
        elif name == "weights":
            main = agent.tables[MAIN]
            main.export_weights(array.at(position * main.n_weights))
        else:
            table = agent.tables[name]
            for copy in loop(table.n_copies):
                start = (position * table.n_copies + copy) * table.size
                _export(
                    table.as_table(copy if table.shape.copies else None),
                    array.at(start),
                    table.size,
                )
