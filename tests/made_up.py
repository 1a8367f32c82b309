"""Results with chosen numbers, laid out as a sweep lays them out."""

import numpy as np
import xarray as xr


def made_up(values, measure="returns", clock="episode", window=1, **axes):
    """Label `values`, which lie over (*axes, seed, clock)."""
    values = np.array(values, float)
    *_, seeds, length = values.shape
    runs = (*axes, "seed")
    return xr.Dataset(
        {
            measure: ((*runs, clock), values),
            "truncations": (runs, np.zeros(values.shape[:-1], int)),
            "diverged": (runs, np.zeros(values.shape[:-1], bool)),
        },
        axes | {"seed": range(seeds), clock: window * np.arange(1, length + 1), "window": window},
    )


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape)
