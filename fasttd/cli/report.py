"""A sweep's result as text."""

import math
import shutil
from collections import Counter
from collections.abc import Callable
from itertools import product, zip_longest
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..mdp.mdp import MDP
from ..mdp.path import draw_path, greedy_path
from ..statistics.runs import Runs
from ..statistics.selection import best
from ..statistics.summary import summarize

MAX_DRAWN_STATES = 2500
_MAX_PATHS = 12
_TRACED_RUNS = 50
_GAP = 4


def scores(result: xr.Dataset, scoring: dict[str, Any]) -> str:
    """Tabulate each setting's mean and interval, with counts of the runs that went wrong."""
    runs, summary = Runs.of(result, **scoring), summarize(result, **scoring)
    digits = _decimals(summary)
    shown = pd.DataFrame({"mean": [f"{mean:.{digits}f}" for mean in summary["mean"]]})
    if runs.seeds > 1:
        ends = zip(summary["ci_low"], summary["ci_high"], strict=True)
        shown["95% interval"] = [f"[{low:.{digits}f}, {high:.{digits}f}]" for low, high in ends]
    for name, counts in summary.loc[:, "cut_short":].items():
        if counts.any():
            shown[f"runs {name}".replace("_", " ").replace("no ", "with no ")] = counts.to_numpy()
    settings = summary.index.to_frame(index=False)[list(runs.axes)].map(_text)
    columns = [[str(name), *map(str, values)] for name, values in settings.join(shown).items()]
    for place, column in enumerate(columns):
        align, width = str.ljust if place < len(runs.axes) else str.rjust, max(map(len, column))
        column[:] = [align(cell, width) for cell in column]

    names = ("algorithm", "alpha", "epsilon", "temperature", "gamma")
    fixed = _described({name: runs.fixed[name] for name in names if name in runs.fixed})
    first, last = runs.span
    heading = (
        f"Mean {runs.measure} over {runs.clock}s {first:,} to {last:,}, "
        f"{runs.seeds:,} seed{'s' * (runs.seeds > 1)}"
    )
    lines = [f"{heading} ({fixed})" if fixed else heading, ""]
    return "\n".join([*lines, *("  ".join(row) for row in zip(*columns, strict=True))])


def paths(
    env: MDP,
    result: xr.Dataset,
    scoring: dict[str, Any],
    tables_of: Callable[[dict[str, Any], int], xr.Dataset],
) -> str:
    """Draw a typical greedy path for each setting or, of many, for each algorithm's best."""
    if env.n_states > MAX_DRAWN_STATES or not env.can_end:
        return ""
    axes = Runs.of(result, **scoring).axes
    heading = "The commonest greedy path after learning"
    if math.prod(map(len, axes.values())) <= _MAX_PATHS:
        settings = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    else:
        winners = best(result, [name for name in axes if name != "algorithm"], **scoring)
        chosen = winners.reset_index().dropna(subset="mean")[list(axes)]
        settings = [dict(zip(axes, row, strict=True)) for row in chosen.itertuples(index=False)]
        heading += ", at the best settings"
    blocks = [
        [_described(setting), *_typical_path(env, tables_of(setting, _TRACED_RUNS))]
        for setting in settings
    ]
    return f"{heading}\n\n{_side_by_side(blocks)}" if blocks else ""


def _typical_path(env: MDP, runs: xr.Dataset) -> list[str]:
    tables = runs["q"].to_numpy()[~runs["diverged"].to_numpy()]
    counts = Counter(greedy_path(env, table) for table in tables)
    if not counts:
        return ["every run diverged"]
    path = max(counts, key=lambda path: (path.ends, counts[path]))
    tally = f"in {counts[path]} of {runs.sizes['seed']} runs"
    if loops := sum(count for path, count in counts.items() if not path.ends):
        tally += f"; {loops} loop{'s' * (loops == 1)}" if path.ends else "; none ends"
    return [*draw_path(env, path).splitlines(), tally]


def _side_by_side(blocks: list[list[str]]) -> str:
    width = max(len(line) for block in blocks for line in block) + _GAP
    across = max(1, (shutil.get_terminal_size().columns + _GAP) // width)
    lines = []
    for start in range(0, len(blocks), across):
        for row in zip_longest(*blocks[start : start + across], fillvalue=""):
            lines.append("".join(line.ljust(width) for line in row).rstrip())
        lines.append("")
    return "\n".join(lines).lstrip("\n") + "\n"


def _decimals(summary: pd.DataFrame) -> int:
    """Give enough decimals for two digits of a typical interval, or four of a typical mean."""
    sizes = np.fmin(summary["ci_high"] - summary["ci_low"], summary["mean"].abs() / 100)
    sizes = sizes[np.isfinite(sizes) & (sizes > 1e-12)]
    return int(np.clip(1 - np.floor(np.log10(np.median(sizes))), 0, 6)) if sizes.size else 2


def _text(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _described(setting: dict[str, Any]) -> str:
    return ", ".join(
        _text(value) if name == "algorithm" else f"{name}={_text(value)}"
        for name, value in setting.items()
    )
