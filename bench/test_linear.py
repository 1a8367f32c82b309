"""Linear values: TD(0) on the 1,000-state walk, and SARSA on Mountain Car."""

from functools import cache, partial

import pytest

import fasttd as td

from .problems import assert_learn_alike, steps_of
from .rivals import scalar_linear

car = cache(td.envs.mountain_car)
SARSA = {"epsilon": 0.1, "seeds": 256, "episodes": 100}


def groups(n_groups=10):
    env, settings = td.envs.long_walk(), {"alpha": 0.01, "seeds": 512, "episodes": 300}
    return env, settings | {"features": td.features.groups(env, n_groups)}


def tiles(n_tiles=8):
    return car(), SARSA | {"alpha": 0.5 / 8, "features": td.features.tiles(car(), 8, n_tiles)}


def fourier():
    return car(), SARSA | {"alpha": 0.005, "seeds": 128, "features": td.features.fourier(car(), 4)}


# Each has its loop by hand, and the number of runs that JAX does fastest together.
CASES = {
    "10 groups": (groups, scalar_linear.td_on_groups, 2048),
    "8 tilings": (tiles, scalar_linear.sarsa_on_tiles, 128),
    "25 Fourier features": (fourier, scalar_linear.sarsa_on_dense, 32),
}


def call_for(env):
    if env.n_actions == 1:
        return partial(td.predict, policy=[0] * env.n_states, record=["returns", "lengths"])
    return partial(td.sweep, algorithm="sarsa")


def ours(env, settings, **more):
    return steps_of(env, call_for(env), **settings | more)


@pytest.mark.benchmark(group="Linear values beside Numba, million steps/s on one core")
@pytest.mark.parametrize("case", CASES)
def test_beside_a_loop_by_hand(race, case):
    make, by_hand, _ = CASES[case]
    env, settings = make()
    rival = by_hand(env, **settings)
    assert_learn_alike(call_for(env)(env, **settings).lengths, rival()[1])
    race(ours(env, settings), lambda: int(rival()[1].sum()), ("fasttd", "scalar Numba"))


@pytest.mark.benchmark(group="Linear values beside JAX, million steps/s on one core")
@pytest.mark.parametrize("case", CASES)
def test_beside_jax(race, one_core, case):
    pytest.importorskip("jax")
    from .rivals import jax_linear

    make, _, together = CASES[case]
    env, settings = make()
    rates = settings["features"], settings["alpha"], settings.get("epsilon", 0)
    rival = jax_linear.sarsa(env, *rates, seeds=together, steps=20_000, together=together)
    race(ours(env, settings), lambda: (rival(), together * 20_000)[1], ("fasttd", "JAX, float32"))


@pytest.mark.benchmark(group="Ten times the weights, million steps/s on one core")
@pytest.mark.parametrize(
    ("make", "sizes", "credit"),
    [
        pytest.param(groups, (100, 10), {}, id="100 groups"),
        pytest.param(tiles, (27, 8), {}, id="8 tilings of 27 x 27"),
        pytest.param(tiles, (27, 8), {"trace_decay": 0.9}, id="the same, with λ = 0.9"),
    ],
)
def test_more_weights(race, make, sizes, credit):
    budget = {"alpha": 0.01, "seeds": 128, "episodes": None, "steps": 20_000, "window": 1000}
    many, few = (ours(*make(size), **credit, **budget) for size in sizes)
    race(many, few, ("these", "a tenth"), turns=3)
