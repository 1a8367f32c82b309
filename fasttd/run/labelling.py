"""Label the arrays of a sweep as an xarray Dataset."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from .. import checks
from ..plan.experiment import Output
from ..plan.plan import Plan
from ..selection_index import selectable
from ..version import __version__

FORMAT_VERSION = 1
"""Of a stored result's variables and attributes."""


def refuse_if_too_large(plan: Plan, n_seeds: int) -> None:
    n_runs = plan.grid.size * n_seeds
    per_run = sum(output.nbytes for output in plan.experiment.outputs(plan.env).values())
    checks.fits_in_memory(
        f"the result of {n_runs:,} runs",
        n_runs * per_run,
        "average with window=, keep less with record=, use fewer seeds, or save with store=",
    )


def label(
    plan: Plan,
    seeds: NDArray[np.int64],
    arrays: Mapping[str, Any],
    outputs: Mapping[str, Output] | None = None,
) -> xr.Dataset:
    """`arrays` holds each output as (cell, seed, ...), in NumPy or in Dask."""
    grid, experiment = plan.grid, plan.experiment
    runs = *grid.shape, len(seeds)
    variables = {
        name: _variable((*grid.dims, "seed", *dims), arrays[name].reshape(*runs, *shape))
        for name, (dims, shape, _) in (outputs or experiment.outputs(plan.env)).items()
    }
    used = {dim for variable in variables.values() for dim in variable.dims}
    coords = {
        name: axis.labels if axis.swept else axis.labels[0] for name, axis in grid.axes.items()
    }
    if "network" in coords and any(grid["network"]):
        del coords["initial_q"]  # A network starts from its weights.
    coords |= {"window": experiment.window, "seed": seeds}
    if experiment.unit in used:
        coords[experiment.unit] = (
            np.arange(1, experiment.budget // experiment.window + 1) * experiment.window
        )
    coords |= {name: labels for name, labels in plan.env.coords.items() if name in used}
    coords = {name: _variable((name,) * np.ndim(c), np.asarray(c)) for name, c in coords.items()}
    attrs = {
        "fasttd_version": __version__,
        "format_version": FORMAT_VERSION,
        "settings": json.dumps(plan.describe()),
        "environment": plan.env.digest,
        "episodic": int(plan.env.can_end or experiment.max_steps is not None),
    }
    for variable in variables.values():  # A variable that is taken out alone still says so.
        variable.attrs["environment"] = plan.env.digest
    return selectable(xr.Dataset(variables, coords, attrs))


def _variable(dims: tuple[str, ...], array: Any) -> xr.Variable:
    """Without `fastpath`, xarray imports Dask to check the array, which slows the first call."""
    return xr.Variable(dims, array, fastpath=True)
