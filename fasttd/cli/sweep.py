"""`python -m fasttd sweep`."""

import logging
import math
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from typing import Any

import xarray as xr
from numba.core.event import install_timer

import fasttd as td

from .. import checks
from ..mdp.mdp import MDP
from ..plan.measures import MEASURES
from ..statistics.runs import checked_span, measure_named
from . import files, paths, report
from .named_environment import environment_from
from .settings import given_settings

_OPTIONS = ("episodes", "steps", "max_steps", "target_policy", "threads", "progress")


def run(arguments: Namespace) -> None:
    env = environment_from(arguments.env)
    settings = given_settings(arguments)
    span, window = _span_and_window(arguments)
    record = _record(arguments)
    checks.whole("--seeds", arguments.seeds)
    files.check_outputs(arguments)
    swept = {name: values for name, values in settings.items() if isinstance(values, list)}
    if arguments.plot is not None:
        from ..plot.lines import check_size

        check_size({name: len(values) for name, values in swept.items()})

    options = settings | {name: getattr(arguments, name) for name in _OPTIONS}
    kept = {"record": record, "window": window, "eval_steps": arguments.eval_steps}
    result, speed = _timed_sweep(env, arguments, options | kept)
    if arguments.out is not None:
        files.save_result(result, arguments.out)

    def repeat(place: dict[str, int], seeds: int) -> xr.Dataset:
        """Make one setting's first runs again, to see their tables. They come out the same."""
        chosen = {name: swept[name][position] for name, position in place.items()}
        return td.sweep(env, seeds=seeds, record="q", **options | chosen)

    measure = measure_named(result, arguments.measure)
    print(report.scores(result, measure, span), end="\n\n", flush=True)
    print(paths.describe(env, result, measure, span, repeat) + speed)
    if arguments.plot is not None:
        from ..plot.references import has_lines

        exact = env if has_lines(env, measure) else None
        files.save_picture(td.plot.learning_curves(result, exact, measure=measure), arguments.plot)


def _span_and_window(arguments: Namespace) -> tuple[dict[str, Any], int]:
    clock = "episode" if arguments.steps is None else "step"
    budget = checks.whole(f"--{clock}s", getattr(arguments, f"{clock}s"))
    window = 1 if arguments.window is None else checks.whole("--window", arguments.window)
    if budget % window:
        raise ValueError(f"--window {window} must divide --{clock}s {budget}")
    first, last = checked_span("--score", slice(*arguments.score or (1, budget)), 1, budget, window)
    keeps_curves = arguments.out or arguments.plot or arguments.store
    # If only the table is wanted, the longest window saves memory and gives the same means. It
    # would change a score made of snapshots, or one that counts the episodes in a range of steps.
    plain = clock == "episode" and not MEASURES[arguments.measure or "returns"].snapshot
    if plain and not keeps_curves:
        window = math.gcd(first - 1, last, budget)
    return {f"{clock}s": slice(first, last)}, window


def _record(arguments: Namespace) -> list[str]:
    measure = arguments.measure or "returns"
    if MEASURES[measure].needs_steps and arguments.steps is None:
        raise ValueError(f"--measure {measure} needs --steps")
    # A measure that comes with another is recorded by that one's name.
    bringers = (name for name, each in MEASURES.items() if measure in each.brings)
    wanted = [*(arguments.record or ["returns", "lengths"]), next(bringers, measure)]
    return list(dict.fromkeys(wanted))


def _timed_sweep(env: MDP, arguments: Namespace, options: dict[str, Any]) -> tuple[xr.Dataset, str]:
    """Give the result, and a line on how fast it came."""
    # Get the imports done before the clock starts: xarray puts some off until its first array.
    sweep = td.sweep
    xr.DataArray([0.0], {"first": [0.0]})
    resumed = False
    if arguments.store is not None:
        checks.extra("zarr", "cluster")
        options["store"] = store = Path(arguments.store).expanduser()
        resumed = store.is_dir() and any(store.iterdir())
    compiling: list[float] = []  # The seconds for which Numba holds its compiler's lock.
    timer = install_timer("numba:compiler_lock", compiling.append)
    with _client(arguments.scheduler) as executor, timer:
        began = perf_counter()
        result = sweep(env, seeds=arguments.seeds, **options | executor)
        seconds = perf_counter() - began
    steps = int(result["total_steps"].sum())
    if resumed or executor:
        aside = "the store's earlier steps included" if resumed else "with the workers' compiling"
        return result, f"{steps:,} steps in {seconds:.3g} s, {aside}"
    seconds -= sum(compiling)
    rate = f"{steps / seconds / 1e6:,.2f} million steps per second"
    return result, f"{steps:,} steps in {seconds:.3g} s, not counting compiling: {rate}"


@contextmanager
def _client(address: str | None) -> Iterator[dict[str, Any]]:
    if address is None:
        yield {}
        return
    distributed = checks.extra("distributed", "cluster")
    # Dask logs tracebacks as it loses a scheduler, beside the error that the sweep raises.
    logging.disable(logging.ERROR)
    try:
        with distributed.Client(address) as client:
            yield {"executor": client}
    finally:
        logging.disable(logging.NOTSET)
