"""The dimensions and shape of everything that is kept of a run."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ..kernels.recipe import MAIN, TableShape
from .design import Design
from .experiment import Experiment
from .measures import ALWAYS_RECORDED, CLOCK, MEASURES, OVER_TIME
from .settings import SETTINGS, kind_of

_SHAPING = ("algorithm", "network", "features")


class OutputShape(NamedTuple):
    """One variable of a result, as far as a single run is concerned."""

    dims: tuple[str, ...]
    shape: tuple[int, ...]
    dtype: type
    padded: bool = False
    """Some runs fill only a part of it, or none, and leave NaN in the rest."""

    @property
    def nbytes(self) -> int:
        return 8 * math.prod(self.shape)


def recorded_names(experiment: Experiment) -> list[str]:
    """The variables of a result."""
    brought = (
        other
        for name in experiment.record
        for other in (MEASURES[name].brings if name in MEASURES else ())
        if experiment.unit == "step" or not MEASURES[other].needs_steps
    )
    # Curves of the greedy policy come before those that a budget of steps brings.
    extras = sorted(brought, key=lambda name: MEASURES[name].needs_steps)
    return list(dict.fromkeys([*experiment.record, *extras, *ALWAYS_RECORDED]))


def outputs_of(
    experiment: Experiment, predicts: bool, cell: Mapping[str, Any], tables: Sequence[TableShape]
) -> dict[str, OutputShape]:
    """What one cell's runs fill: the recorded measures that they have, and what those come from."""
    names, env = recorded_names(experiment), cell["env"]
    if "online_regret" in names:
        names.append("rewards" if experiment.unit == "step" else "returns")
    is_scored = experiment.judged or "online_regret" in names
    if is_scored and env.switch_steps and experiment.unit == "episode":
        names.append("lengths")  # They tell which phase is in force.

    sizes = {experiment.unit: experiment.n_windows, "state": env.n_states, "action": env.n_actions}
    dims = {name: measure.dims for name, measure in MEASURES.items()}
    if network := cell.get("network"):
        sizes["weight_index"] = network.n_weights(env)
    elif (features := cell.get("features")) and any(table.name == MAIN for table in tables):
        sizes["feature"] = features.matrix_for(env).shape[1]
        dims["weights"] = ("feature",) if predicts else ("feature", "action")
    else:
        del dims["weights"]
    for table in tables:
        if table.name != MAIN:
            copies = {f"{table.name}_copy": table.copies} if table.copies else {}
            sizes |= copies
            dims[table.name] = (*copies, *table.dims)
    dims |= {name + OVER_TIME: (CLOCK, *each) for name, each in dims.items()}

    outputs = {}
    for name in filter(dims.__contains__, names):
        own = tuple(experiment.unit if dim == CLOCK else dim for dim in dims[name])
        dtype = MEASURES[name].dtype if name in MEASURES else float
        outputs[name] = OutputShape(own, tuple(sizes[dim] for dim in own), dtype)
    return outputs


def padded_outputs(
    experiment: Experiment,
    design: Design,
    outputs_of_cell: Callable[[Mapping[str, Any]], dict[str, OutputShape]],
) -> dict[str, OutputShape]:
    """The outputs of all cells, each as large as the largest."""
    features = design.present("features")

    def shape_of(name: str, value: Any) -> Hashable:
        if name == "env":
            widths = (each.matrix_for(value).shape for each in features)
            return value.legal.shape, bool(value.switch_steps), *widths
        is_own = name not in SETTINGS and name != "max_steps"
        return kind_of(name, value) if is_own or name in _SHAPING else None

    each = [outputs_of_cell(cell) for cell, _ in design.split(shape_of)]
    for name in experiment.record:
        if not any(name in outputs for outputs in each):
            raise ValueError(f"record={name!r} {_why_absent(name, design)}")
    names = dict.fromkeys([*recorded_names(experiment), *(name for one in each for name in one)])
    return {name: _largest(name, [outputs.get(name) for outputs in each]) for name in names}


def _why_absent(name: str, design: Design) -> str:
    if name.removesuffix(OVER_TIME) != "weights":
        return "is a table, and a network stands in its place"
    values = "v" if "initial_v" in design else "q"
    if design.present("features"):
        algorithm = design["algorithm"][0]
        return (
            f"keeps the weights of self.{values}, which {algorithm} does not use; record its "
            f"values as {values!r}, or one of its tables {[*algorithm.tables]}"
        )
    return f"needs a network or features; a table is recorded as {values!r}"


def _largest(name: str, outputs: Iterable[OutputShape | None]) -> OutputShape:
    distinct = dict.fromkeys(outputs)
    first, *others = filter(None, distinct)
    for other in others:
        if other.dims != first.dims:
            raise ValueError(
                f"record={name!r} has dimensions {first.dims} for some runs and {other.dims} for "
                "others; record it in a sweep for each"
            )
    if len(distinct) == 1:
        return first
    shape = tuple(map(max, zip(first.shape, *(other.shape for other in others), strict=True)))
    return OutputShape(first.dims, shape, float, padded=True)
