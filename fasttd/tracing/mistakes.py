"""Point at the line of a learner that cannot be traced, and give the form that works."""

import dis
import inspect
import linecache
import random
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import NamedTuple

import numpy as np

_PACKAGE = Path(__file__).parents[1]
_NOT_THE_USERS = (
    str(_PACKAGE / "tracing"),
    *(str(_PACKAGE / "learners" / name) for name in ("learner.py", "recipes.py", "algorithm.py")),
    str(Path(np.__file__).parent),
)
_GENERATORS = np.random.Generator, np.random.RandomState, random.Random

RANDOM = (
    "it draws random numbers of its own, which would be the same at every step; "
    "use self.random() or self.random(n)"
)


class Place(NamedTuple):
    filename: str
    line: int

    def __str__(self) -> str:
        source = linecache.getline(self.filename, self.line).strip()
        return f'  File "{self.filename}", line {self.line}\n    {source}'.rstrip()


class Mistake(TypeError):
    """Its message gives the cause, and then what to write."""

    def __init__(self, message: str, place: Place | None = None) -> None:
        super().__init__(message)
        self.place = place or users_place()


def users_place() -> Place | None:
    """The line of the user's that is running, if it was called from a routine being traced."""
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_code.co_filename.startswith(_NOT_THE_USERS):
        if frame.f_code.co_name == "_routine":
            return None
        frame = frame.f_back
    return Place(frame.f_code.co_filename, frame.f_lineno) if frame else None


def explained(learner: str, error: Exception) -> TypeError:
    """`error` as it is shown, with the last of the user's lines that led to it."""
    places = [
        Place(frame.filename, frame.lineno or 0)
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(_NOT_THE_USERS)
    ]
    # NumPy wraps what an index or an element raises in an error of its own.
    cause = error.__cause__ if isinstance(error.__cause__, Mistake) else error
    if isinstance(cause, Mistake):
        message, place = str(cause), cause.place
    else:
        message, place = f"{type(error).__name__}: {error}", places[-1] if places else None
    return TypeError(f"algorithm {learner} cannot be traced: {message}\n{place or ''}".rstrip())


def refuse_own_randomness(learner: type) -> None:
    """A draw that only decides an `if` may leave no sign in a trace, so look at the code."""
    functions = [
        getattr(member, "__func__", getattr(member, "fget", member))
        for base in learner.__mro__
        for member in vars(base).values()
    ]
    seen = set()
    while functions:
        function = functions.pop()
        if not isinstance(function, FunctionType) or function in seen:
            continue
        seen.add(function)
        if function.__code__.co_filename.startswith((*_NOT_THE_USERS, sys.base_prefix)):
            continue
        cells = inspect.getclosurevars(function).nonlocals
        names = {**function.__globals__, **cells, "self": learner}
        for value, place in _named_objects(function.__code__, names):
            if _is_random(value):
                raise Mistake(RANDOM, place)
            functions.append(value)


def _named_objects(code: CodeType, names: dict[str, object]) -> Iterator[tuple[object, Place]]:
    """What each name in `code`, and each chain of attributes on a module or class, stands for."""
    value: object = None
    for step in dis.get_instructions(code):
        if step.opname == "LOAD_ATTR":
            known = isinstance(value, ModuleType | type)
            value = getattr(value, step.argval, None) if known else None
        elif step.opname.startswith(("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_FAST")):
            name = step.argval[-1] if isinstance(step.argval, tuple) else step.argval
            is_local = name in code.co_varnames and name != "self"
            value = None if is_local else names.get(name)
        elif step.opname == "IMPORT_NAME":
            value = sys.modules.get(step.argval)
        else:
            value = None
            if isinstance(step.argval, CodeType):
                yield from _named_objects(step.argval, names)
        yield value, Place(code.co_filename, (step.positions and step.positions.lineno) or 0)


def _is_random(value: object) -> bool:
    owner = getattr(value, "__self__", value) if inspect.isroutine(value) else value
    return isinstance(owner, _GENERATORS) or any(
        value is source for source in (random, np.random, np.random.default_rng)
    )
