"""Statistics and plots of results with 100 million values, in several shapes."""

import io
import timeit
import tracemalloc
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr

import fasttd as td

# The numbers of α, ε, seeds and episodes, for two algorithms.
SHAPES = {
    "10,000 seeds x 500 episodes": (5, 2, 10_000, 500),
    "a million seeds": (5, 1, 1_000_000, 10),
    "10,000 settings": (100, 50, 1000, 10),
    "a million episodes": (5, 1, 10, 1_000_000),
    "one window": (10, 5, 1_000_000, 1),
}


def drawn(axes):
    figure = np.ravel(axes)[0].figure
    figure.savefig(io.BytesIO(), format="png")
    plt.close(figure)


def few(result):
    """Keep as many settings as there is room to draw curves for."""
    return result.isel(alpha=slice(5), epsilon=slice(2))


CALLS = {
    "summarize": td.summarize,
    "compare": lambda result: td.compare(result, algorithm=("sarsa", "q_learning")),
    "best": td.best,
    "curves": lambda result: drawn(td.plot.learning_curves(few(result))),
    "spread": lambda result: drawn(td.plot.learning_curves(few(result), band="spread")),
    "sensitivity": lambda result: drawn(td.plot.sensitivity(result, hue="epsilon")),
    "heatmap": lambda result: drawn(td.plot.heatmap(result)),
}


def made_up(shape):
    dims = ("algorithm", "alpha", "epsilon", "seed", "episode")
    coords = {dim: np.arange(1, size + 1) for dim, size in zip(dims, shape, strict=True)}
    variables = {
        "returns": (dims, np.random.default_rng(0).random(shape)),
        "diverged": (dims[:-1], np.zeros(shape[:-1], bool)),
    }
    return xr.Dataset(variables, coords | {"algorithm": ["q_learning", "sarsa"]})


@pytest.mark.long
@pytest.mark.benchmark(group="Statistics and plots of 100 million values, seconds")
@pytest.mark.parametrize("shape", SHAPES)
def test_hundred_million_values(benchmark, shape):
    result = made_up((2, *SHAPES[shape]))

    def call_each():
        return {
            name: timeit.timeit(partial(call, result), number=1) for name, call in CALLS.items()
        }

    tracemalloc.start()
    call_each()
    copies = tracemalloc.get_traced_memory()[1] / result.returns.nbytes
    tracemalloc.stop()
    benchmark.extra_info |= benchmark.pedantic(call_each, rounds=1) | {"most copies": copies}
