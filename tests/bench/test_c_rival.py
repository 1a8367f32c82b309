"""The benchmarks' rival in C does the same job as a sweep."""

import numpy as np
import pytest

import fasttd as td
from bench.problems import CLIFF, random_mdp
from bench.rivals import tuned_c

pytestmark = pytest.mark.skipif(tuned_c.COMPILER is None, reason="needs a C compiler")

PROBLEMS = {"cliff": CLIFF, "slippery": td.envs.cliff_walking(0.2), "random": random_mdp(30, 5, 3)}


@pytest.mark.parametrize("problem", PROBLEMS)
@pytest.mark.parametrize("algorithm", ["q_learning", "sarsa", "expected_sarsa"])
def test_each_build_learns_what_a_sweep_does(problem, algorithm):
    env, settings = PROBLEMS[problem], {"alpha": 0.5, "epsilon": 0.1, "seeds": 500, "episodes": 200}
    result = td.sweep(env, algorithm=algorithm, **settings, record=["returns", "lengths"])
    for run in tuned_c.builds(env, algorithm, **settings):
        for theirs, ours in zip(run(), (result.returns, result.lengths), strict=True):
            for episodes in (slice(50), slice(50, None)):
                gaps = (theirs - ours.to_numpy())[:, episodes].mean(1)
                assert abs(gaps.mean()) < 4.5 * gaps.std() / np.sqrt(len(gaps))
