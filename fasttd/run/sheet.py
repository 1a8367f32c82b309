"""The arrays that a kernel fills, which have the shapes of its own problem and learner."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..plan.design import Cells
from ..plan.outputs import OutputShape

Arrays = dict[str, NDArray[Any]]
"""Outputs by name, each over (cell, seed, ...)."""

_WRITTEN_WHOLE = {"returns", "lengths", "rewards", "episodes", "q", "v"}
"""Kernels write every entry of these, so a pass to blank them would be wasted."""


def blank(outputs: Mapping[str, OutputShape], n_cells: int, n_seeds: int) -> Arrays:
    """Counts start at 0. Elsewhere, what no run writes is NaN."""
    arrays: Arrays = {}
    for name, output in outputs.items():
        shape = n_cells, n_seeds, *output.shape
        if output.dtype is not float:
            arrays[name] = np.zeros(shape, np.int64)
        elif name in _WRITTEN_WHOLE and not output.padded:
            arrays[name] = np.zeros(shape)
        else:
            arrays[name] = np.full(shape, np.nan)
    return arrays


class Sheet:
    """Where one job writes: in the batch's own arrays, unless those are padded for larger jobs.

    `cells` are those along the first axis of `arrays`, and `job_cells` those that the job runs.
    """

    def __init__(
        self,
        outputs: Mapping[str, OutputShape],
        job_cells: Cells,
        batch: Arrays,
        batch_cells: Cells,
    ) -> None:
        self.job_cells, self.n_seeds = job_cells, batch["diverged"].shape[1]
        self._batch, self._batch_cells = batch, batch_cells
        self._is_shared = all(
            batch[name].shape[2:] == output.shape
            and (batch[name].dtype == float) == (output.dtype is float)
            for name, output in outputs.items()
        )
        if self._is_shared:
            self.cells, self.arrays = batch_cells, {name: batch[name] for name in outputs}
        else:
            self.cells, self.arrays = job_cells, blank(outputs, len(job_cells), self.n_seeds)

    @property
    def first_rows(self) -> NDArray[np.int64]:
        """The run that each of the job's cells starts at, with (cell, seed) flattened."""
        return np.asarray(np.searchsorted(self.cells, self.job_cells) * self.n_seeds)

    def hand_in(self) -> None:
        if not self._is_shared:
            rows = np.searchsorted(self._batch_cells, self.cells)
            for name, array in self.arrays.items():
                corner = tuple(slice(size) for size in array.shape[1:])
                self._batch[name][:, *corner][rows] = array
