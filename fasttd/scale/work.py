"""What a thread does with a batch, here or on another machine."""

import pickle
import platform
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import version
from ..plan.design import Cells
from ..run.runner import Runner
from ..run.sheet import Arrays
from . import streams

_PATIENCE_SECONDS = 2.0
"""A batch that turns out to be long finishes the runs in its lanes, and gives back the others."""

_PLANS_KEPT = 2

Seeds = NDArray[np.int64]


class Outcome(NamedTuple):
    finished: NDArray[np.bool_]
    """Over the batch's (cell, seed)."""
    arrays: Arrays
    """A row for each finished run."""
    seconds: float

    @staticmethod
    def nothing(cells: Cells, seeds: Seeds) -> "Outcome":
        return Outcome(np.zeros((len(cells), len(seeds)), bool), {}, 0)


def run_batch(
    runner: Runner, cells: Cells, seeds: Seeds, report: Callable[[int], None] = lambda done: None
) -> Outcome:
    began = time.perf_counter()
    arrays = runner.run(cells, seeds, 1, report, patience=_PATIENCE_SECONDS)
    finished = arrays["total_steps"] > 0
    rows = slice(None) if finished.all() else finished.ravel()
    flat = {name: array.reshape(-1, *array.shape[2:])[rows] for name, array in arrays.items()}
    return Outcome(finished, flat, time.perf_counter() - began)


def software() -> str:
    """What a worker must share with the client. Users' rules travel as Python's bytecode."""
    python = ".".join(platform.python_version_tuple()[:2])
    return f"fasttd {version.__version__} (streams {streams.STREAMS_VERSION}) on Python {python}"


def refuse_other_software(wanted: str) -> None:
    if software() != wanted:
        raise ValueError(
            f"a worker of the executor, on {platform.node()}, has {software()} and the client has "
            f"{wanted}; install the same on both"
        )


_runners: dict[str, Runner] = {}
_unpacking = threading.Lock()


def run_in_pool(
    wanted: str, name: str, parcel: bytes | None, cells: Cells, seeds: Seeds
) -> Outcome:
    """A process keeps the plans that it was last sent. Without this one, it finishes nothing."""
    refuse_other_software(wanted)
    with _unpacking:
        if name not in _runners:
            if parcel is None:
                return Outcome.nothing(cells, seeds)
            _runners[name] = Runner(pickle.loads(parcel))
        runner = _runners[name] = _runners.pop(name)
        for old in list(_runners)[:-_PLANS_KEPT]:
            del _runners[old]
    return run_batch(runner, cells, seeds)
