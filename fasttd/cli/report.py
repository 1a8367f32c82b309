"""Tables of text, chiefly that of a sweep's scores."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from tabulate import tabulate

from ..plan.settings import IN_TITLES
from ..statistics.runs import Runs
from ..statistics.selection import best, leaders
from ..statistics.summary import summarize
from ..words import counted


def scores(result: xr.Dataset, measure: str, span: dict[str, Any]) -> str:
    """Tabulate each setting's mean and interval, with counts of the runs that went wrong."""
    runs, summary = Runs.of(result, measure, **span), summarize(result, measure=measure, **span)
    columns = _estimates(summary, runs)
    if measure == "returns" and "lengths" in result:  # Equal returns may take unequal times.
        lengths = summarize(result, measure="lengths", **span)
        columns["steps per episode"] = _estimates(lengths, runs)["mean"]
    for name, counts in summary.loc[:, "cut_short":].items():
        if counts.any():
            title = f"runs {name}".replace("_", " ").replace("no ", "with no ")
            columns[title] = counts.tolist()
    settings = {name: list(map(_text, summary.index.get_level_values(name))) for name in runs.axes}

    stated = [name for name in (*IN_TITLES, "gamma") if name in runs.fixed]
    fixed = described({name: runs.fixed[name] for name in stated})
    heading = f"{runs.kind.label}, {runs.period()}, {counted(runs.seeds, 'seed')}"
    sections = [f"{heading} ({fixed})" if fixed else heading, aligned(settings | columns, "keys")]
    if len(summary) > 1 and leaders(summary["mean"].to_numpy()).all() and runs.can_rank(runs.axes):
        told_apart_by = best(result, measure=measure, **span)["told_apart_by"].item()
        sections.append(
            f"All {len(summary)} settings tie on {measure}; told apart by {told_apart_by}."
        )
    return "\n\n".join(sections)


def aligned(table: Any, headers: Any = (), side: str = "right") -> str:
    """Set text in columns. A cell may have several lines."""
    return tabulate(table, headers, "plain", stralign=side, disable_numparse=True)


def described(setting: Mapping[str, Any]) -> str:
    """Describe settings as in "sarsa, alpha=0.5"."""
    return ", ".join(
        _text(value) if name == "algorithm" else f"{name}={_text(value)}"
        for name, value in setting.items()
    )


def _estimates(summary: pd.DataFrame, runs: Runs) -> dict[str, list[Any]]:
    """Round to two digits of a typical interval, or to four of a typical mean if that is more."""
    sizes = np.fmin(summary["ci_high"] - summary["ci_low"], summary["mean"].abs() / 100)
    sizes = sizes[np.isfinite(sizes) & (sizes > 1e-12)]
    digits = int(np.clip(1 - np.floor(np.log10(np.median(sizes))), 0, 6)) if sizes.size else 2
    columns = {"mean": [f"{mean:.{digits}f}" for mean in summary["mean"]]}
    if runs.seeds > 1:
        ends = zip(summary["ci_low"], summary["ci_high"], strict=True)
        columns["95% interval"] = [f"[{low:.{digits}f}, {high:.{digits}f}]" for low, high in ends]
    return columns


def _text(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
