"""Point at the line of a learner that cannot be traced, and give the form that works."""

import linecache
import sys
import traceback
from pathlib import Path
from types import FrameType
from typing import NamedTuple

import numpy as np

_PACKAGE = Path(__file__).parents[1]
NOT_THE_USERS = (
    str(_PACKAGE / "tracing"),
    *(str(_PACKAGE / "learners" / name) for name in ("learner.py", "recipes.py", "algorithm.py")),
    str(Path(np.__file__).parent),
)
_CIRCLE = "a policy is worked out from `preferences` and `values`, so those cannot use it"
_MANUAL = "docs/learners.md lists what a method may use"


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
    while frame and frame.f_code.co_filename.startswith(NOT_THE_USERS):
        if frame.f_code.co_name == "_routine":
            return None
        frame = frame.f_back
    return Place(frame.f_code.co_filename, frame.f_lineno) if frame else None


def explained(learner: str, error: Exception) -> TypeError:
    """`error` as it is shown, with the last of the user's lines that led to it."""
    places = [
        Place(frame.filename, frame.lineno or 0)
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(NOT_THE_USERS)
    ]
    # NumPy wraps what an index or an element raises in an error of its own.
    cause = error.__cause__ if isinstance(error.__cause__, Mistake) else error
    if isinstance(cause, Mistake):
        message, place = str(cause), cause.place
    else:
        advice = _CIRCLE if isinstance(error, RecursionError) else _MANUAL
        message = f"{type(error).__name__}: {error}; {advice}"
        place = places[-1] if places else None
    return TypeError(f"algorithm {learner} cannot be traced: {message}\n{place or ''}".rstrip())
