"""A user's own next-state rule: check it, compile it, and point at its mistakes."""

import dis
import inspect
import re
import traceback
import warnings
from collections.abc import Callable
from types import FunctionType
from typing import Any
from weakref import WeakKeyDictionary

import numba
from numba.core.errors import NumbaError

from .rule_inputs import OPTIONS, Fingerprint, with_jitted_helpers

_compiled: WeakKeyDictionary[Any, tuple[Fingerprint, object]] = WeakKeyDictionary()


class UserRule:
    """`function(values, probabilities, action, **parameters)` gives the next state's value."""

    def __init__(self, function: Callable[..., object]) -> None:
        function = getattr(function, "py_func", function)  # It may be jitted already.
        usage = "a rule is a plain function of (values, probabilities, action), then its parameters"
        if not isinstance(function, FunctionType):
            raise TypeError(f"algorithm is {function!r}; {usage}")
        self.function = function
        signature = inspect.signature(function)
        arguments = list(signature.parameters.values())
        if len(arguments) < 3 or any("*" in str(argument).split("=")[0] for argument in arguments):
            raise TypeError(f"algorithm {self}{signature} has the wrong arguments; {usage}")
        self.parameters = {
            argument.name: None if argument.default is argument.empty else argument.default
            for argument in arguments[3:]
        }
        self.needs_policy, self.needs_action = (self._reads(each.name) for each in arguments[1:3])

    def __repr__(self) -> str:
        return self.function.__name__

    @property
    def digest(self) -> str:
        """A fingerprint of the code and of the outside values that compiling would freeze."""
        return Fingerprint(self.function).digest

    def compiled(self) -> object:
        now = Fingerprint(self.function)
        if self.function not in _compiled or not _compiled[self.function][0].matches(now):
            _compiled[self.function] = now, self._jit()
        return _compiled[self.function][1]

    def mistake(self, error: Exception) -> ValueError:
        """Say what went wrong in a run. Numba gives no line, so name one only if it must be."""
        lines = {
            step.positions.lineno or 0
            for step in dis.get_instructions(self.function)
            if step.positions and (step.opname.endswith("_SUBSCR") or step.argrepr == "[]")
        }
        line = lines.pop() if isinstance(error, IndexError) and len(lines) == 1 else 0
        return ValueError(self._message("failed", f"{type(error).__name__}: {error}", line))

    def _reads(self, name: str) -> bool:
        code = self.function.__code__
        return name in code.co_cellvars or any(
            "LOAD" in step.opname
            and name in (step.argval if isinstance(step.argval, tuple) else [step.argval])
            for step in dis.get_instructions(code)
        )

    def _jit(self) -> object:
        row = numba.float64[::1]
        signature = row, row, numba.int64, *[numba.float64] * len(self.parameters)
        first_line = self.function.__code__.co_firstlineno
        try:
            with warnings.catch_warnings(action="ignore"):
                jitted = numba.njit(signature, **OPTIONS)(with_jitted_helpers(self.function))
        except Exception as error:
            raise TypeError(self._message("cannot be compiled", *self._cause(error))) from None
        returned = jitted.nopython_signatures[0].return_type
        if not isinstance(returned, numba.types.Float | numba.types.Integer):
            cause = f"it must always return one number, not {returned}"
            raise TypeError(self._message("cannot be compiled", cause, first_line))
        if re.search(r"numba_get_\w+_random_state", jitted.inspect_llvm(jitted.signatures[0])):
            cause = "it draws random numbers, so its runs would not depend on their seeds alone"
            raise TypeError(self._message("cannot be used", cause, first_line))
        return jitted

    def _cause(self, error: Exception) -> tuple[str, int]:
        """Cut one of Numba's long reports down to its cause and its line in the rule."""
        code = self.function.__code__
        text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
        lines = (line.strip(" >") for line in text.splitlines())
        cause = [line for line in lines if line and not line.startswith("Failed in")]
        summary = " ".join(cause[: 2 if cause and cause[0].endswith(":") else 1])
        place = error.loc if isinstance(error, NumbaError) else None
        inside = place is not None and place.filename == code.co_filename
        mentioned = re.findall(rf"{re.escape(code.co_filename)} \((\d+)\)", text)
        line = place.line if inside and place else int(mentioned[-1]) if mentioned else 0
        return re.sub(r"Function\(<\w[^>]*>\) found for signature: ", "", summary)[:200], line

    def _message(self, verdict: str, cause: str, line: int) -> str:
        code = self.function.__code__
        place = traceback.FrameSummary(code.co_filename, line or code.co_firstlineno, code.co_name)
        where = f'File "{place.filename}", line {place.lineno}'
        return f"algorithm {self} {verdict}: {cause}\n  {where}\n    {place.line}".rstrip()
