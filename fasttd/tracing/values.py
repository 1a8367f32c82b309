"""Stand-ins for what only a run knows. Arithmetic on them adds operations to a graph."""

from __future__ import annotations

import math
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from .graph import Graph
from .mistakes import Mistake, users_place
from .operands import Operand, is_everything, method, refusal

type Kind = Literal["number", "truth", "state", "action", "copy"]


class Value(Operand):
    """A number, a truth value, a state, an action, or the index of one of a table's copies.

    An action, or a row, belongs to a `state`. A copy lies in `span`.
    """

    def __init__(
        self, graph: Graph, node: int, kind: Kind = "number", state: int | None = None
    ) -> None:
        self.graph, self.node, self.kind, self.state = graph, node, kind, state
        self.span = range(0)

    def __repr__(self) -> str:
        return f"a run's {self.kind}"

    def __getitem__(self, key: object) -> Any:
        raise Mistake(f"{self} is not a row, and takes no index")

    __iter__ = __len__ = refusal(
        "a run's value cannot be looped over, as `max(row)` and `len(row)` would; "
        "use row.max(), row.min(), row.sum(), row.mean(), row.argmax() or row.size"
    )


class TracedRow(Value):
    """A number or a truth value for each action of a state.

    A table's row holds -inf at the illegal actions, so that `marks`, which is such a row, tells
    which they are. A *plain* row is finite elsewhere, and its maximum can be taken as it stands.
    """

    def __init__(self, graph: Graph, node: int, state: int, marks: int, kind: Kind = "number"):
        super().__init__(graph, node, kind, state)
        self.marks = marks
        self.source: tuple[Any, tuple[object, ...]] | None = None
        """The table and the indices, if this is a table's own row."""

    def __repr__(self) -> str:
        return "a row"

    @property
    def is_plain(self) -> bool:
        return self.node in self.graph.plain

    def declare_plain(self) -> None:
        self.graph.plain.add(self.node)

    size = property(method("size"))

    def __getitem__(self, action: object) -> Value:
        (action,) = action if isinstance(action, tuple) and len(action) == 1 else [action]
        if is_everything(action):
            return self
        return Value(self.graph, self._entry(self.node, index(self, action, self.state)), self.kind)

    def __setitem__(self, action: object, value: object) -> None:
        if self.source is None:
            raise Mistake(
                "only a table's entries can be set; change table[state], and then "
                "table[state, action] for the one action"
            )
        table, keys = self.source
        table[*keys, action] = value
        vars(self).update(vars(table[keys]))

    def changed_to(self, result: Any) -> Any:
        return changed_in_place(self, result, is_view=self.source is not None)

    def _entry(self, node: int, action: int) -> int:
        """Read one entry of each table, if that will do, rather than whole rows."""
        graph = self.graph
        name, arguments, detail = graph.ops[node]
        if node not in graph.rows:
            return node
        if name == "row" and graph.is_current(node):
            return graph.add("read", *arguments, action, detail=detail)
        if name != "each":
            return graph.add("entry", node, action)
        entries = [self._entry(each, action) for each in arguments if each is not None]
        return entries[1] if detail == "spread" else graph.add(name, *entries, detail=detail)


def changed_in_place(array: Any, result: Any, is_view: bool) -> Any:
    """`table[state] += x` and `row += x` look alike here, until the first stores its result."""
    if is_view:
        array.graph.unstored[id(result)] = result, users_place()
        return result
    if type(result) is not type(array):
        raise Mistake(f"{result!r} does not fit in {array!r}; write a = a + b for a += b")
    vars(array).update(vars(result))
    return array


def index(beside: Value, action: object, state: int | None) -> int:
    """The node of `action`, which must be an action of `state`."""
    if not isinstance(action, Value) or action.kind != "action" or isinstance(action, TracedRow):
        raise Mistake(
            f"{action!r:.40} is not an action; use step.action, step.next_action or row.argmax()"
        )
    same_state(beside.graph, traced(beside.graph, action).state, state)
    return action.node


def same_state(graph: Graph, *states: int | None) -> None:
    if graph.masked and len(set(states) - {None}) > 1:
        raise Mistake(
            "this mixes the actions of two states, and those that are legal in one may be illegal "
            "in the other; reduce each state's row first, with max, min, sum or mean"
        )


def traced(graph: Graph, given: object) -> Value:
    """`given` as a value of this graph."""
    if isinstance(given, Value):
        if given.graph is not graph:
            raise Mistake(
                "a run's value was kept from an earlier call; keep it in a table, "
                "such as last = td.table()"
            )
        return given
    if isinstance(given, np.ndarray) and not given.ndim:
        given = given.item()
    if isinstance(given, bool | np.bool_):
        return Value(graph, graph.add("truth", detail=bool(given)), "truth")
    if not isinstance(given, Real):
        raise Mistake(f"expected a number or a row, not {given!r:.60}")
    # As text, NaN equals itself and -0 differs from 0.
    return Value(graph, graph.add("number", detail=float(given).hex()))


def constant(value: Value) -> float:
    """The number that `value` always is, or else NaN."""
    name, _, detail = value.graph.ops[value.node]
    return float.fromhex(str(detail)) if name == "number" else math.nan


def each(name: str, *operands: object, kind: Kind = "number") -> Value:
    """Apply an operation to each entry, or to the numbers if none of the operands is a row."""
    graph = graph_of(operands)
    values = [traced(graph, operand) for operand in operands]
    rows = [value for value in values if isinstance(value, TracedRow)]
    same_state(graph, *(row.state for row in rows))
    node = graph.add("each", *(value.node for value in values), detail=name, is_row=bool(rows))
    if not rows:
        return Value(graph, node, kind)
    return TracedRow(graph, node, rows[0].state or 0, rows[0].marks, kind)


def numbers(*operands: object) -> list[Value]:
    graph = graph_of(operands)
    values = (traced(graph, operand) for operand in operands)
    return [value if value.kind == "number" else each("to_number", value) for value in values]


def copy_index(graph: Graph, number: Integral | int) -> Value:
    value = Value(graph, graph.add("whole", detail=int(number)), "copy")
    value.span = range(int(number), int(number) + 1)
    return value


def graph_of(operands: tuple[object, ...]) -> Graph:
    for operand in operands:
        if isinstance(operand, Value):
            return operand.graph
    raise Mistake(f"expected a run's number or row, not {operands!r:.60}")
