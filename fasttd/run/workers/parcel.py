"""Pack a plan for workers that have none of the user's files."""

import io
import platform
import sys
import sysconfig
from contextlib import ExitStack
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from ... import version
from ...plan.plan import Plan
from .. import streams


def software() -> str:
    """What a worker must share with the client. Users' rules travel as Python's bytecode."""
    python = ".".join(platform.python_version_tuple()[:2])
    return f"fasttd {version.__version__} (streams {streams.NEWEST_STREAMS}) on Python {python}"


def refuse_other_software(wanted: str) -> None:
    if software() != wanted:
        raise ValueError(
            f"a worker of the executor, on {platform.node()}, has {software()} and the client has "
            f"{wanted}; install the same on both"
        )


def pack(plan: Plan) -> bytes:
    buffer = io.BytesIO()
    with ExitStack() as undo:
        _Pickler(buffer, undo).dump(plan)
    return buffer.getvalue()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """cloudpickle copies the code of a notebook or a script, and only names that of a module.

    A worker may lack a module of the user's, or have an older copy, so that is copied too.
    """

    def __init__(self, file: io.BytesIO, undo: ExitStack) -> None:
        super().__init__(file)
        self._undo = undo

    def reducer_override(self, value: Any) -> Any:
        module = (
            sys.modules.get(value.__module__) if isinstance(value, FunctionType | type) else value
        )
        if isinstance(module, ModuleType) and _needs_copying(module):
            cloudpickle.register_pickle_by_value(module)
            self._undo.callback(cloudpickle.unregister_pickle_by_value, module)
        return super().reducer_override(value)


def _needs_copying(module: ModuleType) -> bool:
    file = Path(getattr(module, "__file__", None) or "")
    return (
        file.suffix == ".py"
        and sys.modules.get(module.__name__) is module
        and module.__name__ not in cloudpickle.list_registry_pickle_by_value()
        and module.__name__.partition(".")[0] != "fasttd"
        and not file.is_relative_to(sysconfig.get_path("stdlib"))
        and not {"site-packages", "dist-packages"} & set(file.parts)
    )
