"""A row of statistics for each setting."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .blocks import row_blocks
from .interval import checked_confidence, estimate
from .runs import Labels, Result, Runs
from .scores import scores


def summarize(
    result: Result,
    *,
    measure: str | None = None,
    episodes: slice | None = None,
    steps: slice | None = None,
    confidence: float = 0.95,
) -> pd.DataFrame:
    """Score each run, and describe the scores of each setting.

    A run's score is its mean over the range. With a budget of steps, `returns` is scored as the
    reward earned over the number of episodes, the unfinished one included, and `lengths` likewise.

    Args:
        result: A result, or any selection from one.
        measure: The variable to score: by default `returns`, or `rewards` where no episode can
            end, or else the curve recorded.
        episodes, steps: `slice(first, last)`, with both ends included; by default all.
        confidence: The level of the interval for the mean over seeds.

    Returns:
        A row for each setting: `mean`, `ci_low`, `ci_high`, `std`, `median`, and the numbers of
        `runs`, of those with an episode `cut_short`, and of those that `diverged`. A run with
        no score makes its row's statistics NaN; it is never left out. Where they occur, runs
        that are `unfinished`, have `no_score` or score `infinite` are counted too. The table's
        `columns.name` says what was scored.

    >>> import fasttd as td
    >>> result = td.sweep(td.envs.cliff_walking(), algorithm=["q_learning", "expected_sarsa"],
    ...                   alpha=0.5, epsilon=0.1, episodes=500, seeds=1000)
    >>> td.summarize(result, episodes=slice(101, 500))["mean"].round().to_dict()
    {'q_learning': -50.0, 'expected_sarsa': -21.0}
    """
    runs = Runs.of(result, measure, episodes, steps)
    confidence = checked_confidence(confidence)
    values = scores(runs).reshape(-1, runs.seeds)
    columns = estimate(values, confidence, runs.kind.share)._asdict()
    blocks = row_blocks(*values.shape)
    with np.errstate(invalid="ignore"):
        columns["median"] = np.concatenate([np.median(values[rows], axis=1) for rows in blocks])
    columns["runs"] = runs.seeds
    columns |= {name: flag.sum(axis=-1).ravel() for name, flag in runs.flags().items()}
    if not np.isfinite(columns["mean"]).all():
        for name, test in {"no_score": np.isnan, "infinite": np.isinf}.items():
            counts = np.concatenate([test(values[rows]).sum(axis=1) for rows in blocks])
            if counts.any():
                columns[name] = counts
    return table(runs, columns, runs.axes)


def table(runs: Runs, columns: Mapping[str, Any], axes: Mapping[str, Labels]) -> pd.DataFrame:
    """Index `columns` by every combination of `axes`, under the name of what was scored."""
    indexes = list(axes.values()) or [pd.RangeIndex(1)]
    index = indexes[0] if len(indexes) == 1 else pd.MultiIndex.from_product(indexes)
    return pd.DataFrame(dict(columns), index=index).rename_axis(columns=runs.kind.label)
