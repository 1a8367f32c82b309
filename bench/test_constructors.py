"""Building an environment, at sizes ten times apart: the time for each outcome should not grow."""

import numpy as np
import pytest
from scipy import sparse

import fasttd as td

SIZES = [100_000, 1_000_000]


def random_arrays(n_states):
    rng, shape = np.random.default_rng(0), (n_states, 4, 5)
    next_state = rng.integers(n_states, size=shape, dtype=np.int32)
    return next_state, rng.normal(size=shape[:2]), rng.dirichlet(np.ones(5), shape[:2])


def time_building(benchmark, build):
    env = benchmark.pedantic(build, rounds=3)
    benchmark.extra_info["outcomes"] = len(env.outcomes.reward)


@pytest.mark.parametrize("n_states", SIZES)
def test_from_arrays(benchmark, n_states):
    next_state, reward, probability = random_arrays(n_states)
    time_building(benchmark, lambda: td.MDP(next_state, reward, probability=probability))


@pytest.mark.parametrize("n_states", SIZES)
def test_from_sparse_matrices(benchmark, n_states):
    next_state, reward, probability = random_arrays(n_states)
    offsets = np.arange(0, next_state.size + 1, 5, dtype=np.int32)
    P = sparse.csr_array(
        (probability.ravel(), next_state.ravel(), offsets), shape=(4 * n_states, n_states)
    )
    time_building(benchmark, lambda: td.MDP.from_matrices(P, reward, layout="sas"))


@pytest.mark.parametrize("side", [300, 950])
def test_from_a_slippery_maze(benchmark, side):
    cells = np.random.default_rng(0).choice([*".#CH"], (side, side), p=[0.7, 0.2, 0.05, 0.05])
    cells[0, 0], cells[-1, -1] = "S", "G"
    text = "\n".join(map("".join, cells))
    time_building(benchmark, lambda: td.MDP.from_grid(text, slip=0.2))


@pytest.mark.parametrize("n_states", [10_000, 100_000])
def test_from_function(benchmark, n_states):
    def walk(state, step):
        yield 0.8, (state + step) % n_states, -1, False
        yield 0.2, (state - step) % n_states, -1, False

    time_building(benchmark, lambda: td.MDP.from_function(walk, 0, [-1, 1]))


@pytest.mark.parametrize("name", ["FrozenLake-v1", "Taxi-v4"])
def test_from_gymnasium(benchmark, name):
    real = pytest.importorskip("gymnasium").make(name)
    time_building(benchmark, lambda: td.MDP.from_gymnasium(real))


@pytest.mark.parametrize("n_states", SIZES)
def test_garnet(benchmark, n_states):
    time_building(benchmark, lambda: td.envs.garnet(n_states))
