"""What a rule reads from outside itself. Compiling freezes it, so any change must be noticed."""

import hashlib
import inspect
import operator
import sys
from enum import Enum
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

OPTIONS = {"boundscheck": True, "error_model": "numpy", "forceinline": True}
_LIBRARIES = ("numpy", "numba")
_TOLD_BY_BYTES = (np.float64, np.int64, np.bool_)
"""No array of use as one of these types has the bytes of another."""


class Fingerprint:
    """Of a function's code, and of all that it can reach. `digest` is the same in any process."""

    def __init__(self, function: FunctionType) -> None:
        self._opaque: list[object] = []
        self._modules: dict[ModuleType, set[str]] = {}
        self.names: set[str] = set()
        """Every global and attribute that the function or its helpers name."""
        essence = [self._essence(function, ())]
        # A module can be handed on to a helper, which then reads more of it.
        while unread := [
            (module, name)
            for module, read in self._modules.items()
            for name in sorted(self.names - read)
            if hasattr(module, name) and not _is_installed(module)
        ]:
            essence += [self._attribute(module, name, (function,)) for module, name in unread]
        self.digest = hashlib.sha256("".join(map(repr, essence)).encode()).hexdigest()[:12]

    def matches(self, other: "Fingerprint") -> bool:
        """Within a process, what cannot be looked into must also be the very same object."""
        return self.digest == other.digest and all(map(operator.is_, self._opaque, other._opaque))

    def _essence(self, value: Any, callers: tuple[object, ...]) -> object:
        value = getattr(value, "py_func", value)
        if isinstance(value, np.ndarray | np.void):
            kind = () if value.dtype in _TOLD_BY_BYTES else (str(value.dtype),)
            return value.shape, hashlib.sha256(value.tobytes()).hexdigest(), *kind
        if isinstance(value, Enum):
            return Enum.__repr__(value)  # Its own may leave the value out.
        if isinstance(value, tuple):
            return [*getattr(value, "_fields", ()), *(self._essence(v, callers) for v in value)]
        is_new = not any(value is caller for caller in callers)
        if is_new and isinstance(value, FunctionType):
            return self._of_function(value, callers)
        if is_new and not _is_library(value):
            if isinstance(value, ModuleType):
                reader = next(each for each in reversed(callers) if isinstance(each, FunctionType))
                self._modules.setdefault(value, set())
                names = [name for name in _names(reader) if hasattr(value, name)]
                return value.__name__, [self._attribute(value, name, callers) for name in names]
            if parts := _parts(value):
                self._opaque.append(value)
                return value.__name__, self._essence(parts, (*callers, value))
        if callable(value) and not inspect.ismethod(value):
            self._opaque.append(value)
        return getattr(value, "__name__", None) or repr(value)

    def _attribute(self, module: ModuleType, name: str, callers: tuple[object, ...]) -> object:
        self._modules[module].add(name)
        return name, self._essence(getattr(module, name), (*callers, module))

    def _of_function(self, function: FunctionType, callers: tuple[object, ...]) -> object:
        self.names.update(_names(function))
        within = *callers, function
        codes = [
            (code.co_code, code.co_names, [c for c in code.co_consts if type(c) is not CodeType])
            for code in _codes(function.__code__)
        ]
        # The rule's own defaults are settings of the sweep.
        defaults = (function.__defaults__ if callers else None) and tuple(
            each if isinstance(each, int | float | str | None) else self._essence(each, within)
            for each in function.__defaults__ or ()
        )
        outside = [item for found in _outside_values(function) for item in found.items()]
        return codes, defaults, [(name, self._essence(item, within)) for name, item in outside]


def with_jitted_helpers(function: FunctionType) -> FunctionType:
    """A copy of `function` whose helpers are compiled afresh, however it reaches them.

    One that is jitted already would check no bounds, and keep the values that it first read.
    """
    names = Fingerprint(function).names

    def copy(function: FunctionType, callers: tuple[object, ...]) -> FunctionType:
        callers = *callers, function
        used, enclosed = _outside_values(function)
        namespace = function.__globals__ | {name: jitted(used[name], callers) for name in used}
        code = function.__code__
        if len(callers) == 1:  # The kernel passes every parameter by position.
            count = code.co_argcount + code.co_kwonlyargcount
            code = code.replace(co_argcount=count, co_kwonlyargcount=0)
        cells = tuple(CellType(jitted(enclosed[name], callers)) for name in code.co_freevars)
        return FunctionType(code, namespace, function.__name__, function.__defaults__, cells)

    def jitted(value: Any, callers: tuple[object, ...]) -> Any:
        plain = getattr(value, "py_func", value)
        if _is_library(plain) or any(plain is caller for caller in callers):
            return value
        if isinstance(plain, FunctionType):
            return numba.njit(copy(plain, callers), **OPTIONS)
        if type(value) is tuple or (isinstance(value, tuple) and hasattr(value, "_make")):
            return getattr(value, "_make", tuple)(jitted(item, callers) for item in value)
        if isinstance(value, ModuleType) and not _is_installed(value):
            read = {name: getattr(value, name) for name in names if hasattr(value, name)}
            vars(module := ModuleType(value.__name__)).update(
                {name: jitted(item, (*callers, value)) for name, item in read.items()}
            )
            return module
        return value

    return copy(function, ())


def _parts(value: Any) -> tuple[Any, ...]:
    """What defines a class, or a function that Numba has wrapped."""
    if isinstance(value, type) and issubclass(value, Enum):
        return tuple(value.__members__.items())
    if isinstance(value, type) and hasattr(value, "_fields"):
        return tuple(value._fields)
    if jitclass := getattr(value, "class_type", None):
        accessors = {name: tuple(each.values()) for name, each in jitclass.jit_props.items()}
        members = jitclass.struct | jitclass.jit_methods | jitclass.jit_static_methods | accessors
        return tuple(members.items())
    return (value.__wrapped__,) if hasattr(value, "__wrapped__") else ()


def _outside_values(function: FunctionType) -> tuple[dict[str, Any], dict[str, Any]]:
    """The globals and the closure variables that a function uses."""
    namespace = function.__globals__
    used = {name: namespace[name] for name in _names(function) if name in namespace}
    return used, {**inspect.getclosurevars(function).nonlocals}


def _names(function: FunctionType) -> list[str]:
    return sorted({name for code in _codes(function.__code__) for name in code.co_names})


def _codes(code: CodeType) -> list[CodeType]:
    nested = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return [code, *(inner for each in nested for inner in _codes(each))]


def _is_installed(module: ModuleType) -> bool:
    """Such a module is no work in progress, and may have its own way to compile a function."""
    file = getattr(module, "__file__", None) or ""
    return module.__name__ in sys.stdlib_module_names or "-packages" in file


def _is_library(value: object) -> bool:
    owner = value if inspect.isroutine(value) or isinstance(value, type) else None
    module = value.__name__ if isinstance(value, ModuleType) else getattr(owner, "__module__", "")
    return (module or "").partition(".")[0] in _LIBRARIES
