"""Label the arrays of a sweep as an xarray Dataset."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from .. import checks
from ..plan.experiment import Seeds
from ..plan.outputs import OutputShape
from ..plan.plan import Plan
from ..selection_index import selectable
from ..version import __version__

FORMAT_VERSION = 1
"""Of a stored result's variables and attributes."""


def refuse_if_too_large(plan: Plan, n_seeds: int) -> None:
    n_runs = plan.design.size * n_seeds
    # Runs that are padded are first written in their own shapes.
    copies = 2 if any(output.padded for output in plan.outputs.values()) else 1
    checks.fits_in_memory(
        f"the result of {n_runs:,} runs",
        n_runs * plan.filled_bytes * copies,
        "average with window=, keep less with record=, use fewer seeds, or save with store=",
    )


def label(
    plan: Plan,
    seeds: Seeds,
    arrays: Mapping[str, Any],
    outputs: Mapping[str, OutputShape] | None = None,
) -> xr.Dataset:
    """`arrays` holds each output as (cell, seed, ...), in NumPy or in Dask."""
    design, outputs = plan.design, outputs or plan.outputs
    runs = *design.shape, len(seeds)
    variables = {
        name: _variable(
            (*design.dims, "seed", *each.dims), arrays[name].reshape(*runs, *each.shape)
        )
        for name, each in outputs.items()
    }
    coords = _settings(plan)
    coords["window"] = _variable((), np.asarray(plan.experiment.window))
    coords["seed"] = _variable(("seed",), seeds)
    sizes = {d: n for each in outputs.values() for d, n in zip(each.dims, each.shape, strict=True)}
    for dim in dict.fromkeys([plan.experiment.unit, "state", "action", *sizes]):
        if dim in sizes and dim != "weight_index":
            coords[dim] = _variable((dim,), _labels_within_run(plan, dim, sizes[dim]))
    attrs = {
        "fasttd_version": __version__,
        "format_version": FORMAT_VERSION,
        "settings": json.dumps(plan.describe()),
    }
    facts: dict[str, list[Any]] = {
        "environment": [env.digest for env in plan.envs],
        "episodic": [int(bool(limit) or env.can_end) for env, limit in plan.limits],
    }
    if "env" in design.axes:
        coords |= {name: _variable(("env",), np.array(each)) for name, each in facts.items()}
    else:
        attrs |= {name: each[0] for name, each in facts.items()}
        for variable in variables.values():  # A variable that is taken out alone still says so.
            variable.attrs["environment"] = attrs["environment"]
    return selectable(xr.Dataset(variables, coords, attrs))


def _settings(plan: Plan) -> dict[str, Any]:
    design = plan.design
    coords = {
        name: _coordinate(design.labels(name), column.dims, design.axes)
        for name, column in design.columns.items()
        if column.shown or column.dims
    }
    coords |= {dim: _coordinate(each, (dim,), design.axes) for dim, each in design.axes.items()}
    if design.present("network") or design.present("features"):  # These start from their weights.
        for name in ("initial_q", "initial_v"):
            if name in design and not design.columns[name].given:
                del coords[name]
    return coords


def _coordinate(labels: list[Any], dims: tuple[str, ...], axes: Mapping[str, list[Any]]) -> Any:
    array = np.array(labels, float if None in labels else None)
    return _variable(dims, array.reshape([len(axes[dim]) for dim in dims]))


def _labels_within_run(plan: Plan, dim: str, size: int) -> NDArray[Any]:
    """States and actions go by number unless every environment labels them alike."""
    if dim == plan.experiment.unit:
        return plan.experiment.times
    if dim in ("state", "action"):
        first, *others = (env.coords[dim] for env in plan.envs)
        if all(np.array_equal(first, other) for other in others):
            return first
    return np.arange(size)


def _variable(dims: tuple[str, ...], array: Any) -> Any:
    """Without `fastpath`, xarray imports Dask to check the array, which slows the first call."""
    return xr.Variable(dims, array, fastpath=True)
