"""Python's operators and NumPy's functions, on anything that stands in for a run's numbers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from .mistakes import Mistake

type Operator = Callable[..., Any]

FUNCTIONS: dict[str, Operator] = {}
"""What NumPy's functions do with numbers and rows, by name; see `functions.py`."""


def call(name: str, *operands: Any, **options: Any) -> Any:
    """Apply one of NumPy's functions."""
    if name not in FUNCTIONS:
        raise Mistake(
            f"np.{name} cannot be used on a run's values; these can: where, maximum, minimum, "
            "clip, sign, floor, abs, sqrt, exp, log, tanh and power, and a row's max, min, sum, "
            "mean, std and argmax"
        )
    for operand in operands:
        if isinstance(operand, Collection):
            return operand.apply(name, *operands, **options)
    return FUNCTIONS[name](*operands, **options)


def method(name: str) -> Operator:
    return lambda *operands, **options: call(name, *operands, **options)


def refusal(message: str) -> Operator:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise Mistake(message)

    return refuse


def _forms(name: str) -> tuple[Operator, Operator, Operator]:
    """Those of an operator: plain, reflected and in place."""
    return (
        method(name),
        lambda self, other: call(name, other, self),
        lambda self, other: self.changed_to(call(name, self, other)),
    )


class Operand:
    __add__, __radd__, __iadd__ = _forms("add")
    __sub__, __rsub__, __isub__ = _forms("subtract")
    __mul__, __rmul__, __imul__ = _forms("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _forms("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _forms("floor_divide")
    __mod__, __rmod__, __imod__ = _forms("remainder")
    __pow__, __rpow__, __ipow__ = _forms("power")
    __and__ = __rand__ = method("bitwise_and")
    __or__ = __ror__ = method("bitwise_or")
    __xor__ = __rxor__ = method("bitwise_xor")
    __matmul__ = __rmatmul__ = dot = method("dot")
    __neg__, __pos__, __abs__ = method("negative"), method("positive"), method("absolute")
    __invert__ = method("invert")
    __lt__, __gt__ = method("less"), method("greater")
    __le__, __ge__ = method("less_equal"), method("greater_equal")
    __eq__, __ne__ = method("equal"), method("not_equal")
    clip, copy, astype = map(method, ("clip", "copy", "astype"))
    max, min, sum, mean, var, std = map(method, ("max", "min", "sum", "mean", "var", "std"))
    argmax, argmin, any, all = map(method, ("argmax", "argmin", "any", "all"))

    __bool__ = refusal(
        "`if`, `and`, `or`, `not`, `max` and `min` need a value that only the run will know; "
        "use np.where(condition, a, b), & | ~, np.maximum(a, b) or np.minimum(a, b)"
    )
    __float__ = __complex__ = refusal(
        "`float` and the math module need a number that only the run will know; "
        "use NumPy's functions, np.sqrt, np.exp or np.log, and leave `float` out"
    )
    __int__ = __round__ = __trunc__ = __floor__ = __ceil__ = refusal(
        "`int` and `round` need a number that only the run will know; "
        "use np.floor, or np.where(condition, 1, 0)"
    )
    __index__ = __hash__ = __array__ = refusal(
        "a run's value cannot go into, or index, a list, a dict, a range or an array; "
        'keep what a run remembers in a table, such as count = td.table("state", "action"), '
        "combine values as in np.stack([a, b]).min(axis=0), and make a setting that counts an int"
    )

    def __array_ufunc__(self, ufunc: np.ufunc, way: str, *operands: Any, **options: Any) -> Any:
        name = ufunc.__name__ if way == "__call__" else f"{ufunc.__name__}.{way}"
        return call(name, *operands, **options)

    def __array_function__(self, function: Operator, _: object, operands: Any, options: Any) -> Any:
        return call(function.__name__, *operands, **options)

    def changed_to(self, result: Any) -> Any:
        """What `+=` and its like give. A number is replaced, where an array would be changed."""
        return result


class Collection(Operand):
    """More than a row, so that it has its own say in what a function does."""

    def apply(self, name: str, *operands: Any, **options: Any) -> Any:
        raise NotImplementedError


def is_everything(key: object) -> bool:
    """Whether an index is `:` or `...`."""
    return key is ... or (isinstance(key, slice) and key == slice(None))
