"""The greedy paths that a sweep's runs have learned, as text."""

import math
import shutil
from collections import Counter
from collections.abc import Callable
from itertools import batched
from typing import Any

import numpy as np
import xarray as xr

from ..mdp.mdp import MDP
from ..mdp.path import draw_path, greedy_path
from ..statistics.runs import Runs
from ..statistics.scores import scores
from ..statistics.selection import leaders
from ..words import counted
from .report import aligned, described

Place = dict[str, int]
"""A setting, as its position along each swept axis."""

_MAX_STATES = 2500
_MAX_PATHS = 12
_MAX_REPEATED_SEEDS = 50
_QUICK_STEPS = 10**7  # Repeating this many takes no time that a person would notice.
_GAP = 2  # Between the columns of a table.


def describe(
    env: MDP,
    result: xr.Dataset,
    measure: str,
    span: dict[str, Any],
    repeat: Callable[[Place, int], xr.Dataset],
) -> str:
    """Draw a typical greedy path for each setting or, of many, for each algorithm's best.

    The sweep keeps no tables, so `repeat` makes a setting's first few runs again, with theirs.
    """
    if env.n_states > _MAX_STATES or not env.can_end:
        return ""
    runs = Runs.of(result, measure, **span)
    axes, shape = runs.axes, runs.curves.shape[:-2]
    heading = "The commonest greedy path after learning"
    if math.prod(shape) <= _MAX_PATHS:
        places = [dict(zip(axes, place, strict=True)) for place in np.ndindex(shape)]
    else:
        places, heading = _best_places(runs), f"{heading}, at the best settings"
    if not places:
        return ""
    # Repeat a tenth of the seeds, or more if that is quick.
    steps_per_seed = sum(float(result["total_steps"].isel(place).mean()) for place in places)
    seeds = math.ceil(max(runs.seeds / 10, _QUICK_STEPS / steps_per_seed))
    seeds = min(seeds, runs.seeds, _MAX_REPEATED_SEEDS)
    pictures = [
        [
            described({name: axes[name][position] for name, position in place.items()}),
            *_typical_path(env, repeat(place, seeds)),
        ]
        for place in places
    ]
    return f"{heading}\n\n{_side_by_side(pictures)}"


def _best_places(runs: Runs) -> list[Place]:
    """Give each algorithm's best setting, unless the measure cannot single one out."""
    searched = [name for name in runs.axes if name != "algorithm"]
    if not runs.can_rank(searched):
        return []
    kept = [{"algorithm": i} for i in range(len(runs.axes.get("algorithm", [])))]
    places = []
    for place in kept or [{}]:
        with np.errstate(invalid="ignore"):
            means = scores(runs.at(place)).mean(axis=-1)
        top = leaders(runs.sign(None) * means.ravel())
        if top.any() and not top.all():
            positions = np.unravel_index(top.argmax(), means.shape)
            places.append(place | dict(zip(searched, map(int, positions), strict=True)))
    return places


def _typical_path(env: MDP, result: xr.Dataset) -> list[str]:
    sound = ~result["diverged"].to_numpy()
    # In a world that switches, each run's path lies in the world of its last step.
    phases = [env.phase_after(steps - 1) for steps in result["total_steps"].to_numpy()[sound]]
    paths = list(map(greedy_path, phases, result["q"].to_numpy()[sound]))
    counts = Counter(paths)
    if not counts:
        return ["every run diverged"]
    path = max(counts, key=lambda path: (path.ends, counts[path]))
    seeds = result.sizes["seed"]
    tally = f"in {counts[path]} of {counted(seeds, 'run')}"
    if loops := sum(count for path, count in counts.items() if not path.ends):
        tally += f"; {loops} loop{'s' * (loops == 1)}" if path.ends else "; none ends"
    return [*draw_path(phases[paths.index(path)], path).splitlines(), tally]


def _side_by_side(pictures: list[list[str]]) -> str:
    """Set pictures of text next to each other, as many as the terminal is wide enough for."""
    width = max(len(line) for picture in pictures for line in picture) + _GAP
    across = max(1, (shutil.get_terminal_size().columns + _GAP) // width)
    rows = batched(("\n".join(picture) for picture in pictures), across)
    return "".join(aligned([row], side="left") + "\n\n" for row in rows)
