"""The progress bar."""

import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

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

    def __init__(self, unit: str = "", shown: bool = False) -> None:
        self._total, self._unit = 0, unit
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

    @contextmanager
    def up_to(self, total: int) -> Iterator[None]:
        self._total = total
        try:
            yield
            if self._bar is not None:
                self.update(total)
        finally:
            if self._bar is not None:
                self._bar.close()
