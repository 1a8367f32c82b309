"""Several rows, or numbers, side by side: `np.stack([a, b])`, or `self.tables[:, state]`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial, reduce
from numbers import Integral
from typing import Any

from .mistakes import Mistake
from .operands import FUNCTIONS, Collection, call, is_everything, refusal
from .values import TracedRow, changed_in_place, graph_of, traced

_FOLDS = {
    **dict.fromkeys(("max", "amax"), "maximum"),
    **dict.fromkeys(("min", "amin"), "minimum"),
    **dict.fromkeys(("sum", "mean"), "add"),
    "any": "logical_or",
    "all": "logical_and",
}
_NOT_ENTRYWISE = ("argmax", "argmin", "dot", "matmul", "size", "logaddexp.reduce")


class Stack(Collection):
    """Its length is known while tracing, so each operation is written out for each item."""

    def __init__(self, items: Iterable[Any], is_view: bool = False) -> None:
        self.items, self.is_view = list(items), is_view
        self.graph = graph_of(tuple(self.items))

    def __repr__(self) -> str:
        return "several copies"

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.items)

    def __getitem__(self, key: Any) -> Any:
        copy, *action = key if isinstance(key, tuple) else [key]
        if isinstance(copy, Integral):
            return self.items[int(copy)][*action] if action else self.items[int(copy)]
        if not is_everything(copy):
            raise Mistake("this takes a whole number or `:`; use table[copy, state] for the rest")
        return Stack([item[*action] for item in self], self.is_view) if action else self

    __setitem__ = refusal("only a table's entries can be set; change table[copy, state] itself")

    def changed_to(self, result: Any) -> Any:
        return changed_in_place(self, result, self.is_view)

    def apply(self, name: str, *operands: Any, **options: Any) -> Any:
        if name in _FOLDS:
            return self._reduced(name, *operands[1:], **options)
        if name in ("var", "std"):
            return FUNCTIONS[name](*operands, **options)
        if name in _NOT_ENTRYWISE:
            raise Mistake(f"{name} needs one row; combine the copies first, as by .mean(axis=0)")
        columns = [each if isinstance(each, Stack) else [each] * len(self) for each in operands]
        return Stack(call(name, *each, **options) for each in zip(*columns, strict=True))

    def _reduced(self, name: str, axis: int | None = None) -> Any:
        has_rows = isinstance(self.items[0], TracedRow)
        if axis is not None and axis not in range(-1 - has_rows, 1 + has_rows):
            raise Mistake(f"there is no axis {axis}; the copies lie along axis=0")
        if has_rows and axis in (1, -1):
            return Stack(call(name, row) for row in self)
        result = call("copy", reduce(partial(call, _FOLDS[name]), self.items))
        result = result / len(self) if name == "mean" else result
        return call(name, result) if axis is None and has_rows else result


def _stack(items: Iterable[Any], axis: int = 0) -> Stack:
    if axis != 0:
        raise Mistake("np.stack lays values along axis=0; leave `axis` out")
    graph = graph_of(items := tuple(items))
    return Stack(call("copy", traced(graph, item)) for item in items)


FUNCTIONS["stack"] = _stack
