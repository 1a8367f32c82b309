"""A learner's tables, as its methods see them. Each index is checked once, as it is traced."""

from __future__ import annotations

import math
from collections.abc import Iterator
from numbers import Integral
from typing import Any, NoReturn

from ..kernels.recipe import TableShape
from .functions import all_, filled
from .graph import Graph
from .mistakes import Mistake
from .operands import Collection, is_everything
from .stacks import Stack
from .values import TracedRow, Value, copy_index, each, index, numbers, same_state, traced


class TableView(Collection):
    """A table, less the indices that have been given so far."""

    def __init__(self, graph: Graph, shape: TableShape, given: tuple[object, ...] = ()) -> None:
        self._graph, self._shape, self._given = graph, shape, given
        self._dims = ("copy",) * (shape.copies is not None) + shape.dims

    def __repr__(self) -> str:
        return f"the table {self._shape.name}[{', '.join(self._dims)}]"

    def __len__(self) -> int:
        if self._given or self._shape.copies is None:
            self.apply("len")
        return self._shape.copies

    def __iter__(self) -> Iterator[Any]:
        return (self[copy] for copy in range(len(self)))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        self.apply(name)

    def apply(self, name: str, *operands: Any, **options: Any) -> NoReturn:
        example = ", ".join({"copy": ":"}.get(dim, f"step.{dim}") for dim in self._dims)
        raise Mistake(
            f"{self} can be used only a state at a time; index it first, as in "
            f"self.{self._shape.name}[{example}]"
        )

    def __getitem__(self, key: object) -> Any:
        keys = self._keys(key)
        is_partial = len(keys) < len(self._dims) - ("action" in self._dims)
        if (copies := self._sliced(keys)) is not None:
            items = [self._whole[each] for each in copies]
            return items if is_partial else Stack(items, is_view=True)
        if is_partial:
            self._nodes(keys)
            return TableView(self._graph, self._shape, keys)
        graph, name, (copy, state, action) = self._graph, self._shape.name, self._nodes(keys)
        if len(keys) == len(self._dims):
            return Value(graph, graph.add("read", copy, state, action, detail=name))
        node = graph.add("row", copy, state, detail=name, is_row=True)
        row = TracedRow(graph, node, state or 0, node)
        row.declare_plain()
        row.source = self._whole, keys
        return row

    def __setitem__(self, key: object, given: object) -> None:
        graph, shape, keys = self._graph, self._shape, self._keys(key)
        if not graph.may_write:
            raise Mistake("only `learn` may change a table; move this there")
        if isinstance(old := self[key], TableView | list):
            self.apply("=")
        graph.unstored.pop(id(given), None)
        if copies := self._sliced(keys):
            parts = given if isinstance(given, Stack) else [given] * len(copies)
            for copy_keys, part in zip(copies, parts, strict=True):
                self._whole[copy_keys] = part
            return
        (new,) = numbers(traced(graph, given))
        if isinstance(new, TracedRow) and not isinstance(old, TracedRow):
            raise Mistake("a row cannot be stored in one entry; use row[action] or row.max()")
        copy, state, action = self._nodes(keys)
        if shape.linear:
            new = _change(old, new)
        marks = None
        if isinstance(old, TracedRow):
            same_state(graph, old.state, new.state if isinstance(new, TracedRow) else None)
            new = filled(new if isinstance(new, TracedRow) else each("spread", old, new), 0)
            marks = old.node if graph.masked and not shape.linear else None
        ended = None
        if state is not None and graph.ops[state].detail != "state":
            ended = graph.add("is_end", state)
        require_bounded(new, shape.initial is None, ended)
        name = "add" if shape.linear else "write"
        graph.add(name, copy, state, action, new.node, marks, ended, detail=shape.name)

    def _keys(self, key: object) -> tuple[object, ...]:
        keys = (*self._given, *(key if isinstance(key, tuple) else [key]))
        if len(keys) > len(self._dims):
            raise Mistake(f"{self} takes {len(self._dims)} indices, not {len(keys)}")
        is_whole_row = len(keys) == len(self._dims) and self._dims[-1:] == ("action",)
        return keys[:-1] if is_whole_row and is_everything(keys[-1]) else keys

    @property
    def _whole(self) -> TableView:
        return TableView(self._graph, self._shape)

    def _sliced(self, keys: tuple[object, ...]) -> list[tuple[object, ...]] | None:
        """The indices of each copy, if a slice stands for several."""
        if not (self._shape.copies and keys and isinstance(keys[0], slice)):
            return None
        return [(copy, *keys[1:]) for copy in range(self._shape.copies)[keys[0]]]

    def _nodes(self, keys: tuple[object, ...]) -> tuple[int | None, int | None, int | None]:
        given = dict(zip(self._dims, keys, strict=False))
        copy = self._copy(given["copy"]) if "copy" in given else None
        if "state" not in given:
            return copy, None, None
        state = as_state(self._graph, given["state"])
        action = index(state, given["action"], state.node) if "action" in given else None
        return copy, state.node, action

    def _copy(self, given: object) -> int:
        count = self._shape.copies or 0
        if isinstance(given, Integral) and -count <= int(given) < count:
            return copy_index(self._graph, int(given) % count).node
        if isinstance(given, Value) and given.span and 0 <= given.span[0] <= given.span[-1] < count:
            return traced(self._graph, given).node
        raise Mistake(
            f"{given!r:.40} is not, or may not be, one of the {count} copies of {self}; "
            f"use a whole number below {count}, or self.random({count})"
        )


class StateValuesAsQ(Collection):
    """`self.q` in prediction, where each action has the value of its state."""

    def __init__(self, graph: Graph, values: TableView) -> None:
        self._graph, self._values = graph, values

    def apply(self, name: str, *operands: Any, **options: Any) -> NoReturn:
        self._values.apply(name)

    def __getitem__(self, key: Any) -> Any:
        state, *action = key if isinstance(key, tuple) else [key]
        row = each("spread", marks_of(as_state(self._graph, state)), self._values[state])
        assert isinstance(row, TracedRow)
        row.source = self, (state,)
        return row[*action] if action else row

    def __setitem__(self, key: Any, value: object) -> None:
        if isinstance(self[key], TracedRow):
            raise Mistake("prediction learns one value for each state; change self.v[state]")
        self._values[key[0]] = value


def as_state(graph: Graph, given: object) -> Value:
    if not isinstance(given, Value) or given.kind != "state":
        raise Mistake(f"{given!r:.40} is not a state; use step.state or step.next_state")
    return traced(graph, given)


def marks_of(state: Value) -> TracedRow:
    """0 at the legal actions of `state`, and -inf at the others."""
    node = state.graph.add("marks", state.node, is_row=True)
    return TracedRow(state.graph, node, state.node, node)


def require_bounded(value: Value, is_estimate: bool, unless: int | None = None) -> None:
    """A run diverges once an estimate dwarfs the rewards, or anything else is not finite."""
    graph = value.graph
    bound = Value(graph, graph.add("setting", detail="bound")) if is_estimate else math.inf
    holds = all_(abs(value) < bound) if isinstance(value, TracedRow) else abs(value) < bound
    graph.add("require", (holds if unless is None else holds | Value(graph, unless, "truth")).node)


def _change(old: Value, new: Value) -> Value:
    """new - old, with no rounding where `new` came from += or -=."""
    graph = old.graph
    name, arguments, detail = graph.ops[new.node]
    if name != "each" or detail not in ("add", "subtract") or arguments[0] != old.node:
        return new - old  # type: ignore[no-any-return]
    change = Value(graph, node := arguments[1] or 0)
    if isinstance(old, TracedRow) and node in graph.rows:
        change = TracedRow(graph, node, old.state or 0, marks_of(Value(graph, old.state or 0)).node)
    return change if detail == "add" else -change
