"""Have a plan run, and label what it gives."""

import numpy as np
import xarray as xr

from ..plan.experiment import read_seeds
from ..plan.plan import Plan
from ..run.binding.layout import read_threads
from ..run.labelling import label, refuse_if_too_large
from ..run.runner import Runner
from ..run.threads import Progress


def carry_out(
    plan: Plan,
    seeds: object,
    threads: object,
    progress: object,
    store: object = None,
    executor: object = None,
) -> xr.Dataset:
    chosen = read_seeds(seeds)
    if not isinstance(progress, bool | np.bool_ | None):
        raise TypeError(f"progress must be True or False, not {progress!r}")
    shown = progress is None or bool(progress)
    if store is not None or executor is not None:
        from ..scale.dispatch import sweep_in_batches

        return sweep_in_batches(plan, chosen, threads, shown, store, executor)
    threads = read_threads(threads)
    refuse_if_too_large(plan, len(chosen))
    total = plan.design.size * len(chosen) * plan.experiment.budget
    with Progress(total, plan.experiment.unit, shown) as bar:
        arrays = Runner(plan).run(range(plan.design.size), chosen, threads, bar.update)
    return label(plan, chosen, arrays)
