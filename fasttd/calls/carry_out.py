"""Have a plan run, and label what it gives."""

import numpy as np
import xarray as xr

from ..plan.experiment import read_seeds
from ..plan.plan import Plan
from ..run.binding.layout import read_threads
from ..run.dispatch import run_here, run_in_memory
from ..run.labelling import label
from ..run.progress import Progress
from ..run.workers.choice import workers_for
from ..store.access import require_store_libraries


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
    bar = Progress(plan.experiment.unit, progress is None or bool(progress))
    if store is None and executor is None:
        return label(plan, chosen, run_here(plan, chosen, read_threads(threads), bar))
    start_workers = workers_for(executor, threads)
    if store is None:
        return label(plan, chosen, run_in_memory(plan, chosen, start_workers, bar))
    require_store_libraries()
    from ..store.store import Store

    return Store(store, plan, chosen).completed(start_workers, bar)
