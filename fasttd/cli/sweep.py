"""`python -m fasttd sweep`."""

import ast
import json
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
from ..statistics.runs import checked_span
from . import files, report
from .arguments import SETTINGS, number_or_call
from .named_environment import environment_from

_TABLE_VALUES = 2**24  # Up to this many, keeping every run's table beats repeating a few runs.


def run(arguments: Namespace) -> None:
    env = environment_from(arguments.env)
    settings = _settings(arguments)
    measure = arguments.measure or "returns"
    span, window = _span_and_window(arguments)
    record = _record(arguments, measure)
    shape = {name: len(values) for name, values in settings.items() if isinstance(values, list)}
    files.check_outputs(arguments)
    if arguments.plot is not None:
        from ..plot.lines import check_size

        check_size(shape)

    options: dict[str, Any] = settings | {"window": window, "threads": arguments.threads}
    seeds = checks.whole("--seeds", arguments.seeds)
    tables = math.prod(shape.values()) * seeds * env.legal.size
    # What a store holds must not depend on the number of seeds, which may grow.
    borrows_q = "q" not in record and arguments.store is None and tables <= _TABLE_VALUES
    result, speed = _timed_sweep(env, arguments, options | {"record": record + ["q"] * borrows_q})
    if arguments.out is not None:
        files.save_result(_without_q(result) if borrows_q else result, arguments.out)

    def tables_of(setting: dict[str, Any], count: int) -> xr.Dataset:
        if "q" in result:
            return result.sel(setting).isel(seed=slice(count))
        # A run depends only on its own settings and seed, so these are the same runs.
        places = {name: result[name].values.tolist().index(setting[name]) for name in setting}
        again = options.copy()
        again.update((name, settings[name][place]) for name, place in places.items())
        return td.sweep(env, seeds=min(seeds, count), record=["q"], **again)

    if arguments.steps and arguments.measure is None:
        unscored = td.summarize(result, measure=measure, **span)["mean"].isna().any()
        measure = "rewards" if unscored else measure  # A run may have ended no episode.
    scoring = {"measure": measure} | span
    print(report.scores(result, scoring), end="\n\n", flush=True)
    print(report.paths(env, result, scoring, tables_of) + speed)
    if arguments.plot is not None:
        never_ends = not (env.can_end or env.max_steps or arguments.max_steps)
        exact = env if measure == "returns" and not never_ends else None
        files.save_picture(td.plot.learning_curves(result, exact, measure=measure), arguments.plot)


def _settings(arguments: Namespace) -> dict[str, Any]:
    """Give what decides the runs, leaving what was not given to the defaults of `sweep`."""
    settings = {}
    for name, (kind, _) in SETTINGS.items():
        if (values := getattr(arguments, name)) is not None:
            if kind is number_or_call:
                values = [_built(name, each) if isinstance(each, str) else each for each in values]
            settings[name] = values if len(values) > 1 else values[0]
    for name in ("episodes", "steps", "max_steps", "target_policy"):
        if (value := getattr(arguments, name)) is not None:
            settings[name] = value
    return settings


def _built(name: str, text: str) -> object:
    """Build a schedule or a distribution from its call as Python writes it, evaluating nothing."""
    module = td.distributions if name == "initial_q" else td.schedules
    makers = [maker for maker in module.__all__ if maker.islower()]
    argument = f"--{name.replace('_', '-')} {text!r}"
    try:
        match ast.parse(text.strip(), mode="eval").body:
            case ast.Call(ast.Name(maker), positional, named) if maker in makers:
                values = [_literal(node) for node in positional]
                keywords = {str(node.arg): _literal(node.value) for node in named}
                return getattr(module, maker)(*values, **keywords)
    except SyntaxError as error:
        raise ValueError(f"{argument}: {error.msg}") from None
    except (TypeError, ValueError) as error:
        raise ValueError(f"{argument}: {error}") from None
    raise ValueError(f"{argument} must be a number, or a call of one of {', '.join(makers)}")


def _literal(node: ast.expr) -> object:
    """A bare word stands for itself, since the shell eats the quotes in by='step'."""
    try:
        return ast.literal_eval(node)
    except ValueError:
        return ast.unparse(node)


def _span_and_window(arguments: Namespace) -> tuple[dict[str, Any], int]:
    clock = "episode" if arguments.steps is None else "step"
    budget = checks.whole(f"--{clock}s", getattr(arguments, f"{clock}s"))
    window = 1 if arguments.window is None else checks.whole("--window", arguments.window)
    if budget % window:
        raise ValueError(f"--window {window} must divide --{clock}s {budget}")
    first, last = checked_span("--score", slice(*arguments.score or (1, budget)), 1, budget, window)
    keeps_curves = arguments.out or arguments.plot or arguments.store
    # The table needs no more than this, and it is the same: other curves are sampled by window.
    plain = clock == "episode" and arguments.measure in (None, "returns", "lengths")
    if plain and not keeps_curves:
        window = math.gcd(first - 1, last, budget)
    return {f"{clock}s": slice(first, last)}, window


def _record(arguments: Namespace, measure: str) -> list[str]:
    if measure == "rewards" and arguments.steps is None:
        raise ValueError("--measure rewards needs --steps")
    needed = "returns" if measure == "rewards" else measure  # The one comes with the other.
    return list(dict.fromkeys([*(arguments.record or ["returns", "lengths"]), needed]))


def _without_q(result: xr.Dataset) -> xr.Dataset:
    settings = json.loads(result.attrs["settings"])
    settings["record"].remove("q")
    unused = ["q"] if "visits" in result else ["q", "state", "action"]
    return result.drop_vars(unused).assign_attrs(settings=json.dumps(settings))


def _timed_sweep(env: MDP, arguments: Namespace, options: dict[str, Any]) -> tuple[xr.Dataset, str]:
    """Give the result, and a line on how fast it came."""
    # Imports are no part of the time, and xarray puts some off until its first array.
    sweep = td.sweep
    xr.DataArray([0.0], {"first": [0.0]})
    resumed = False
    if arguments.store is not None:
        checks.extra("zarr", "cluster")
        options["store"] = store = Path(arguments.store).expanduser()
        resumed = store.is_dir() and any(store.iterdir())
    compiling: list[float] = []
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
    with checks.extra("distributed", "cluster").Client(address) as client:
        yield {"executor": client}
