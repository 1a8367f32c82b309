import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from made_up import made_up, noise

import fasttd as td

CLIFF = td.envs.cliff_walking()


def on_the_cliff(epsilon, gamma, max_steps):
    result = made_up(noise(len(epsilon), 2, 3), epsilon=epsilon).assign_coords(gamma=gamma)
    settings = json.dumps({"epsilon": epsilon, "gamma": gamma, "max_steps": max_steps, "window": 1})
    return result.assign_attrs(settings=settings, environment=CLIFF.digest)


def references(ax):
    return {each.get_label(): each.get_ydata()[0] for each in ax.lines if each.get_gid() == "note"}


def test_references_are_the_exact_returns_on_the_cliff():
    result = on_the_cliff(epsilon=[0, 0.1], gamma=1, max_steps=None)
    assert references(td.plot.learning_curves(result.sel(epsilon=0.1), CLIFF)) == pytest.approx(
        {"optimum": -13, "best ε-greedy policy": -20.7077, "ε-greedy on q*": -50.8}, abs=1e-4
    )
    assert list(references(td.plot.learning_curves(result, CLIFF))) == ["optimum"]
    with pytest.raises(ValueError, match="not the environment"):
        td.plot.learning_curves(result, td.envs.windy_gridworld())


def test_references_are_undiscounted_and_within_the_step_limit():
    """The goal is 13 steps away, so 10 steps cost 10; discounted, they would cost less than 2."""
    result = on_the_cliff(epsilon=[0], gamma=0.5, max_steps=10)
    assert references(td.plot.learning_curves(result, CLIFF)) == {"optimum": pytest.approx(-10)}


@pytest.mark.parametrize(("max_steps", "optimum"), [(7, 7), (None, 100)])
def test_the_best_greedy_return_has_the_curves_default_limit(max_steps, optimum):
    env = td.MDP([[0]], 1, gamma=0.5, max_steps=max_steps)
    result = td.sweep(env, steps=10, seeds=2, record="greedy_return")
    assert (result.greedy_return == optimum).all()
    ax = td.plot.learning_curves(result, env, measure="greedy_return")
    assert references(ax) == {"optimum": optimum}


def test_q_learning_over_steps_settles_on_its_exact_line():
    result = td.sweep(CLIFF, alpha=0.5, steps=10_000, window=100, seeds=200)
    ax = td.plot.learning_curves(result, CLIFF, steps=slice(5001, 10_000))
    points = ax.lines[0].get_ydata()
    error = points.std() / np.sqrt(len(points))
    assert points.mean() == pytest.approx(references(ax)["ε-greedy on q*"], abs=4 * error)


@pytest.mark.parametrize("along", ["env", pd.Index([0, 0.2], name="slip")])
def test_results_that_were_joined_get_no_lines_of_the_first_ones_environment(along):
    envs = [td.MDP.from_grid("S..G", slip) for slip in (0, 0.2)]
    joined = xr.concat([td.sweep(env, episodes=5, seeds=3) for env in envs], along)
    for result in [joined] + ([joined.sel(slip=0.2)] if "slip" in joined.dims else []):
        with pytest.raises(ValueError, match="may have been joined"):
            td.plot.learning_curves(result, envs[0])
    assert len(td.plot.learning_curves(joined, hue=joined.returns.dims[0]).lines) == 2
