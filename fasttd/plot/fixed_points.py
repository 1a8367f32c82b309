"""The error of TD's fixed point, as a line to hold a curve of errors against."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from ..statistics.blocks import Floats
from ..statistics.origin import ENV
from ..statistics.runs import Runs
from .legend import NOTE, note
from .references import FIXED_POINT_ERRORS, draw_level

type Given = xr.Dataset | Mapping[Any, xr.Dataset]

_NAME = "TD fixed point"
_MOVE_IT = (ENV, "features", "gamma", "trace_decay", "n_step", "epsilon")


class FixedPoints:
    """One result of `fixed_point`, or a dict with one for each value of a setting that moves it."""

    def __init__(self, given: Given, runs: Runs) -> None:
        if runs.measure not in FIXED_POINT_ERRORS:
            raise ValueError(
                f"a fixed point has no {runs.measure}; draw {' or '.join(FIXED_POINT_ERRORS)}"
            )
        varied = [name for name in _MOVE_IT if len(set(_values(runs, name))) > 1]
        if len(varied) > 1:
            raise ValueError(f"{' and '.join(varied)} each move the fixed point; vary only one")
        self._setting: str | None = None
        if isinstance(given, xr.Dataset) or not isinstance(given, Mapping):
            if varied:
                raise ValueError(
                    f"each value of {varied[0]} has a fixed point of its own; give fixed_point a "
                    f"dict of them, with the keys {list(dict.fromkeys(_values(runs, varied[0])))}"
                )
            given = {None: given}
        else:
            self._setting = _keyed_by(given, runs, varied or _MOVE_IT)
        for each in given.values():
            if not isinstance(each, xr.Dataset) or runs.measure not in each:
                raise TypeError(f"fixed_point must be a result of td.fixed_point, not {each!r:.80}")
        self._errors = {key: float(each[runs.measure]) for key, each in given.items()}

    def draw(self, ax: Axes, curves: list[tuple[Runs, Any]]) -> Floats:
        """Draw one line or, if the curves have different ones, each in its curve's colour."""
        heights = [self._height(runs) for runs, _ in curves]
        if len(set(heights)) == 1:
            return draw_level(ax, _NAME, heights[0])
        look: dict[str, Any] = {"lw": 0.9, "dashes": (6, 2)}
        for height, (_, colour) in zip(heights, curves, strict=True):
            ax.axhline(height, color=colour, gid=NOTE, **look)
        note(ax, _NAME, **look)
        return np.array(heights)

    def _height(self, runs: Runs) -> float:
        """That of a pool is a mean."""
        keys = [None] if self._setting is None else _values(runs, self._setting)
        return float(np.mean([self._errors[key] for key in keys]))


def _keyed_by(given: Mapping[Any, object], runs: Runs, settings: Sequence[str]) -> str:
    for name in settings:
        if (values := _values(runs, name)) and given.keys() >= {*values}:
            return name
    raise ValueError(
        f"the keys of fixed_point, {[*given]}, must hold every value of {' or '.join(settings)}"
    )


def _values(runs: Runs, name: str) -> list[Any]:
    return list(np.ravel(runs.data.coords.get(name, [])).tolist())
