"""The version of the random streams, which tells whether a seed still gives the same run."""

from ..kernels.recipe import SHORT_ROW
from ..plan.plan import Plan

NEWEST_STREAMS = 2
"""Goes up whenever some environment, settings and seed would give another run than before."""


def streams_version(plan: Plan) -> int:
    """The latest version that changed any run of `plan`.

    A store with another is refused, so that one result never mixes the two. Version 2 rounds
    differently in traces, which are applied late, and in long rows, which are summed in chunks.
    """
    for cell, recipe in plan.traced():
        sums_rows = recipe.sums_rows or cell.get("temperature") is not None
        if recipe.trace or (sums_rows and cell["env"].n_actions > SHORT_ROW):
            return 2
    return 1
