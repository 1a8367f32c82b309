"""Look at a learner's class and code for what would leave no sign in a trace."""

import dis
import inspect
import random
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import NamedTuple

import numpy as np

from .mistakes import NOT_THE_USERS, Mistake, Place

_NOT_SCANNED = *NOT_THE_USERS, sysconfig.get_path("stdlib")
_GENERATORS = np.random.Generator, np.random.RandomState, random.Random


class _Mention(NamedTuple):
    name: object
    value: object
    """None if only running the code would tell."""
    place: Place


def refuse_own_randomness(learner: type) -> None:
    """A draw that only decides an `if` can give the same trace twice."""
    for _, value, place in _mentions(learner):
        owner = getattr(value, "__self__", value) if inspect.isroutine(value) else value
        is_source = any(value is source for source in (random, np.random, np.random.default_rng))
        if is_source or isinstance(owner, _GENERATORS):
            raise Mistake(
                "it draws random numbers of its own, which would be the same at every step; "
                "use self.random() or self.random(n)",
                place,
            )


@contextmanager
def own_memory_refused(learner: type) -> Iterator[None]:
    """Refuse a learner that changes an attribute of its class, or a list in one, meanwhile."""
    before = _contents(learner)
    yield
    for name, content in _contents(learner).items():
        if content != before.get(name):
            raise Mistake(
                f"{name} is not a table, so a run would not remember what is put in it; "
                "declare what changes in the class, as in total = td.table()",
                next((each.place for each in _mentions(learner) if each.name == name), None),
            )


def unread_names(learner: type) -> set[str]:
    """The attributes of a class that none of its code mentions."""
    mentioned = {each.name for each in _mentions(learner) if isinstance(each.name, str)}
    return _attributes(learner).keys() - mentioned


def _attributes(learner: type) -> dict[str, object]:
    members = (each for base in reversed(learner.__mro__) for each in vars(base).items())
    return {name: value for name, value in members if not name.startswith("__")}


def _contents(learner: type) -> dict[str, object]:
    return {
        name: value.tobytes()
        if isinstance(value, np.ndarray)
        else (repr(value), repr(getattr(value, "__dict__", None)))
        for name, value in _attributes(learner).items()
        if not callable(value)
    }


def _mentions(learner: type) -> Iterator[_Mention]:
    """The names in its methods, and in the functions that those call."""
    members = [member for base in learner.__mro__ for member in vars(base).values()]
    seen = set()
    while members:
        member = members.pop()
        if isinstance(member, staticmethod | classmethod | MethodType | property):
            member = member.fget if isinstance(member, property) else member.__func__
        if not isinstance(member, FunctionType) or member in seen:
            continue
        seen.add(member)
        if (code := member.__code__).co_filename.startswith(_NOT_SCANNED):
            continue
        outer: dict[str, object] = {"self": learner}
        for name, cell in zip(code.co_freevars, member.__closure__ or (), strict=True):
            with suppress(ValueError):  # The cell may not be filled yet.
                outer[name] = cell.cell_contents
        for mention in _mentions_in(code, member.__globals__, outer):
            members.append(mention.value)
            yield mention


def _mentions_in(
    code: CodeType, module: dict[str, object], outer: dict[str, object]
) -> Iterator[_Mention]:
    """Chains of attributes are followed on modules and classes."""
    value: object = None
    for step in dis.get_instructions(code):
        # One instruction may load two variables, and an attribute then belongs to the second.
        name = step.argval[-1] if step.argval and isinstance(step.argval, tuple) else step.argval
        if step.opname == "LOAD_ATTR":
            value = getattr(value, name, None) if isinstance(value, ModuleType | type) else None
        elif step.opname == "LOAD_GLOBAL":
            value = module.get(name)
        elif step.opname.startswith(("LOAD_DEREF", "LOAD_FAST")):
            value = outer.get(name)
        elif step.opname == "IMPORT_NAME":
            value = sys.modules.get(name)
        else:
            value = None
            if isinstance(name, CodeType):
                yield from _mentions_in(name, module, outer)
        line = (step.positions and step.positions.lineno) or 0
        yield _Mention(name, value, Place(code.co_filename, line))
