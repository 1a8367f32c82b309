"""Problems to time, and the work that a call does on them."""

import numpy as np

import fasttd as td

CLIFF = td.envs.cliff_walking()


def random_mdp(n_states, n_actions, n_outcomes, ending=0.02, mean_reward=0.0):
    rng, shape = np.random.default_rng(0), (n_states, n_actions, n_outcomes)
    return td.MDP(
        rng.integers(n_states, size=shape),
        rng.normal(mean_reward, size=shape),
        probability=rng.dirichlet(np.ones(n_outcomes), size=shape[:2]),
        terminated=rng.random(shape) < ending,
        gamma=0.95,
        max_steps=200,
    )


def random_arrays(n_states):
    rng, shape = np.random.default_rng(0), (n_states, 4, 5)
    next_state = rng.integers(n_states, size=shape, dtype=np.int32)
    return next_state, rng.normal(size=shape[:2]), rng.dirichlet(np.ones(5), shape[:2])


def maze(side):
    cells = np.random.default_rng(0).choice([*".#"], (side, side), p=[0.8, 0.2])
    cells[:3, :3], cells[0, 0], cells[-1, -1] = ".", "S", "G"
    return "\n".join(map("".join, cells))


def steps_of(env, call=td.sweep, **settings):
    """A function that makes the call, on one thread unless told otherwise, and counts its steps."""
    settings = {"threads": 1, "progress": False} | settings
    return lambda: int(call(env, **settings).total_steps.values.sum())


def assert_learn_alike(ours, theirs):
    """A rival must do the same job: its (seed, episode) curves have the same mean as ours."""
    means = [np.mean(np.asarray(curves), axis=1) for curves in (ours, theirs)]
    error = np.hypot(*(each.std() / np.sqrt(len(each)) for each in means))
    assert abs(means[0].mean() - means[1].mean()) < 4 * error
