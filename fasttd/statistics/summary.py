"""A row of statistics for each setting."""

from typing import Any

import numpy as np
import pandas as pd

from .blocks import row_blocks
from .interval import checked_confidence, estimate
from .runs import Result, Runs
from .scores import by_unit, scores
from .tables import sample_size, settings, table


def summarize(
    result: Result,
    *,
    measure: str | None = None,
    episodes: slice | None = None,
    steps: slice | None = None,
    confidence: float = 0.95,
    pool: str | None = None,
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
        pool: An axis whose values are a sample, such as "env" for random problems. Each value's
            mean over its seeds then takes the place of a run's score.

    Returns:
        A row for each setting that was run, with the columns of any trials, and then
        `mean`, `ci_low`, `ci_high`, `std`, `median`, and the numbers of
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
    runs = Runs.of(result, measure, episodes, steps, pool)
    confidence = checked_confidence(confidence)
    values = scores(runs)
    sample = by_unit(runs, values)
    columns: dict[str, Any] = estimate(sample, confidence, runs.kind.share)._asdict()
    values = values.reshape(len(sample), -1)
    blocks = row_blocks(*values.shape)
    with np.errstate(invalid="ignore"):
        columns["median"] = np.concatenate([np.median(sample[rows], axis=1) for rows in blocks])
    columns |= sample_size(runs)
    for name, flag in runs.flags().items():
        columns[name] = flag.reshape(values.shape).sum(axis=1)
    were_run = runs.were_run().ravel()
    if not np.isfinite(columns["mean"][were_run]).all():
        for name, test in {"no_score": np.isnan, "infinite": np.isinf}.items():
            counts = np.concatenate([test(values[rows]).sum(axis=1) for rows in blocks])
            if counts[were_run].any():
                columns[name] = counts
    return table(runs, settings(runs), columns).loc[were_run]
