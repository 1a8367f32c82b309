"""A batch that is ready to run, and what comes of it."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..plan.design import Cells
from ..plan.experiment import Seeds
from .sheet import Arrays

_PATIENCE_SECONDS = 2.0
"""A batch that turns out to be long finishes the runs in its lanes, and gives back the others."""
_LOOK_SECONDS = 0.01
_PAST_EVERY_RUN = 2**62


class Delivery(NamedTuple):
    finished: NDArray[np.bool_]
    """Over the batch's (cell, seed)."""
    arrays: Arrays
    """A row for each finished run."""
    seconds: float

    @staticmethod
    def nothing(cells: Cells, seeds: Seeds) -> "Delivery":
        return Delivery(np.zeros((len(cells), len(seeds)), bool), {}, 0)


class Work:
    """Calls of kernels, which any number of threads can share.

    The kernels hold no lock, and are steered through the first entries of a few arrays. They end
    once `stop` is set, take their next run from one of `queues`, and count in `counters` the
    episodes or steps that they have done. `gather` gives each output as (cell, seed, ...).
    """

    def __init__(
        self,
        calls: Sequence[Callable[[], None]],
        stop: NDArray[np.int64],
        queues: Sequence[NDArray[np.int64]],
        counters: Sequence[NDArray[np.int64]],
        gather: Callable[[], Arrays],
    ) -> None:
        self.n_calls, self._calls, self._gather = len(calls), iter(calls), gather
        self._stop, self._queues, self._counters = stop, queues, counters
        self._is_halted = self._is_cut_short = False

    def done(self) -> int:
        return sum(int(counter[0]) for counter in self._counters)

    def halt(self) -> None:
        self._is_halted = True
        self._stop.fill(1)

    def make_calls(self) -> None:
        """Take calls until none is left. One that fails stops those on other threads."""
        try:
            for call in self._calls:
                if not self._stop[0]:
                    call()
        except BaseException:
            self._stop.fill(1)
            raise

    def run_whole(self, others: Sequence[Future[None]] = ()) -> Delivery:
        """Make every run. `others` are further threads' `make_calls`."""
        began = time.perf_counter()
        self.make_calls()
        for other in others:
            other.result()
        if self._is_halted:
            raise CancelledError
        arrays = self._gather()
        finished = (arrays["total_steps"] > 0) | (not self._is_cut_short)
        rows = slice(None) if finished.all() else finished.ravel()
        flat = {name: array.reshape(-1, *array.shape[2:])[rows] for name, array in arrays.items()}
        return Delivery(finished, flat, time.perf_counter() - began)

    def run_for_a_while(self) -> Delivery:
        """Make the runs that can be begun in a short time."""
        with self._impatience():
            return self.run_whole()

    @contextmanager
    def _impatience(self) -> Iterator[None]:
        ended = threading.Event()

        def watch() -> None:
            ended.wait(_PATIENCE_SECONDS)
            while not self.done():  # A batch must finish something, or the sweep never would.
                if ended.wait(_LOOK_SECONDS):
                    return
            self._is_cut_short = True
            for queue in self._queues:
                queue.fill(_PAST_EVERY_RUN)

        watcher = threading.Thread(target=watch, name="fasttd-patience")
        watcher.start()
        try:
            yield
        finally:
            ended.set()
            watcher.join()
