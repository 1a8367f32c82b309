"""Methods that are emitted once and then called, where the rest is emitted at every use."""

from collections.abc import Callable
from copy import copy
from functools import wraps
from typing import Any, cast

from llvmlite import ir

from .emitter import Code, builder, emitter, emitting
from .lanes import BOOL, Lanes
from .memory import Array


def subroutine[Method: Callable[..., Lanes | None]](method: Method) -> Method:
    """Keep a long method with several callers from multiplying the compile time.

    Of run-time values it may use only its arguments and its object's own attributes that are
    `Lanes` or `Array`s. It gives one boolean, or nothing.
    """

    @wraps(method)
    def call(owner: object, *arguments: Lanes | Array) -> Lanes:
        held = {
            name: value for name, value in vars(owner).items() if isinstance(value, Lanes | Array)
        }
        given = [*held.values(), *arguments]
        codes = [value.code if isinstance(value, Lanes) else value.address() for value in given]
        emitted = vars(owner).setdefault("_subroutines", {})
        if method not in emitted:

            def body(parameters: list[Code]) -> Lanes | None:
                inside = [*map(_like, given, parameters)]
                twin = copy(owner)
                vars(twin).update(zip(held, inside, strict=False))
                return method(twin, *inside[len(held) :])

            emitted[method] = _define(method.__name__, [code.type for code in codes], body)
        return Lanes(builder().call(emitted[method], codes))

    return cast(Method, call)


def _like(model: Lanes | Array, code: Code) -> Lanes | Array:
    return Lanes(code) if isinstance(model, Lanes) else Array(code, model.dtype)


def _define(name: str, types: list[Code], body: Callable[[Any], Lanes | None]) -> Code:
    module = builder().module
    function = ir.Function(module, ir.FunctionType(BOOL, types), module.get_unique_name(name))
    function.linkage = "internal"
    function.attributes.add("noinline")
    with emitting(emitter().context, ir.IRBuilder(function.append_basic_block())):
        result = body(function.args)
        builder().ret(BOOL(1) if result is None else result.code)
    return function
