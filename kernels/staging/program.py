"""Turn a staged function into a cached Numba entry point, and call out of one."""

import hashlib
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, ClassVar, TypeVar, cast, get_type_hints

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from ..compile import compiled
from .emitter import Code, Emitter, builder, current
from .lanes import FLOAT, FLOAT32, INT, Lanes
from .memory import Array, Floats, Ints

_ELEMENTS: dict[type, tuple[type, Code]] = {Floats: (np.float64, FLOAT), Ints: (np.int64, INT)}
_NUMBA_TYPES = {INT: types.int64, FLOAT: types.float64, FLOAT32: types.float32}


@cache
def has_avx512() -> bool:
    """Whether the processor that Numba compiles for has 512-bit vectors."""
    return "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]


class Arguments:
    """A subclass declares a program's arguments as `Floats`, `Ints` or `Lanes` (one integer).

    They travel as one array of integers and addresses, so a program has a single signature.
    """

    declared: ClassVar[dict[str, type]]

    def __init_subclass__(cls) -> None:
        cls.declared = get_type_hints(cls)
        del cls.declared["declared"]

    def __init__(self, words: Array) -> None:
        for position, (name, kind) in enumerate(self.declared.items()):
            word = words[position]
            if kind is Lanes:
                setattr(self, name, word)
            else:
                dtype = _ELEMENTS[kind][1]
                setattr(self, name, kind(builder().inttoptr(word.code, dtype.as_pointer()), dtype))

    @classmethod
    def pack(cls, values: Mapping[str, Any]) -> np.typing.NDArray[np.int64]:
        """Whatever is left out becomes 0, or an array that does not exist."""
        words = dict.fromkeys(cls.declared, 0)
        for name, value in values.items():
            if (kind := cls.declared[name]) is not Lanes:
                if value.dtype != _ELEMENTS[kind][0] or not value.flags.c_contiguous:
                    raise TypeError(f"{name} must be contiguous {kind.__name__}")
                value = value.ctypes.data
            words[name] = value
        return np.array(list(words.values()), np.int64)


Given = TypeVar("Given", bound=Arguments)
_emitters: dict[str, Callable[[Array], None]] = {}


class Program[Given: Arguments]:
    """The compiled form of `body`. `identity` tells it from all others, in any process."""

    def __init__(
        self,
        body: Callable[[Given], None],
        arguments: type[Given],
        identity: str,
        cache: bool = True,
    ) -> None:
        key = hashlib.sha256(identity.encode()).hexdigest()[:16]
        _emitters[key] = lambda words: body(arguments(words))

        def entry(words: Any) -> None:
            _emit(key, words)

        entry.__qualname__ = f"program_{key}"
        self._arguments = arguments
        self._entry = cast(Any, compiled(entry, cache=cache))
        self._entry.compile((types.int64[::1],))

    def __call__(self, values: Mapping[str, Any]) -> None:
        self._entry(self._arguments.pack(values))


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def _emit(_: Code, key: Code, words: Code) -> Code:
    def generate(context: Code, emit: Code, _: Code, arguments: Code) -> Code:
        token = current.set(Emitter(context, emit))
        try:
            data = context.make_array(words)(context, emit, arguments[1]).data
            _emitters[key.literal_value](Array(data, INT))
        finally:
            current.reset(token)
        return context.get_dummy_value()

    return types.void(key, words), generate


def call(function: object, *arguments: Lanes | tuple[Array, Lanes]) -> Lanes:
    """Call a Numba function that gives a number. An array goes in as `(array, length)`."""
    context, emit = current.get()
    kinds, codes = zip(*map(_for_numba, arguments), strict=True)
    callee = context.typing_context.resolve_value_type(function)
    signature = context.typing_context.resolve_function_type(callee, kinds, {})
    result = context.get_function(callee, signature)(emit, codes)
    return Lanes(context.cast(emit, result, signature.return_type, types.float64))


def _for_numba(argument: Lanes | tuple[Array, Lanes]) -> tuple[Code, Code]:
    if isinstance(argument, Lanes):
        return _NUMBA_TYPES[argument.dtype], argument.code
    context, emit = current.get()
    array, length = argument
    kind = _NUMBA_TYPES[array.dtype][::1]
    size = INT(kind.dtype.bitwidth // 8)
    result = context.make_array(kind)(context, emit)
    context.populate_array(
        result, data=array.pointer, shape=[length.code], strides=[size], itemsize=size, meminfo=None
    )
    return kind, result._getvalue()


def call_address(address: Lanes, argument: Lanes) -> None:
    """Call the C function `void f(int64)` that lies at `address`."""
    signature = ir.FunctionType(ir.VoidType(), [INT])
    builder().call(builder().inttoptr(address.code, signature.as_pointer()), [argument.code])
