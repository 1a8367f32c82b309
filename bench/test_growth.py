"""Every kind of call, on a job and on one ten times the size. Neither cost should grow more."""

import timeit
import tracemalloc
from functools import partial

import numpy as np
import pytest
from scipy import sparse

import fasttd as td

from .problems import CLIFF, maze, random_arrays, random_mdp, steps_of

CORRIDOR = td.envs.slippery_corridor(max_steps=100)
CLIFF_POLICY = td.epsilon_greedy(td.solve(CLIFF).q, 0.1)


def toy(name, **options):
    pytest.importorskip("gymnasium")
    return td.MDP.from_gymnasium(name, **options)


def maze_of(n):
    """300 x 300 when n is 10."""
    return td.MDP.from_grid(maze(round(95 * n**0.5)), gamma=0.99)


def recording(*record, **settings):
    return lambda n: steps_of(CLIFF, record=record, seeds=200 * n, episodes=500, **settings)


def history(n):
    return lambda: len(td.history(CLIFF, steps=500_000 * n))


# Each gives the call for a job of size n. A learning call gives its number of steps.
LEARNING = {
    "Taxi with masks": lambda n: steps_of(
        toy("Taxi-v4", action_mask=True), seeds=32 * n, episodes=2000
    ),
    "8 x 8 lake": lambda n: steps_of(toy("FrozenLake8x8-v1"), seeds=100 * n, episodes=2000),
    "300 x 300 maze": lambda n: steps_of(maze_of(n), seeds=32, steps=10**5 * n, window=10**4),
    "2 actions": lambda n: steps_of(random_mdp(100, 2, 2), seeds=100 * n, episodes=1000),
    "100 actions": lambda n: steps_of(random_mdp(100, 100, 2), seeds=32, episodes=300 * n),
    "1,000 actions": lambda n: steps_of(random_mdp(10, 1000, 1), seeds=32, episodes=30 * n),
    "300 outcomes a pair": lambda n: steps_of(random_mdp(300, 4, 300), seeds=64 * n, episodes=999),
    "episodes of one step": lambda n: steps_of(
        random_mdp(1, 10, 1, ending=1), seeds=1000 * n, episodes=1000
    ),
    "1 seed": lambda n: steps_of(CLIFF, episodes=100_000 * n),
    "a million seeds": lambda n: steps_of(CLIFF, seeds=100_000 * n, steps=100, window=100),
    "10,000 cells": lambda n: steps_of(
        CLIFF, alpha=np.linspace(0.1, 1, 100), epsilon=np.linspace(0, 0.2, 10 * n), episodes=200
    ),
    "record returns": recording("returns"),
    "record q": recording("q"),
    "record visits": recording("visits"),
    "record q_error": recording("q_error"),
    "record regret": recording("regret"),
    "record regret, max_steps 500": recording("regret", max_steps=500),
    "history": history,
    "predict": lambda n: steps_of(
        CLIFF, partial(td.predict, policy=CLIFF_POLICY), seeds=200 * n, episodes=500
    ),
}


def from_arrays(n):
    next_state, reward, probability = random_arrays(100_000 * n)
    return partial(td.MDP, next_state, reward, probability=probability)


def from_matrices(n):
    next_state, reward, probability = random_arrays(100_000 * n)
    offsets = np.arange(0, next_state.size + 1, 5, dtype=np.int32)
    P = sparse.csr_array((probability.ravel(), next_state.ravel(), offsets))
    return partial(td.MDP.from_matrices, P, reward, layout="sas")


def from_function(n):
    def walk(state, step):
        yield 0.8, (state + step) % (10_000 * n), -1, False
        yield 0.2, (state - step) % (10_000 * n), -1, False

    return partial(td.MDP.from_function, walk, 0, [-1, 1])


def from_gymnasium(n):
    side = round(30 * n**0.5)
    lake = ["S" + "F" * (side - 1), *["F" * side] * (side - 2), "F" * (side - 1) + "G"]
    return partial(
        td.MDP.from_gymnasium, pytest.importorskip("gymnasium").make("FrozenLake-v1", desc=lake)
    )


def policies(n):
    return td.epsilon_greedy(np.random.default_rng(0).random((1000 * n, 48, 4)), 0.5)


OTHERS = {
    "MDP, 1,000,000 states": from_arrays,
    "from_matrices, 1,000,000 states": from_matrices,
    "from_grid, 950 x 950, slippery": lambda n: partial(
        td.MDP.from_grid, maze(round(300 * n**0.5)), slip=0.2
    ),
    "from_function, 100,000 states": from_function,
    "from_gymnasium, 95 x 95 lake": from_gymnasium,
    "garnet, 1,000,000 states": lambda n: partial(td.envs.garnet, 100_000 * n),
    "build and solve that": lambda n: (
        lambda: td.solve(td.envs.garnet(100_000 * n, 4, 5), 0.99, tolerance=1e-6)
    ),
    "build and solve a 300 x 300 maze": lambda n: lambda: td.solve(maze_of(n)),
    "γ = 1, gains and losses, 1,000,000 states": lambda n: partial(
        td.solve, random_mdp(100_000 * n, 4, 5, mean_reward=-1), gamma=1
    ),
    "average reward, 1,000,000 random states": lambda n: partial(
        td.solve, td.envs.garnet(100_000 * n), criterion="average"
    ),
    "average reward, a river of 1,000,000": lambda n: partial(
        td.solve, td.envs.river_swim(100_000 * n), criterion="average"
    ),
    "evaluate 10,000 policies": lambda n: partial(td.evaluate, CLIFF, policies(n)),
    "to_gymnasium, 300 x 300 maze": lambda n: maze_of(n).to_gymnasium,
    "policy_iteration, 1,000 seeds": lambda n: partial(
        td.policy_iteration, CORRIDOR, alpha=0.05, episodes=300, seeds=100 * n, threads=1
    ),
    "learn_from, 5,000,000 rows": lambda n: partial(
        td.learn_from, td.history(CLIFF, steps=500_000 * n), gamma=1, threads=1, progress=False
    ),
}


def measure(benchmark, call_of_size):
    calls, peaks = (call_of_size(1), call_of_size(10)), []
    calls[0]()
    for call in calls:
        tracemalloc.start()
        call()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    small = min(timeit.repeat(calls[0], number=1, repeat=3))
    result = benchmark.pedantic(calls[1], rounds=3)
    benchmark.extra_info |= {
        "seconds": benchmark.stats.stats.min,
        "MB": peaks[1] / 1e6,
        "time x": benchmark.stats.stats.min / small,
        "memory x": peaks[1] / peaks[0],
    }
    return result


@pytest.mark.benchmark(group="Learning calls on one core")
@pytest.mark.parametrize("job", LEARNING)
def test_learning(benchmark, job):
    steps = measure(benchmark, LEARNING[job])
    benchmark.extra_info["million steps/s"] = steps / benchmark.stats.stats.min / 1e6


@pytest.mark.benchmark(group="Other calls")
@pytest.mark.parametrize("job", OTHERS)
def test_others(benchmark, job):
    measure(benchmark, OTHERS[job])
