"""Checks of arguments. Each error names the argument, the value and where it is."""

import math
import shlex
import sys
from collections.abc import Collection, Sequence
from importlib import import_module
from numbers import Integral, Real
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .machine import free_memory


def number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    """Give `value` as a finite float from `low` to `high`."""
    value = _unwrapped(value)
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    result = math.inf if isinstance(value, int) and value.bit_length() > 1023 else float(value)
    if not (math.isfinite(result) and low <= result <= high):
        raise ValueError(f"{name} must be a finite number{_bounds(low, high)}, not {value!r:.80}")
    return result


def rounded(value: float) -> float:
    """Round to 12 significant digits, which undoes the noise of `np.linspace` and the like."""
    return float(f"{value:.12g}") + 0.0  # Adding 0 turns -0 into 0.


def whole(name: str, value: object, low: int = 1, high: float = 2**62) -> int:
    """Give `value` as an int from `low` to `high`. A float such as 1e6 will do."""
    value = _unwrapped(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    result = int(value)
    if result < low:
        raise ValueError(f"{name} must be at least {low}, not {result}")
    if result > high:
        raise ValueError(f"{name} must be at most {high:,}, not {result}")
    return result


def choice(name: str, value: object, options: Collection[str]) -> str:
    """Give `value` if it is one of `options`."""
    if isinstance(value, str) and value in options:
        return str(value)
    error = ValueError if isinstance(value, str) else TypeError
    raise error(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")


def switch(name: str, value: object) -> bool:
    """Give `value` if it is True or False: a string such as "no" would count as true."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def numbers(name: str, value: object) -> NDArray[Any]:
    """Give `value` as an array of booleans, integers or floats, without copying it."""
    if hasattr(value, "data_vars"):
        raise TypeError(f"{name} is a whole Dataset; give one of its {list(value.data_vars)}")
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array: {error}") from None
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold numbers, not {value!r:.80}")
    return array


def refuse(
    bad: NDArray[np.bool_], name: str, values: NDArray[Any], dims: Sequence[str], rule: str
) -> None:
    """Raise for the first entry that is `bad`, giving its place along `dims`."""
    if bad.any():
        index = np.unravel_index(bad.argmax(), bad.shape)
        place = ", ".join(f"{dim} {i}" for dim, i in zip(dims, index, strict=True))
        raise ValueError(f"{name} is {values[index]} at {place}; {rule}")


def fits_in_memory(what: str, size: float, advice: str) -> None:
    """Refuse a job that needs `size` bytes when this process can have less."""
    if size > 1e8 and size > (available := free_memory()):
        raise ValueError(
            f"{what} needs {size / 1e9:,.1f} GB of memory and {available / 1e9:,.1f} GB is free; "
            f"{advice}"
        )


def extra(module: str, name: str) -> ModuleType:
    """Import a module that comes with the optional extra `name`."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        clone = Path(__file__).parents[1]
        source = clone if (clone / "pyproject.toml").exists() else "fasttd"
        raise ModuleNotFoundError(
            f"this needs {error.name}, from fasttd's {name!r} extra; "
            f'run: {shlex.quote(sys.executable)} -m pip install "{source}[{name}]"',
            name=error.name,
        ) from None


def _unwrapped(value: object) -> object:
    """NumPy scalars and arrays of no dimensions, xarray's included, stand for their item."""
    return np.asarray(value).item() if getattr(value, "ndim", None) == 0 else value


def _bounds(low: float, high: float) -> str:
    if high < math.inf:
        return f" from {low:g} to {high:g}"
    return f" of at least {low:g}" if low > -math.inf else ""
