"""The main job, beside other ways of doing it."""

import numpy as np
import pytest

import fasttd as td

from .problems import CLIFF, random_mdp, steps_of
from .report import SHAPES_TITLE
from .rivals import numpy_over_seeds, python_loops, scalar_numba, tuned_c

RULES = ["q_learning", "sarsa", "expected_sarsa"]
RATES = {"alpha": 0.5, "epsilon": 0.1}


def counted(run, steps):
    return lambda: (run(), steps)[1]


def tuned_numba(env, algorithm="q_learning", **settings):
    run = scalar_numba.learner(env, algorithm, **settings)
    return lambda: int(run()[1].sum())


def in_c(env, algorithm="q_learning", **settings):
    if tuned_c.COMPILER is None:
        pytest.skip("needs a C compiler")
    run = tuned_c.learner(env, algorithm, **settings)
    return lambda: int(run()[1].sum())


def with_jax():
    pytest.importorskip("jax")
    from .rivals import jax_vmap

    return counted(jax_vmap.q_learning(CLIFF, **RATES, seeds=1024, steps=10_000), 1024 * 10_000)


def on_gymnasium(loop, *needs):
    gymnasium, *_ = map(pytest.importorskip, ["gymnasium", *needs])
    env = gymnasium.make("CliffWalking-v1").unwrapped
    return lambda: loop(env, **RATES, episodes=200)


RIVALS = {
    "tuned scalar C": lambda: in_c(CLIFF, **RATES, seeds=2048, episodes=500),
    "tuned scalar Numba": lambda: tuned_numba(CLIFF, **RATES, seeds=1024, episodes=500),
    "JAX vmap, float32": with_jax,
    "NumPy over seeds": lambda: counted(
        lambda: numpy_over_seeds.q_learning(CLIFF, **RATES, seeds=2048, steps=1000), 2048 * 1000
    ),
    "plain Python": lambda: lambda: python_loops.plain_python(CLIFF, **RATES, episodes=10_000),
    "loop over Gymnasium": lambda: on_gymnasium(python_loops.over_gymnasium),
    "table-rl": lambda: on_gymnasium(python_loops.with_table_rl, "table_rl"),
}


@pytest.mark.benchmark(group="Q-learning on the cliff, million steps/s on one core")
@pytest.mark.parametrize("rival", RIVALS)
def test_rivals(race, one_core, rival):
    race(steps_of(CLIFF, **RATES, seeds=4096, episodes=500), RIVALS[rival](), turns=7)


SHAPES = {
    "cliff": (lambda: CLIFF, {"seeds": 2048, "episodes": 500, "alpha": 0.5}),
    "cliff, 10 seeds": (lambda: CLIFF, {"seeds": 10, "episodes": 50_000, "alpha": 0.5}),
    "slippery cliff": (lambda: td.envs.cliff_walking(0.2), {"seeds": 1024, "episodes": 500}),
    "20 x 2 x 2": (lambda: random_mdp(20, 2, 2), {"seeds": 512, "episodes": 400}),
    "500 x 6 x 1": (lambda: random_mdp(500, 6, 1), {"seeds": 256, "episodes": 1000}),
    "200 x 21 x 4": (lambda: random_mdp(200, 21, 4), {"seeds": 128, "episodes": 500}),
    "50,000 x 4 x 3": (lambda: random_mdp(50_000, 4, 3), {"seeds": 64, "episodes": 3000}),
}


@pytest.mark.benchmark(group=SHAPES_TITLE)
@pytest.mark.parametrize(
    ("shape", "algorithm"),
    [pytest.param(shape, rule, id=f"{shape}, {rule}") for shape in SHAPES for rule in RULES],
)
def test_shapes(race, shape, algorithm):
    env, settings = SHAPES[shape][0](), {"algorithm": algorithm, "alpha": 0.1, "epsilon": 0.1}
    settings |= SHAPES[shape][1]
    ours = steps_of(env, **settings, record=["returns", "lengths"])
    race(ours, in_c(env, **settings), ("fasttd", "tuned C"))


@pytest.mark.benchmark(group="One run on the cliff, million steps/s")
def test_q_learning_with_one_seed(race):
    settings = RATES | {"seeds": 1, "episodes": 200_000}
    race(steps_of(CLIFF, **settings), in_c(CLIFF, **settings), ("fasttd", "tuned C"))


GRIDS = {
    "even runs": {"alpha": 0.5, "seeds": 8192, "episodes": 500},
    # SARSA's episodes are tens of times longer at α = 1.
    "uneven runs": {
        "algorithm": "sarsa",
        "alpha": np.linspace(0.1, 1, 10),
        "seeds": 100,
        "episodes": 3000,
    },
}


@pytest.mark.benchmark(group="Threads, million steps/s")
@pytest.mark.parametrize("grid", GRIDS)
def test_threads(race, grid):
    two, one = (steps_of(CLIFF, threads=threads, **GRIDS[grid]) for threads in (2, 1))
    race(two, one, ("two threads", "one thread"), turns=7)
