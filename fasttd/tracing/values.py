"""Stand-ins for what only a run knows. Arithmetic on them adds operations to a graph."""

from __future__ import annotations

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, Literal, NoReturn

import numpy as np

from .graph import Graph
from .mistakes import Mistake

type Kind = Literal["number", "truth", "state", "action", "copy"]
type Operator = Callable[..., Any]

FUNCTIONS: dict[str, Operator] = {}
"""What NumPy's functions do with a run's values, by name; see `functions.py`."""


def _by_name(name: str, reflected: bool = False) -> Operator:
    return lambda *operands: FUNCTIONS[name](*(operands[::-1] if reflected else operands))


def _refusal(message: str) -> Operator:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise Mistake(message)

    return refuse


class Value:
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

    __add__, __radd__ = _by_name("add"), _by_name("add", True)
    __sub__, __rsub__ = _by_name("subtract"), _by_name("subtract", True)
    __mul__, __rmul__ = _by_name("multiply"), _by_name("multiply", True)
    __truediv__, __rtruediv__ = _by_name("divide"), _by_name("divide", True)
    __floordiv__, __rfloordiv__ = _by_name("floor_divide"), _by_name("floor_divide", True)
    __mod__, __rmod__ = _by_name("remainder"), _by_name("remainder", True)
    __pow__, __rpow__ = _by_name("power"), _by_name("power", True)
    __and__ = __rand__ = _by_name("bitwise_and")
    __or__ = __ror__ = _by_name("bitwise_or")
    __xor__ = __rxor__ = _by_name("bitwise_xor")
    __neg__, __pos__, __abs__ = _by_name("negative"), _by_name("positive"), _by_name("absolute")
    __invert__ = _by_name("invert")
    __lt__, __gt__ = _by_name("less"), _by_name("greater")
    __le__, __ge__ = _by_name("less_equal"), _by_name("greater_equal")
    __eq__, __ne__ = _by_name("equal"), _by_name("not_equal")
    clip = _by_name("clip")

    __bool__ = _refusal(
        "`if`, `and`, `or`, `not`, `max` and `min` need a value that only the run will know; "
        "use np.where(condition, a, b), & | ~, np.maximum(a, b) or np.minimum(a, b)"
    )
    __float__ = __complex__ = _refusal(
        "`float` and the math module need a number that only the run will know; "
        "use NumPy's functions: np.sqrt, np.exp, np.log"
    )
    __int__ = __round__ = __trunc__ = __floor__ = __ceil__ = _refusal(
        "`int` and `round` need a number that only the run will know; "
        "use np.floor, or np.where(condition, 1, 0)"
    )
    __index__ = __hash__ = __array__ = _refusal(
        "a run's value cannot go into, or index, a list, a dict, a range or an array; "
        'keep what a run remembers in a table, such as count = td.table("state", "action"), '
        "and combine rows with np.minimum(a, b) or +"
    )
    __iter__ = __len__ = _refusal(
        "a run's value cannot be looped over, as `max(row)` and `len(row)` would; "
        "use row.max(), row.min(), row.sum(), row.mean() or row.argmax()"
    )

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        return _numpy(name)(*operands, **options)

    def __array_function__(self, function: Operator, _: object, operands: Any, options: Any) -> Any:
        return _numpy(function.__name__)(*operands, **options)


class Row(Value):
    """A number or a truth value for each action of a state.

    A table's row holds -inf at the illegal actions, so that `marks`, which is such a row, tells
    which they are. A *plain* row is finite elsewhere, and its maximum can be taken as it stands.
    """

    def __init__(self, graph: Graph, node: int, state: int, marks: int, kind: Kind = "number"):
        super().__init__(graph, node, kind, state)
        self.marks = marks
        self.write: Callable[[Any, Any], None] | None = None

    def __repr__(self) -> str:
        return "a row"

    @property
    def is_plain(self) -> bool:
        return self.node in self.graph.plain

    def declare_plain(self) -> None:
        self.graph.plain.add(self.node)

    max, min, sum, mean, argmax, argmin, any, all, dot = map(
        _by_name, ("max", "min", "sum", "mean", "argmax", "argmin", "any", "all", "dot")
    )
    __matmul__ = __rmatmul__ = dot

    def __getitem__(self, action: object) -> Value:
        return Value(self.graph, self._entry(self.node, index(self, action, self.state)), self.kind)

    def __setitem__(self, action: object, value: object) -> None:
        if self.write is None:
            raise Mistake("only a table's entries can be set; change table[state, action] itself")
        self.write(action, value)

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


def _numpy(name: str) -> Operator:
    if name not in FUNCTIONS:
        raise Mistake(
            f"np.{name} cannot be used on a run's values; these can: where, maximum, minimum, "
            "clip, sign, floor, abs, sqrt, exp, log and power, and a row's max, min, sum, mean "
            "and argmax"
        )
    return FUNCTIONS[name]


def index(beside: Value, action: object, state: int | None) -> int:
    """The node of `action`, which must be an action of `state`."""
    if not isinstance(action, Value) or action.kind != "action" or isinstance(action, Row):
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
    rows = [value for value in values if isinstance(value, Row)]
    same_state(graph, *(row.state for row in rows))
    node = graph.add("each", *(value.node for value in values), detail=name, is_row=bool(rows))
    if not rows:
        return Value(graph, node, kind)
    return Row(graph, node, rows[0].state or 0, rows[0].marks, kind)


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
    raise Mistake(
        f"a run's values cannot be gathered in {operands[0]!r:.60}; combine two at a time"
    )
