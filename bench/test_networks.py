"""DQN and neural SARSA, beside the same in JAX."""

import numpy as np
import pytest

import fasttd as td

from .problems import CLIFF, maze, random_mdp, steps_of

SETTINGS = {"alpha": 1e-3, "epsilon": 0.1, "gamma": 0.99, "max_steps": 200}
XY = CLIFF.grid.coordinates


def dqn(**changes):
    return td.Network(**{"replay": 10_000, "target_every": 250} | changes)


def on_random_features(hidden):
    features = np.random.default_rng(0).normal(size=(2000, 32))
    return random_mdp(2000, 6, 1), dqn(hidden=hidden, features=features)


# Each gives the environment, the network, the seeds and the steps.
SHAPES = {
    "cliff, one-hot, 64": lambda: (CLIFF, dqn(), 64, 20_000),
    "cliff, coordinates, 64 x 64": lambda: (CLIFF, dqn(hidden=(64, 64), features=XY), 16, 10_000),
    "cliff, one-hot, 512": lambda: (CLIFF, dqn(hidden=(512,)), 4, 10_000),
    "cliff, batch 1": lambda: (CLIFF, dqn(batch=1), 32, 10_000),
    "cliff, batch 256": lambda: (CLIFF, dqn(batch=256), 8, 5000),
    "cliff, replay 1,000,000": lambda: (CLIFF, dqn(replay=10**6), 4, 10**6),
    "cliff, SARSA": lambda: (CLIFF, td.Network(), 32, 10_000),
    "100 x 100 maze, one-hot, 64": lambda: (td.MDP.from_grid(maze(100)), dqn(), 1, 5000),
    "1,000 random states, one-hot, 64": lambda: (random_mdp(1000, 6, 1), dqn(), 4, 10_000),
    "32 random features, 64 x 64": lambda: (*on_random_features((64, 64)), 8, 5000),
    "32 random features, 256 x 256": lambda: (*on_random_features((256, 256)), 2, 2500),
}
LONG = {"cliff, replay 1,000,000": pytest.mark.long}


def rival(env, network, **budget):
    pytest.importorskip("jax")
    from .rivals import jax_networks

    return jax_networks.learner(env, network, **SETTINGS, **budget)


@pytest.mark.benchmark(group="Networks, million updates/s on one core")
@pytest.mark.parametrize("shape", [pytest.param(s, marks=LONG.get(s, ())) for s in SHAPES])
def test_networks(race, one_core, shape):
    env, network, seeds, steps = SHAPES[shape]()
    budget, algorithm = (
        {"seeds": seeds, "steps": steps},
        "q_learning" if network.replay else "sarsa",
    )
    ours = steps_of(env, algorithm=algorithm, network=network, **SETTINGS, **budget)
    theirs = rival(env, network, **budget)
    race(ours, lambda: theirs().size, ("fasttd", "JAX"), turns=3)


@pytest.mark.parametrize(
    ("algorithm", "network"), [("q_learning", dqn()), ("sarsa", td.Network())], ids=["DQN", "SARSA"]
)
def test_the_rival_learns_as_well(algorithm, network):
    budget = {"seeds": 16, "steps": 20_000}
    ours = td.sweep(CLIFF, algorithm=algorithm, network=network, **SETTINGS, **budget).rewards
    means = np.array([ours.values, rival(CLIFF, network, **budget)()])[..., 10_000:].mean(-1)
    standard_error = np.sqrt(means.var(1, ddof=1).sum() / budget["seeds"])
    assert abs(means[0].mean() - means[1].mean()) < 3 * standard_error
