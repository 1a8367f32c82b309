"""Identities that hold on every problem. The examples are the same on each run."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from plain_learner import random_mdp
from replaying import check_control, check_prediction, dense_features, random_policy

import fasttd as td

for_any = settings(max_examples=15, deadline=None, derandomize=True, database=None)
# Each number of actions compiles its own kernels, so that stays fixed.
PROBLEMS = st.builds(
    random_mdp,
    st.integers(0, 2**32),
    n_states=st.integers(1, 12),
    gamma=st.sampled_from([0, 0.5, 0.9, 1]),
    max_steps=st.integers(1, 20),
)
SHARES = st.integers(0, 100).map(lambda percent: percent / 100)
RUNS = {"episodes": 20, "seeds": 11, "threads": 1}


def learned(env, **settings):
    return td.sweep(env, behaviour_policy=random_policy(env), record="q", **RUNS, **settings).q


def predicted(env, **settings):
    return td.predict(env, random_policy(env), record="v", **RUNS, **settings).v


def assert_alike(first, second):
    np.testing.assert_allclose(first, second, rtol=1e-8, atol=1e-9)


@for_any
@given(PROBLEMS, SHARES, SHARES, SHARES)
def test_q_sigma_with_traces_follows_its_equation(env, sigma, trace_decay, epsilon):
    rates = {"sigma": sigma, "trace_decay": trace_decay or 0.5, "epsilon": epsilon, "alpha": 0.05}
    check_control(env, algorithm="q_sigma", behaviour_policy=random_policy(env), **rates)


@for_any
@given(PROBLEMS, st.integers(2, 25))
def test_n_step_prediction_follows_its_equation(env, n_step):
    check_prediction(env, off_policy=True, features=dense_features, n_step=n_step, alpha=0.02)


@for_any
@given(PROBLEMS, SHARES)
def test_q_sigma_lies_between_expected_sarsa_and_sarsa(env, alpha):
    ends = learned(env, algorithm="q_sigma", sigma=[0, 1], alpha=alpha)
    assert_alike(ends.sel(sigma=0), learned(env, algorithm="expected_sarsa", alpha=alpha))
    assert_alike(ends.sel(sigma=1), learned(env, algorithm="sarsa", alpha=alpha))


@for_any
@given(PROBLEMS, st.sampled_from(["importance", "retrace"]))
def test_on_policy_a_ratio_corrects_nothing(env, correction):
    same = {"algorithm": "expected_sarsa", "target_policy": random_policy(env), "trace_decay": 0.8}
    assert_alike(
        learned(env, correction=correction, **same), learned(env, correction="none", **same)
    )


@for_any
@given(PROBLEMS, st.floats(-5, 5))
def test_differential_q_keeps_its_average_in_step_with_its_values(env, initial_q):
    """Each update adds η times as much to the one as to the other."""
    settings = {"eta": 0.25, "initial_q": initial_q, "record": ["q", "average"]}
    result = td.sweep(env, algorithm="differential_q", **RUNS, **settings)
    assert_alike(result.average, 0.25 * (result.q - result.initial_q).sum(["state", "action"]))


@for_any
@given(PROBLEMS, st.integers(0, 2**32), st.floats(0.5, 8))
def test_rotating_features_changes_nothing_and_scaling_them_scales_alpha(env, seed, scale):
    features = dense_features(env)
    rotation = np.linalg.qr(np.random.default_rng(seed).normal(size=(4, 4)))[0]
    moved = predicted(env, features=scale * features @ rotation, alpha=0.1 / scale**2, n_step=3)
    assert_alike(moved, predicted(env, features=features, alpha=0.1, n_step=3))
