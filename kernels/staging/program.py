"""Turn a staged function into a cached Numba entry point, and call out of one."""

import ctypes
import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic
from numpy.typing import NDArray

from ..compile import compiled
from .emitter import Code, builder, emitter, emitting, in_prologue, opaque
from .lanes import FLOAT, INT, Lanes
from .memory import Array

_NUMPY_TYPES = {INT: "int64", FLOAT: "float64"}
_NAMES = {np.dtype(name): name for name in _NUMPY_TYPES.values()}
_NUMBA_TYPES = {INT: types.int64, FLOAT: types.float64}


class Inputs:
    """A program asks for its inputs by name, wherever it needs them.

    They travel as one array of integers and addresses, so every program has the same signature.
    """

    def __init__(self, words: Array) -> None:
        self._words = words
        self.asked: dict[str, str] = {}

    def integer(self, name: str) -> Lanes:
        with in_prologue():
            return self._word(name, "integer")

    def array(self, name: str, dtype: Code = FLOAT, optional: bool = False) -> Array:
        with in_prologue():
            word = self._word(name, _NUMPY_TYPES[dtype] + " or None" * optional)
            return Array(builder().inttoptr(word.code, dtype.as_pointer()), dtype)

    def arrays(self, name: str, dtype: Code = FLOAT) -> tuple[Array, Array]:
        """For `Several` arrays: all of memory, and where in it each of them begins."""
        with in_prologue():
            starts = self._word(name, f"several {_NUMPY_TYPES[dtype]}").code
            addresses = (builder().inttoptr(a, INT.as_pointer()) for a in (opaque(INT(0)), starts))
            memory, places = map(Array, addresses, (dtype, INT))
            return memory, places

    def _word(self, name: str, kind: str) -> Lanes:
        if self.asked.setdefault(name, kind) != kind:
            raise TypeError(f"the input {name} is asked for as {self.asked[name]} and as {kind}")
        return self._words[list(self.asked).index(name)]


class Several:
    """An input that lists arrays: `arrays[i]` for each i of `order`. None is copied."""

    def __init__(self, arrays: Sequence[NDArray[Any]], order: NDArray[np.int64]) -> None:
        self.arrays, self.kinds = arrays, {_kind_of(array) for array in arrays}
        self.starts = np.array([array.ctypes.data // 8 for array in arrays], np.int64)[order]


_bodies: dict[str, Callable[[Inputs], None]] = {}


class Program:
    """The compiled form of `body`. `identity` tells it from all others, in any process."""

    def __init__(self, body: Callable[[Inputs], None], identity: str, cache: bool = True) -> None:
        self._key = hashlib.sha256(identity.encode()).hexdigest()[:16]
        self._body = body
        self._entry = self._compile(cache)
        # `body` does not run when the code comes from the disk, so the code itself tells this.
        self.inputs: dict[str, str] = json.loads(ctypes.string_at(self._entry(np.empty(0, "i8"))))

    def __call__(self, values: Mapping[str, Any]) -> None:
        if values.keys() != self.inputs.keys():
            missing, unused = self.inputs.keys() - values, values.keys() - self.inputs
            raise TypeError(
                f"a kernel's inputs lack {missing or 'none'}; unused: {unused or 'none'}"
            )
        words = [_word(name, kind, values[name]) for name, kind in self.inputs.items()]
        self._entry(np.array([*words, 0], np.int64))

    def assembly(self) -> str:
        """The machine code as text, compiled afresh."""
        return str(*self._compile(cache=False).inspect_asm().values())

    def _compile(self, cache: bool) -> Any:
        key = self._key

        def entry(words: Any) -> Any:
            return _emit(key, words)

        entry.__qualname__ = f"program_{key}"
        dispatcher = cast(Any, compiled(entry, cache=cache))
        with global_compiler_lock:
            _bodies[key] = self._body
            try:
                dispatcher.compile((types.int64[::1],))
            finally:
                del _bodies[key]
        return dispatcher


def _kind_of(array: NDArray[Any]) -> str:
    return _NAMES.get(array.dtype, "another type") if array.flags.c_contiguous else "scattered"


def _word(name: str, kind: str, value: Any) -> int:
    if isinstance(value, np.ndarray) and _kind_of(value) == kind.removesuffix(" or None"):
        return value.ctypes.data
    if isinstance(value, Several) and [f"several {each}" for each in value.kinds] == [kind]:
        return value.starts.ctypes.data
    if isinstance(value, int | np.integer) and kind == "integer":
        return int(value)
    if value is None and kind.endswith(" or None"):
        return 0
    raise TypeError(f"the kernel's input {name} must be {kind}, not {value!r:.80}")


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def _emit(_: Code, key: Code, words: Code) -> Code:
    """Run the body, unless there are no words. Give the address of the list of its inputs."""

    def generate(context: Code, emit: Code, _: Code, arguments: Code) -> Code:
        _skip_first_optimisation(context.active_code_library)
        given = context.make_array(words)(context, emit, arguments[1])
        inputs = Inputs(Array(given.data, INT))
        with emit.if_then(emit.icmp_signed(">", given.nitems, INT(0))), emitting(context, emit):
            _bodies[key.literal_value](inputs)
        return emit.ptrtoint(
            context.insert_const_string(emit.module, json.dumps(inputs.asked)), INT
        )

    return types.int64(key, words), generate


def _skip_first_optimisation(library: Code) -> None:
    """Numba optimises each function and then the whole module, which for one function is twice."""

    def only_set_layout(module: Code) -> None:
        module.data_layout = library.codegen._data_layout

    library._optimize_functions = only_set_layout


def call(function: object, *arguments: Lanes | tuple[Array, Lanes]) -> Lanes:
    """Call a Numba function that gives a number. An array goes in as `(array, length)`."""
    context, emit = emitter().context, builder()
    kinds, codes = zip(*map(_for_numba, arguments), strict=True)
    callee = context.typing_context.resolve_value_type(function)
    signature = context.typing_context.resolve_function_type(callee, kinds, {})
    result = context.get_function(callee, signature)(emit, codes)
    return Lanes(context.cast(emit, result, signature.return_type, types.float64))


def _for_numba(argument: Lanes | tuple[Array, Lanes]) -> tuple[Code, Code]:
    if isinstance(argument, Lanes):
        return _NUMBA_TYPES[argument.dtype], argument.code
    context, emit = emitter().context, builder()
    array, length = argument
    kind, size = _NUMBA_TYPES[array.dtype][::1], INT(8)
    result = context.make_array(kind)(context, emit)
    context.populate_array(
        result,
        data=array.address(),
        shape=[length.code],
        strides=[size],
        itemsize=size,
        meminfo=None,
    )
    return kind, result._getvalue()


def call_address(address: Lanes, argument: Lanes) -> None:
    """Call the C function `void f(int64)` that lies at `address`."""
    signature = ir.FunctionType(ir.VoidType(), [INT])
    builder().call(builder().inttoptr(address.code, signature.as_pointer()), [argument.code])
