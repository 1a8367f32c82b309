"""Run compiled calls on threads, with a progress bar and a prompt answer to Ctrl-C."""

import time
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import cache
from types import TracebackType
from typing import Any, Self

_POLL_SECONDS = 0.1
_QUIET_SECONDS = 1.0


@cache
def _bar_type() -> Callable[..., Any]:
    """Call this before threads start: they share the warning filters, and Numba changes them."""
    # Without ipywidgets tqdm warns, then draws a text bar, which will do.
    with warnings.catch_warnings(action="ignore"):
        from tqdm.auto import tqdm

    class Bar(tqdm):  # type: ignore[type-arg]
        monitor_interval = 0  # Its monitor thread would outlive the sweep.

    return Bar


class Progress:
    """A bar that appears only once the work has taken a second, in a terminal or a notebook."""

    def __init__(self, total: int, unit: str, shown: bool) -> None:
        self._total, self._unit = total, unit
        self._bar_type = _bar_type() if shown else None
        self._began: float | None = None
        self._bar: Any = None

    def update(self, done: int) -> None:
        self._began = self._began or time.monotonic()
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
        elif self._bar_type and time.monotonic() - self._began > _QUIET_SECONDS:
            self._bar = self._bar_type(
                total=self._total, initial=done, unit=self._unit, unit_scale=True
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type | None, _: object, __: TracebackType | None) -> None:
        if self._bar is not None:
            if failure is None:
                self.update(self._total)
            self._bar.close()


def run_on_threads(
    calls: Sequence[Callable[[], None]],
    threads: int,
    halt: Callable[[], None],
    poll: Callable[[], None],
) -> None:
    """Call `poll` while waiting. However this ends, `halt` is called and no thread is left.

    Even a lone call gets a thread, because Python sees Ctrl-C only while the main one is free.
    """
    pool = ThreadPoolExecutor(threads, thread_name_prefix="fasttd")
    try:
        waiting = {pool.submit(call) for call in calls}
        while waiting:
            poll()
            done, waiting = wait(waiting, _POLL_SECONDS, FIRST_EXCEPTION)
            for future in done:
                future.result()
    finally:
        halt()
        pool.shutdown(cancel_futures=True)
