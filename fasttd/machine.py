"""The cores and the memory that this process may use.

In a container or a SLURM job that is less than the machine has, and the system kills a process
that takes more memory than its share.
"""

import math
import os

import proclimits
import psutil


def usable_cores() -> int:
    """The fewer of the cores that this process may run on, and of those that it has time for."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, math.ceil(proclimits.get_cpu_limit() or cores or 1))


def free_memory() -> int:
    """In bytes."""
    on_machine, budget = psutil.virtual_memory().available, proclimits.get_memory_budget()
    return on_machine if budget is None else min(on_machine, budget.available)
