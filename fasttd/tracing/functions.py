"""NumPy's functions on a run's values, in terms of the few operations that kernels know."""

import copy
import math
import sys
from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from .mistakes import Mistake
from .operands import FUNCTIONS, call
from .values import (
    TracedRow,
    Value,
    constant,
    copy_index,
    each,
    graph_of,
    numbers,
    same_state,
    traced,
)

_HIGHEST_POWER_BY_PRODUCTS = 16


def _function[F: Callable[..., Any]](function: F) -> F:
    FUNCTIONS[function.__name__.strip("_")] = function
    return function


def _arithmetic(name: str, *operands: object) -> Value:
    if index := _on_copies(name, *operands) if len(operands) == 2 else None:
        return index[0]
    result = each(name, *(values := numbers(*operands)))
    if isinstance(result, TracedRow) and _stays_plain(name, values):
        result.declare_plain()
    return result


def _stays_plain(name: str, values: list[Value]) -> bool:
    """Whether the result is still finite at the legal actions and -inf at the others."""
    plain = [isinstance(value, TracedRow) and value.is_plain for value in values]
    if name == "add" and all(plain):
        return True
    if len(values) != 2 or not (plain[0] or (plain[1] and name in ("add", "multiply"))):
        return False
    other = constant(values[plain[0]])
    scales = name in ("multiply", "divide") and 1e-100 < other < 1e100
    return scales or (name in ("add", "subtract") and abs(other) < 1e100)


def _on_copies(name: str, first: Any, second: Any) -> list[Value]:
    """`1 - own` and `(own + 1) % n` are still copies, within a span that can be worked out."""
    operands = first, second
    if not all(isinstance(x, Integral) or getattr(x, "kind", None) == "copy" for x in operands):
        return []
    graph = graph_of(operands)
    left, right = (copy_index(graph, x) if isinstance(x, Integral) else x for x in operands)
    if name == "add":
        span = range(left.span[0] + right.span[0], left.span[-1] + right.span[-1] + 1)
    elif name == "subtract":
        span = range(left.span[0] - right.span[-1], left.span[-1] - right.span[0] + 1)
    elif name == "remainder" and right.span[0] > 0:
        span = range(right.span[-1])
    else:
        return []
    result = each(f"whole_{name}", left, right, kind="copy")
    result.span = span
    return [result]


def _comparison(name: str, reflected: bool, *operands: object) -> Value:
    return each(name, *numbers(*operands)[:: -1 if reflected else 1], kind="truth")


def _logic(name: str, strict: bool, *operands: object) -> Value:
    values = [traced(graph_of(operands), operand) for operand in operands]
    if strict and any(value.kind != "truth" for value in values):
        raise Mistake("& | ^ and ~ need truth values; put each comparison in parentheses")
    return each(name, *map(_truth, values), kind="truth")


def _truth(value: Value) -> Value:
    return value if value.kind == "truth" else value != 0


for _name in "add subtract multiply divide remainder negative absolute floor sqrt exp log".split():  # noqa: SIM905
    FUNCTIONS[_name] = partial(_arithmetic, _name)
for _name, _mirror in {"less": "greater", "less_equal": "greater_equal"}.items():
    FUNCTIONS[_name] = partial(_comparison, _name, False)
    FUNCTIONS[_mirror] = partial(_comparison, _name, True)
for _name in "equal", "not_equal":
    FUNCTIONS[_name] = partial(_comparison, _name, False)
for _name in "and", "or", "xor", "not":
    FUNCTIONS[f"logical_{_name}"] = partial(_logic, _name, False)
    FUNCTIONS["invert" if _name == "not" else f"bitwise_{_name}"] = partial(_logic, _name, True)
FUNCTIONS |= {
    "positive": lambda x: copy_(numbers(x)[0]),
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "fabs": abs,
    "ceil": lambda x: -FUNCTIONS["floor"](-x),
    "floor_divide": lambda x, y: FUNCTIONS["floor"](FUNCTIONS["divide"](x, y)),
    "sign": lambda x: where(x > 0, 1, where(x < 0, -1, x)),
    "isnan": lambda x: x != x,
    "isfinite": lambda x: abs(x) < math.inf,
    "isinf": lambda x: abs(x) == math.inf,
    "isclose": lambda a, b, rtol=1e-5, atol=1e-8: (
        (a == b) | ((abs(a - b) <= atol + rtol * abs(b)) & (abs(a - b) < math.inf))
    ),
    "exp2": lambda x: 2.0**x,
    "log2": lambda x: call("log", x) / math.log(2),
    "log10": lambda x: call("log", x) / math.log(10),
    "zeros_like": lambda x: full_like(x, 0),
    "ones_like": lambda x: full_like(x, 1),
}


@_function
def copy_(x: Value) -> Value:
    result = copy.copy(x)
    vars(result)["source"] = None
    return result


@_function
def astype(x: Value, dtype: Any) -> Value:
    if (kind := np.dtype(dtype).kind) == "b":
        return copy_(_truth(x))
    if kind != "f" and x.kind == "number":
        raise Mistake("a run's numbers are floats; use np.floor to round one down")
    return copy_(numbers(x)[0] if kind == "f" or x.kind == "truth" else x)


@_function
def full_like(x: Value, fill_value: object) -> Value:
    (filler,) = numbers(traced(x.graph, fill_value))
    return each("spread", x, filler) if isinstance(x, TracedRow) else filler


@_function
def log1p(x: Value) -> Value:
    """The ratio makes up for what rounding 1 + x has lost."""
    u = 1 + x
    return where((u == 1) | (u == math.inf), x, call("log", u) * (x / (u - 1)))


@_function
def expm1(x: Value) -> Value:
    """The ratio makes up for what rounding eˣ has lost."""
    u = call("exp", x)
    return where(u == 1, x, (u - 1) * where(abs(x) < 1, x / call("log", u), 1))


@_function
def tanh(x: Value) -> Any:
    rise = expm1(2 * clip(x, -20, 20))  # Beyond these it rounds to ±1.
    return rise / (rise + 2)


@_function
def logaddexp(x: Any, y: Any) -> Any:
    return maximum(x, y) + log1p(call("exp", where(x == y, 0, -abs(x - y))))


@_function
def where(condition: object, chosen: object, otherwise: object) -> Value:
    graph = graph_of((condition, chosen, otherwise))
    holds, first, second = (traced(graph, value) for value in (condition, chosen, otherwise))
    if first.kind != second.kind or (isinstance(holds, TracedRow) and first.kind != "truth"):
        first, second = numbers(first, second)
    result = each("where", _truth(holds), first, second, kind=first.kind)
    if result.kind == "action":
        same_state(graph, first.state, second.state)
        result.state = first.state
    if result.kind == "copy":
        ends = sorted([first.span[0], first.span[-1], second.span[0], second.span[-1]])
        result.span = range(ends[0], ends[-1] + 1)
    return result


def _extreme(name: str, *operands: object) -> Value:
    """The operation gives its second operand if either is NaN, where NumPy gives NaN."""
    result = each(name, *(values := numbers(*operands)))
    if isinstance(result, TracedRow) and all(
        isinstance(v, TracedRow) and v.is_plain for v in values
    ):
        result.declare_plain()
        return result
    return where(values[0] != values[0], values[0], result)


FUNCTIONS["maximum"] = maximum = partial(_extreme, "larger")
FUNCTIONS["minimum"] = minimum = partial(_extreme, "smaller")


@_function
def clip(
    x: object, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None
) -> Any:
    x = traced(graph_of((x, a_min, a_max, min, max)), x)
    for limit, bounded in (a_min, maximum), (min, maximum), (a_max, minimum), (max, minimum):
        x = x if limit is None else bounded(x, limit)
    return x


@_function
def power(base: object, exponent: object) -> Value:
    x, y = numbers(base, exponent)
    if (known := constant(y)) == 0.5:
        return each("sqrt", x)
    if known.is_integer() and 0 < abs(known) <= _HIGHEST_POWER_BY_PRODUCTS:
        product: Value = math.prod([x] * (int(abs(known)) - 1), start=x)
        return product if known > 0 else 1 / product
    return each("power", x, y)


def _row(row: object, axis: object = None) -> TracedRow:
    if not isinstance(row, TracedRow):
        raise Mistake(f"expected a row, such as self.q[state], not {row!r:.60}")
    if isinstance(axis, Value) or axis not in (None, 0, -1):
        raise Mistake("a row has one axis; leave it out, or compare two with np.maximum(a, b)")
    (result,) = numbers(row)
    assert isinstance(result, TracedRow)
    return result


def filled(row: Value, filler: float) -> Value:
    """`row` with `filler` at the illegal actions."""
    assert isinstance(row, TracedRow)
    if not row.graph.masked:
        return row
    return where(
        TracedRow(row.graph, row.marks, row.state or 0, row.marks) > -math.inf, row, filler
    )


def made_plain(row: object) -> TracedRow:
    """`row` with infinities, and NaN, as the largest finite numbers, which tie as they would."""
    if (row := _row(row)).is_plain:
        return row
    finite = each("larger", each("smaller", row, sys.float_info.max), -sys.float_info.max)
    result = _row(filled(finite, -math.inf))
    result.declare_plain()
    return result


def _reduced(name: str, row: Value) -> Value:
    return Value(row.graph, row.graph.add(name, row.node))


@_function
def max_(row: object, axis: object = None) -> Value:
    if type(row) is Value and axis is None:  # as `values` is in prediction
        return row
    row = _row(row, axis)
    name, arguments, detail = row.graph.ops[row.node]
    if (name, detail) == ("each", "spread"):
        return Value(row.graph, arguments[1] or 0)
    if row.is_plain:
        return _reduced("largest", row)
    return where(any_(row != row), math.nan, _reduced("largest", filled(row, -math.inf)))


@_function
def min_(row: object, axis: object = None) -> Any:
    return -max_(-_row(row, axis))


@_function
def sum_(row: object, axis: object = None) -> Value:
    row = _row(row, axis)
    graph = row.graph
    name, arguments, detail = graph.ops[row.node]
    if (name, detail) == ("each", "multiply"):
        # A policy has a quicker way to average a plain row than through its probabilities.
        for first, second in arguments, arguments[::-1]:
            if (op := graph.ops[first or 0]).name == "probabilities" and second in graph.plain:
                return Value(graph, graph.add("expect", *op.arguments, second))
    return _reduced("total", filled(row, 0))


@_function
def size(row: object) -> Value:
    """The number of legal actions."""
    graph = (row := _row(row)).graph
    return sum_(full_like(row, 1)) if graph.masked else Value(graph, graph.add("n_actions"))


@_function
def mean(row: object, axis: object = None) -> Any:
    return sum_(row, axis) / size(row)


@_function
def var(x: Any, axis: object = None) -> Any:
    return ((x - x.mean(axis)) ** 2).mean(axis)


@_function
def std(x: Any, axis: object = None) -> Any:
    return call("sqrt", var(x, axis))


def _log_sum_exp(row: Any, axis: object = None) -> Any:
    largest = max_(_row(row, axis))
    return largest + call("log", sum_(call("exp", row - largest)))


@_function
def any_(row: Any, axis: object = None) -> Value:
    truths = _truth(row if isinstance(row, TracedRow) else _row(row, axis))
    return Value(truths.graph, truths.graph.add("any", filled(truths, False).node), "truth")


@_function
def all_(row: Any, axis: object = None) -> Any:
    return ~any_(~_truth(row if isinstance(row, TracedRow) else _row(row, axis)))


@_function
def argmax(row: object, axis: object = None) -> Value:
    row = made_plain(_row(row, axis))
    if not (graph := row.graph).may_draw:
        raise Mistake("`values` must not be random, and argmax breaks ties at random; use max")
    return Value(graph, graph.add("argmax", row.node, graph.draw(0)), "action", row.state)


FUNCTIONS |= {"amax": max_, "amin": min_, "logaddexp.reduce": _log_sum_exp}
FUNCTIONS["argmin"] = lambda row, axis=None: argmax(-_row(row, axis))
FUNCTIONS["dot"] = FUNCTIONS["matmul"] = lambda x, y: sum_(_row(x) * _row(y))
