"""Environments and trials as axes, and the curves that can be recorded during training."""

import numpy as np
import pandas as pd
import pytest

import fasttd as td

from .problems import CLIFF, random_mdp, steps_of

NAMES = "with it", "plain"
DESIGNS = pytest.mark.benchmark(group="Designs of experiment, million steps/s on one core")


@DESIGNS
@pytest.mark.parametrize("count", [30, 1000], ids="{0:,} Garnets, or as many seeds of one".format)
def test_environments(race, count):
    """A problem keeps its layout for the kernels, so each turn gets new ones."""
    samples = [[td.envs.garnet(seed=seed) for seed in range(count)] for _ in range(4)]
    budget = {"steps": 50_000, "window": 1000, "record": "rewards"}
    of_one = steps_of(td.envs.garnet(seed=0), seeds=count, **budget)
    race(lambda: steps_of(samples.pop(), **budget)(), of_one, NAMES, turns=3)


@DESIGNS
@pytest.mark.parametrize(
    "shape", [(2, 2, 5), (10, 10, 5)], ids=lambda shape: f"{np.prod(shape)} trials, or a grid"
)
def test_trials(race, shape):
    ranges = {"alpha": (0.05, 0.5), "epsilon": (0.01, 0.2), "trace_decay": (0.1, 0.9)}
    rng, budget = np.random.default_rng(0), {"algorithm": "sarsa", "seeds": 10, "episodes": 200}
    trials = pd.DataFrame(
        {name: rng.uniform(*ends, np.prod(shape)) for name, ends in ranges.items()}
    )
    grid = {name: np.linspace(*ranges[name], n) for name, n in zip(ranges, shape, strict=True)}
    race(steps_of(CLIFF, trials=trials, **budget), steps_of(CLIFF, **grid, **budget), NAMES)


@DESIGNS
def test_a_maze_that_changes(race):
    budget = {"steps": 6000, "window": 100, "seeds": 2048, "record": "rewards"}
    race(
        steps_of(td.envs.shortcut_maze(), **budget), steps_of(td.envs.dyna_maze(), **budget), NAMES
    )


@DESIGNS
def test_planning_with_a_bonus(race):
    maze, budget = td.envs.dyna_maze(), {"planning_steps": 10, "steps": 3000, "seeds": 256}
    budget |= {"window": 100, "record": "rewards"}
    race(steps_of(maze, planning_bonus=1e-3, **budget), steps_of(maze, **budget), NAMES)


PROBLEMS = {
    "cliff": lambda: (CLIFF, {"alpha": 0.5, "seeds": 1024, "episodes": 500, "window": 50}),
    "10,000 states": lambda: (
        random_mdp(10_000, 4, 3),
        {"seeds": 8, "episodes": 20_000, "window": 10_000},
    ),
}
MEASURES = [
    "greedy_return",
    "discounted_returns",
    "online_regret",
    "q_over_time",
    "visits_over_time",
]


@pytest.mark.benchmark(group="Curves during training, million steps/s on one core")
@pytest.mark.parametrize(
    ("measure", "problem"),
    [pytest.param(m, p, id=f"{m}, {p}") for m in MEASURES for p in PROBLEMS],
)
def test_measures(race, measure, problem):
    env, budget = PROBLEMS[problem]()
    race(steps_of(env, record=measure, **budget), steps_of(env, **budget), NAMES, turns=3)
