"""The score of a run: one number for a range of its episodes or steps.

It is usually the mean of the run's curve, and of a cumulative curve the last value. Returns and
lengths under a budget of steps are different. Their curves give each step the figure of its
episode, so a mean of them would weigh an episode by its length, and miss the unfinished one. Their
score is instead the reward earned, or the steps taken, over the number of episodes that have a step
in the range.
"""

import math

import numpy as np
from numpy.typing import NDArray

from .. import checks
from .blocks import Array, Floats, read, totals
from .origin import sweep_arguments
from .runs import Runs


def scores(runs: Runs) -> Floats:
    """Score each run, over `runs.coords`. The array may be a view of the result."""
    *shape, windows = runs.curves.shape
    advice = "select fewer settings or seeds"
    checks.fits_in_memory("a score for each run", 8 * math.prod(shape), advice)
    if runs.counts_episodes:
        return totals(per_step(runs)) * runs.window / _episodes_in_range(runs)
    if windows == 1 or runs.kind.cumulative:
        return np.asarray(read(runs.curves[..., runs.times.argmax() if windows > 1 else 0]), float)
    means = totals(runs.curves)
    means /= windows
    return means


def samples(runs: Runs) -> Floats:
    """Score each unit of each setting, as a `(setting, unit)` table."""
    return by_unit(runs, scores(runs))


@np.errstate(invalid="ignore")
def by_unit(runs: Runs, values: Floats) -> Floats:
    """Turn a number for each run into a `(setting, unit)` table."""
    units = values if runs.pool is None else values.mean(axis=-1)
    return units.reshape(-1, units.shape[-1])


def per_step(runs: Runs) -> Array:
    """Give the curves of what each step adds to the return, or to the length, of its episode."""
    if runs.kind.total_of:
        return runs.data[runs.kind.total_of].variable
    return runs.curves.copy(data=np.broadcast_to(1.0, runs.curves.shape))


def _episodes_in_range(runs: Runs) -> Floats:
    """Count the episodes that end in the range, and the one that is under way at its end."""
    counts, earlier = runs.data["episodes"].variable, read(runs.data["earlier_episodes"].variable)
    ended = read(counts[..., -1])
    in_last_window = ended - (read(counts[..., -2]) if len(runs.times) > 1 else earlier)
    # A result does not say whether the last step of a window ended an episode. It is taken not
    # to have, unless every step of the window did, or the run's episodes fill its steps exactly.
    just_ended = (in_last_window == runs.window) | (in_last_window > 0) & _fill_exactly(runs, ended)
    episodes: Floats = ended - earlier + ~just_ended
    return episodes


def _fill_exactly(runs: Runs, ended: Floats) -> NDArray[np.bool_]:
    """Whether `ended` episodes of one length, as in a problem with a time limit, fill each run."""
    lengths = [sweep_arguments(runs.data).get("max_steps") or 1]
    if "lengths" in runs.data and runs.window > 1:
        lengths.append(read(runs.data["lengths"].variable[..., -1]))
    fills: NDArray[np.bool_] = np.any([ended * each == runs.span[1] for each in lengths], axis=0)
    return fills
