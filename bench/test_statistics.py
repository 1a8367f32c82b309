"""Statistics and plots of results with 100 million values, in several shapes."""

import io
import tracemalloc

import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr

import fasttd as td

# The numbers of α, ε, seeds and episodes, for two algorithms.
SHAPES = {
    "usual": (5, 2, 10_000, 500),
    "million_seeds": (5, 1, 1_000_000, 10),
    "ten_thousand_settings": (100, 50, 1000, 10),
    "long_runs": (5, 1, 10, 1_000_000),
    "one_window": (10, 5, 1_000_000, 1),
}


def drawn(axes):
    figure = np.ravel(axes)[0].figure
    figure.savefig(io.BytesIO(), format="png")
    plt.close(figure)


def few(result):
    """Keep as many settings as there is room to draw curves for."""
    return result.isel(alpha=slice(5), epsilon=slice(2))


CALLS = {
    "xarray_mean": lambda result: result.returns.mean(["seed", "episode"]),
    "summarize": td.summarize,
    "compare": lambda result: td.compare(result, algorithm=("sarsa", "q_learning")),
    "best": td.best,
    "learning_curves": lambda result: drawn(td.plot.learning_curves(few(result))),
    "spread": lambda result: drawn(td.plot.learning_curves(few(result), band="spread")),
    "sensitivity": lambda result: drawn(td.plot.sensitivity(result, hue="epsilon")),
    "heatmap": lambda result: drawn(td.plot.heatmap(result)),
}


@pytest.fixture(scope="module", params=SHAPES)
def result(request):
    shape = (2, *SHAPES[request.param])
    dims = ("algorithm", "alpha", "epsilon", "seed", "episode")
    coords = {dim: np.arange(1, size + 1) for dim, size in zip(dims, shape, strict=True)}
    variables = {
        "returns": (dims, np.random.default_rng(0).random(shape)),
        "diverged": (dims[:-1], np.zeros(shape[:-1], bool)),
    }
    return xr.Dataset(variables, coords | {"algorithm": ["q_learning", "sarsa"]})


@pytest.mark.parametrize("call", CALLS)
def test_hundred_million_values(benchmark, request, result, call):
    benchmark.group = f"statistics, {request.node.callspec.params['result']}"
    tracemalloc.start()
    CALLS[call](result)
    benchmark.extra_info["copies"] = tracemalloc.get_traced_memory()[1] / result.returns.nbytes
    tracemalloc.stop()
    benchmark.pedantic(CALLS[call], (result,), rounds=1)
