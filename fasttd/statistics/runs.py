"""One measure of every run in a result: the input of all the statistics and plots."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from .. import checks
from ..plan.measures import MEASURES, OVER_TIME, SCORED, Measure
from .blocks import Array, read
from .origin import ENV, is_episodic

type Result = xr.Dataset | xr.DataArray
type Labels = pd.Index[Any]

# For each thing that can go wrong in a run: the variable that tells, and its test against 0.
_FLAGS = {
    "cut_short": ("truncations", np.greater),
    "diverged": ("diverged", np.greater),
    "unfinished": ("finished", np.equal),
}
_NEGLIGIBLE_SHARE = 0.01


@dataclass(frozen=True)
class Runs:
    """`data[measure]` lies over `(*axes, seed, clock)`, whatever was selected or transposed.

    A *setting* is one combination of the axes. The *units* of its sample are its seeds or, if an
    axis is pooled, the values of that axis, which then lies just before `seed`.
    """

    data: xr.Dataset
    measure: str
    clock: str  # "episode" or "step"
    window: int
    pool: str | None = None

    @classmethod
    def of(
        cls,
        result: Result,
        measure: str | None = None,
        episodes: slice | None = None,
        steps: slice | None = None,
        pool: str | None = None,
    ) -> Self:
        """Check the arguments that the public functions share. Nothing is loaded or copied."""
        result = as_dataset(result)
        for dim, size in result.sizes.items():
            if size == 0:
                raise ValueError(f"the selection is empty along {dim}")
        measure = measure_named(result, measure)
        curve = result[measure]
        clock = "step" if "step" in curve.coords or "step" in curve.dims else "episode"
        for name, span in {"episode": episodes, "step": steps}.items():
            if span is not None and (name != clock or clock not in curve.coords):
                advice = f"; use {clock}s=" if name != clock else ""
                raise ValueError(f"{name}s={span} was given, but {measure} has no {name}s{advice}")

        whole = cls(result, measure, clock, int(result.coords.get("window", 1)))._arranged()
        if pool is not None:
            pool = axis_named("pool", pool, whole.axes)
            whole = replace(whole, data=whole.data.transpose(..., pool, "seed", clock), pool=pool)
        span = steps if episodes is None else episodes
        runs = whole if span is None else whole._within(span)
        return runs._with_earlier_episodes(whole) if runs.counts_episodes else runs

    @property
    def kind(self) -> Measure:
        """What is known about the measure, which is little if it is the user's own."""
        name = self.measure.removesuffix(OVER_TIME)
        kind = MEASURES.get(name, Measure(name))
        is_share = kind.share or self.curves.dtype == bool
        return kind._replace(snapshot=kind.snapshot or name != self.measure, share=is_share)

    @property
    def counts_episodes(self) -> bool:
        """Whether the measure is per episode while the budget is in steps: see `scores`."""
        return self.clock == "step" and self.kind.per_episode

    @property
    def curves(self) -> Array:
        return self.data[self.measure].variable

    @property
    def axes(self) -> dict[str, Labels]:
        """The labels along each axis that is not pooled."""
        return {dim: each for dim, each in self.coords.items() if dim not in (self.pool, "seed")}

    @property
    def coords(self) -> dict[str, Labels]:
        """The labels of an array of runs."""
        return {str(dim): labels_of(self.data, str(dim)) for dim in self.curves.dims[:-1]}

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each of `axes`."""
        return self.curves.shape[: -2 if self.pool is None else -3]

    @property
    def columns(self) -> dict[str, str]:
        """The columns of a list of trials, each with the axis that it lies along."""
        return columns_along(self.data, self.curves.dims[: len(self.shape)])

    @property
    def fixed(self) -> dict[str, Any]:
        """The value of each setting that is not swept."""
        return fixed_settings(self.data)

    @property
    def seeds(self) -> int:
        return self.data.sizes["seed"]

    @property
    def units(self) -> int:
        return self.data.sizes[self.pool or "seed"]

    @property
    def runs_per_setting(self) -> int:
        return math.prod(self.curves.shape[len(self.shape) : -1])

    @property
    def times(self) -> NDArray[np.int64]:
        """The last episode or step of each window."""
        return self.data[self.clock].to_numpy()

    @property
    def span(self) -> tuple[int, int]:
        """The first and the last episode or step."""
        return int(self.times.min()) - self.window + 1, int(self.times.max())

    def period(self) -> str:
        """Say what a score covers, as in "episodes 101 to 500"."""
        first, last = self.span
        if self.kind.snapshot:
            first = last if self.kind.cumulative else int(self.times.min())
        if first == last:
            return f"{self.clock} {last:,}"
        every = f" (every {self.window:,})" if self.kind.snapshot and self.window > 1 else ""
        return f"{self.clock}s {first:,} to {last:,}{every}"

    def at(self, positions: Mapping[str, Any]) -> Self:
        return replace(self, data=self.data.isel(positions))

    def with_axes(self, *names: object) -> Self:
        """Turn any of `names` that has a single value back into an axis."""
        single = [name for name in self.fixed if name in names]
        return replace(self, data=self.data.expand_dims(single) if single else self.data)

    def sign(self, maximize: bool | None) -> int:
        """Give 1 if a higher score is better, and -1 if a lower one is."""
        higher = self.kind.higher_is_better if maximize is None else maximize
        if higher is None:
            raise ValueError(f"say whether more {self.measure} is better: maximize=True or False")
        return 1 if checks.switch("maximize", higher) else -1

    def can_rank(self, names: Collection[str]) -> bool:
        """Whether scores are on one scale along `names`: a smaller γ shrinks values and errors."""
        if not self.kind.scales_with_gamma or "gamma" not in self.data.coords:
            return True
        gamma = self.data["gamma"].variable
        first = {dim: 0 for dim in gamma.dims if dim in names or "gamma" in names}
        return bool((gamma == gamma.isel(first)).all())

    def flags(self) -> dict[str, NDArray[np.bool_]]:
        """What went wrong in which runs, over `coords`, as far as the result says."""
        return {
            flag: test(self._of_each_run(name), 0)
            for flag, (name, test) in _FLAGS.items()
            if name in self.data and name != self.measure
        }

    def were_run(self) -> NDArray[np.bool_]:
        """Whether each setting was run, over `axes`.

        Unstacking trials, or joining different grids, fills the gaps with NaN. A run that was made
        always has its flags, even if it diverged.
        """
        for name, _ in _FLAGS.values():
            if name in self.data and self.data[name].dtype.kind in "fO":
                gaps = np.isnan(self._of_each_run(name)).reshape(*self.shape, -1)
                return np.asarray(~gaps.all(axis=-1))
        return np.ones(self.shape, bool)

    def _of_each_run(self, name: str) -> NDArray[Any]:
        values = read(self.data[name].variable.set_dims(self.curves[..., 0].sizes))  # type: ignore[no-untyped-call]
        return values.astype(float) if values.dtype == object else values

    def _arranged(self) -> Self:
        """Keep only the variables that scoring reads, with `seed` and the clock as last axes."""
        curves = [self.measure]
        if self.counts_episodes:
            amounts = self.kind.total_of or "rewards"
            if amounts not in self.data or "episodes" not in self.data:
                raise ValueError(
                    f"{self.measure} over steps needs the whole Dataset, as it is scored from "
                    f"`{amounts}` and `episodes`"
                )
            curves = [*{*curves, amounts, "episodes", *{"lengths"} & set(map(str, self.data))}]
        data = self.data[[*curves, *(name for name, _ in _FLAGS.values() if name in self.data)]]
        if "seed" not in data.dims:
            data = data.expand_dims("seed")
        if self.clock not in data.dims:
            data = data.assign({name: data[name].expand_dims(self.clock) for name in curves})
        if not (seeds := data.get_index("seed")).is_unique:
            raise ValueError(f"seed {seeds[seeds.duplicated()][0]} is in the result twice")
        return replace(self, data=data.transpose(..., "seed", self.clock))

    def _within(self, span: slice) -> Self:
        first, last = checked_span(f"{self.clock}s", span, *self.span, self.window)
        inside = np.flatnonzero((self.times >= first) & (self.times <= last))
        if not inside.size:
            raise ValueError(f"the selection holds none of {self.clock}s {first} to {last}")
        # A slice is a view, where a list of positions would copy.
        unbroken = np.ptp(inside) < inside.size
        return self.at({self.clock: slice(inside[0], inside[-1] + 1) if unbroken else inside})

    def _with_earlier_episodes(self, whole: Self) -> Self:
        """Add `earlier_episodes`: how many each run had ended before these steps, from `whole`."""
        counts, before = whole.data["episodes"].variable, self.span[0] - 1
        if (np.diff(self.times) == self.window).all():
            if before == 0:
                none = counts[..., 0].copy(data=np.broadcast_to(0.0, counts.shape[:-1]))
                return replace(self, data=self.data.assign(earlier_episodes=none))
            if (places := np.flatnonzero(whole.times == before)).size:
                return replace(self, data=self.data.assign(earlier_episodes=counts[..., places[0]]))
            # `.sel` has cut that count off. The first window holds one to start from instead.
            if len(self.times) * _NEGLIGIBLE_SHARE >= 1:
                return self.at({"step": slice(1, None)})._with_earlier_episodes(whole)
        raise ValueError(
            f"{self.measure} over steps needs the count of episodes just before each window, and "
            "this selection has lost it; keep every step, and give steps=slice(first, last)"
        )


def as_dataset(result: object) -> xr.Dataset:
    if isinstance(result, xr.DataArray):
        return result.to_dataset(name=result.name or "value", promote_attrs=True)
    if not isinstance(result, xr.Dataset):
        raise TypeError(f"result must be the Dataset of a sweep, not {type(result).__name__}")
    return result


def labels_of(data: Result, name: str) -> Labels:
    labels: Labels = pd.Index(data[name].to_numpy(), name=name)
    return labels


def columns_along(data: Result, axes: Collection[object]) -> dict[str, str]:
    """Give each coordinate that lies along one of `axes` and has another name, with that axis."""
    return {
        str(name): str(each.dims[0])
        for name, each in data.coords.items()
        if each.ndim == 1 and each.dims[0] in axes and each.dims[0] not in (name, ENV)
    }


def fixed_settings(result: xr.Dataset) -> dict[str, Any]:
    single = {str(name): value for name, value in result.coords.items() if value.ndim == 0}
    return {name: value.to_numpy().item() for name, value in single.items() if name != "window"}


def axis_named(argument: str, name: object, axes: Mapping[str, object]) -> str:
    """Give `name` if it is one of `axes`."""
    if not axes:
        raise ValueError(f"{argument}={name!r} names no axis: the result has none left to use")
    return checks.choice(argument, name, axes)


def measure_named(result: xr.Dataset, measure: str | None) -> str:
    """Give `measure` if it was recorded or, for None, the default one."""
    recorded = [str(name) for name in result.data_vars]
    if measure is not None:
        return checks.choice("measure", measure, recorded)
    for name in SCORED:
        if name in recorded:
            by_step = (
                MEASURES[name].per_episode and "rewards" in recorded and "episodes" in recorded
            )
            return "rewards" if by_step and not is_episodic(result) else name
    if len(recorded) == 1:
        return recorded[0]
    if curves := [name for name in recorded if name.endswith(OVER_TIME)]:
        raise ValueError(f"say what to score, as in measure={curves[0]!r}")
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
