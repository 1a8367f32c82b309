"""One measure of every run in a result: the input of all the statistics and plots."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from .. import checks
from .blocks import cuts, read

Result = xr.Dataset | xr.DataArray
Floats = NDArray[np.float64]

# A function that is not told which measure to use takes the first of these that was recorded.
_HIGHER_IS_BETTER = {
    "returns": True,
    "rms_error": False,
    "regret": False,
    "q_error": False,
    "rewards": True,
    "lengths": False,
    "episodes": True,
    "never_ends": False,
}
_RUN_FLAGS = ("truncations", "diverged", "finished")


@dataclass(frozen=True)
class Runs:
    """`data[measure]` lies over `(*axes, seed, clock)`, whatever was selected or transposed."""

    data: xr.Dataset
    measure: str
    clock: str  # "episode" or "step"
    window: int

    @classmethod
    def of(
        cls,
        result: Result,
        measure: str | None = None,
        episodes: slice | None = None,
        steps: slice | None = None,
    ) -> Self:
        """Check the arguments that the public functions share. Nothing is loaded or copied."""
        result = as_dataset(result)
        measure = _measure(result, measure)
        curve = result[measure]
        clock = "step" if "step" in curve.coords or "step" in curve.dims else "episode"
        window = int(result.coords.get("window", 1))
        for name, span in {"episode": episodes, "step": steps}.items():
            if span is not None and (name != clock or clock not in curve.coords):
                advice = f"; use {clock}s=" if name != clock else ""
                raise ValueError(f"{name}s={span} was given, but {measure} has no {name}s{advice}")
        data = result[[measure, *(name for name in _RUN_FLAGS if name in result)]]
        if "seed" not in data.dims:
            data = data.expand_dims("seed")
        if clock not in data.dims:
            data[measure] = data[measure].expand_dims(clock)
        for dim, size in data.sizes.items():
            if size == 0:
                raise ValueError(f"the selection is empty along {dim}")
        if not (seeds := data.get_index("seed")).is_unique:
            raise ValueError(f"seed {seeds[seeds.duplicated()][0]} is in the result twice")
        runs = cls(data.transpose(..., "seed", clock), measure, clock, window)
        if runs.has_gaps and "diverged" not in data:
            raise ValueError(
                f"{measure} over steps needs the whole Dataset, whose `diverged` tells a failed "
                "run from one that is in its last episode"
            )
        span = steps if episodes is None else episodes
        return runs if span is None else runs._within(span)

    @property
    def axes(self) -> dict[str, "pd.Index[Any]"]:
        """The values of each swept setting."""
        dims = self.data[self.measure].dims[:-2]
        return {str(dim): pd.Index(self.data[dim].to_numpy(), name=dim) for dim in dims}

    @property
    def coords(self) -> dict[str, "pd.Index[Any]"]:
        """The labels of an array of runs."""
        return self.axes | {"seed": self.data.get_index("seed")}

    @property
    def fixed(self) -> dict[str, Any]:
        """The value of each setting that is not swept."""
        return fixed_settings(self.data)

    @property
    def seeds(self) -> int:
        return self.data.sizes["seed"]

    @property
    def times(self) -> NDArray[np.int64]:
        """The last episode or step of each window."""
        return self.data[self.clock].to_numpy()

    @property
    def span(self) -> tuple[int, int]:
        """The first and the last episode or step."""
        return int(self.times.min()) - self.window + 1, int(self.times.max())

    @property
    def has_gaps(self) -> bool:
        """Whether a healthy run ends in NaN, for the episode that its budget interrupted."""
        return self.clock == "step" and self.measure in ("returns", "lengths")

    def at(self, positions: Mapping[str, Any]) -> Self:
        return replace(self, data=self.data.isel(positions))

    def with_axes(self, *names: object) -> Self:
        """Turn any of `names` that has a single value back into an axis."""
        single = [name for name in self.fixed if name in names]
        data = self.data.expand_dims(single) if single else self.data
        return replace(self, data=data)

    def higher_is_better(self, maximize: bool | None) -> bool:
        if maximize is None and self.measure not in _HIGHER_IS_BETTER:
            raise ValueError(f"say whether more {self.measure} is better: maximize=True or False")
        if not isinstance(maximize, bool | np.bool_ | None):
            raise TypeError(f"maximize must be True or False, not {maximize!r}")
        return _HIGHER_IS_BETTER[self.measure] if maximize is None else bool(maximize)

    def flags(self) -> dict[str, NDArray[np.bool_]]:
        """What went wrong in which runs, over `(*axes, seed)`, as far as the result says."""
        like = self.data[self.measure].variable[..., 0]
        tests = {
            "cut_short": ("truncations", np.greater),
            "diverged": ("diverged", np.greater),
            "unfinished": ("finished", np.equal),
        }
        return {
            flag: test(read(self.data[name].variable.set_dims(like.sizes)), 0)  # type: ignore[no-untyped-call]
            for flag, (name, test) in tests.items()
            if name in self.data
        }

    def failed(self) -> NDArray[np.bool_]:
        flags = self.flags()
        nothing = np.zeros(self.data[self.measure].shape[:-1], bool)
        return flags.get("diverged", nothing) | flags.get("unfinished", nothing)

    def averaged(self, width: int) -> Iterator[tuple[tuple[slice, ...], Floats]]:
        """Yield blocks of runs, with each run's mean over every `width` windows.

        NaN spreads to the mean, except from the gap at the end of a healthy run.
        """
        curve = self.data[self.measure].variable
        healthy = ~self.failed() if self.has_gaps else None
        *run_cuts, time_cuts = cuts(curve)
        for runs in product(*run_cuts):
            shape = (*(cut.stop - cut.start for cut in runs), math.ceil(curve.shape[-1] / width))
            total, count = np.zeros(shape), np.zeros(shape[-1:] if healthy is None else shape)
            for time in time_cuts:
                values = read(curve[(*runs, time)])
                bins = slice(time.start // width, math.ceil(time.stop / width))
                starts = np.maximum(np.arange(bins.start, bins.stop) * width - time.start, 0)
                count[..., bins] += np.diff(starts, append=values.shape[-1])
                if healthy is not None:
                    gaps = np.isnan(values) & healthy[runs][..., None]
                    values = np.where(gaps, 0, values)
                    count[..., bins] -= _sums(gaps, starts)
                with np.errstate(invalid="ignore"):
                    total[..., bins] += _sums(values, starts)
            with np.errstate(invalid="ignore"):
                total /= count
            yield runs, total

    def scores(self) -> Floats:
        """The mean of each run, over `(*axes, seed)`. It may be a view of the result."""
        curve = self.data[self.measure].variable
        *shape, length = curve.shape
        advice = "select fewer settings or seeds"
        checks.fits_in_memory("a score for each run", 8 * math.prod(shape), advice)
        if length == 1:
            return np.asarray(read(curve)[..., 0], float)
        scores = np.empty(shape)
        for runs, means in self.averaged(length):
            scores[runs] = means[..., 0]
        return scores

    def _within(self, span: slice) -> Self:
        first, last = checked_span(f"{self.clock}s", span, *self.span, self.window)
        inside = np.flatnonzero((self.times >= first) & (self.times <= last))
        if not inside.size:
            raise ValueError(f"the selection holds none of {self.clock}s {first} to {last}")
        # A slice is a view, where a list of positions would copy.
        unbroken = np.ptp(inside) < inside.size
        return self.at({self.clock: slice(inside[0], inside[-1] + 1) if unbroken else inside})


def as_dataset(result: object) -> xr.Dataset:
    if isinstance(result, xr.DataArray):
        return result.to_dataset(name=result.name or "value")
    if not isinstance(result, xr.Dataset):
        raise TypeError(f"result must be the Dataset of a sweep, not {type(result).__name__}")
    return result


def fixed_settings(result: xr.Dataset) -> dict[str, Any]:
    single = {str(name): value for name, value in result.coords.items() if value.ndim == 0}
    return {name: value.to_numpy().item() for name, value in single.items() if name != "window"}


def axis_named(argument: str, name: object, axes: Mapping[str, object]) -> str:
    """Give `name` if it is one of `axes`."""
    if not axes:
        raise ValueError(f"{argument}={name!r} names no axis: the result has none left to use")
    return checks.choice(argument, name, axes)


def _measure(result: xr.Dataset, measure: str | None) -> str:
    recorded = [str(name) for name in result.data_vars]
    if measure is not None:
        return checks.choice("measure", measure, recorded)
    for name in [*_HIGHER_IS_BETTER, *(recorded if len(recorded) == 1 else [])]:
        if name in recorded:
            return name
    raise ValueError(f"the result holds no curve, only {recorded}; record 'returns' in the sweep")


def checked_span(name: str, span: object, begin: int, end: int, window: int) -> tuple[int, int]:
    """Give the ends of `span`, if it is made of whole windows from `begin` to `end`."""
    if not isinstance(span, slice) or span.step is not None:
        raise TypeError(f"{name} must be slice(first, last), not {span!r}")
    first = begin if span.start is None else checks.whole(f"the start of {name}", span.start, 0)
    last = end if span.stop is None else checks.whole(f"the end of {name}", span.stop)
    first = max(first, 1)
    if not begin <= first <= last <= end:
        raise ValueError(f"{name} {first} to {last} is not a range within {begin} to {end}")
    if (first - 1) % window or last % window:
        raise ValueError(
            f"{name} {first} to {last} would split a window of {window}; the whole windows "
            f"around it are {first - (first - 1) % window} to {last + -last % window}"
        )
    return first, last


def _sums(values: NDArray[Any], starts: NDArray[np.int64]) -> NDArray[Any]:
    if len(starts) == values.shape[-1]:
        return values
    sums: Floats = np.add.reduceat(values, starts, axis=-1, dtype=float)
    return sums
