"""Compare a run of fasttd with a plain learner that is shown the same steps."""

import numpy as np
from plain_control import PLAIN, PlainLinear
from plain_learner import for_fasttd
from plain_prediction import PlainPredictor

import fasttd as td

CHOOSE_FIRST = "sarsa", "monte_carlo", "q_sigma", "differential_sarsa"
CLOSE = {"rtol": 1e-8, "atol": 1e-9}


def random_policy(env, seed=0):
    weights = (0.3 + np.random.default_rng(seed).random(env.legal.shape)) * env.legal
    return weights / weights.sum(1, keepdims=True)


def dense_features(env, seed=0):
    return np.random.default_rng(seed).uniform(-0.7, 0.7, (env.n_states, 4))


def binary_features(env, seed=0):
    """States have none to three of seven features, and share some."""
    ranks = np.random.default_rng(seed).random((env.n_states, 7)).argsort(1)
    return 1.0 * (ranks < (np.arange(env.n_states)[:, None] + 1) % 4)


def sparse_features(env, seed=0):
    scales = np.random.default_rng(seed).uniform(-1, 1, (env.n_states, 7))
    return binary_features(env, seed) * scales


def even_features(env, n_active=3):
    """As in a tile coding, every state has equally many."""
    return 1.0 * (np.random.default_rng(0).random((env.n_states, 7)).argsort(1) < n_active)


def scaled_groups(env):
    return even_features(env, 1) * np.linspace(0.5, 1, env.n_states)[:, None]


def named(settings):
    return " ".join(f"{k}={getattr(v, '__name__', v)}" for k, v in for_fasttd(settings).items())


def with_features(env, settings):
    """Call the function given for `features`, and start from weights without ties."""
    if not callable(settings.get("features")):
        return settings
    features = settings["features"](env)
    weights = np.random.default_rng(1).normal(size=features.shape[1])
    return {"initial_weights": weights} | settings | {"features": features}


def check_control(env, seed=2, tables=(), seeds=11, **settings):
    settings = with_features(env, {"alpha": 0.2, "episodes": 40} | settings)
    algorithm = settings.get("algorithm", "q_learning")
    # Every algorithm sees the same steps of a given policy, so one kernel can log them for all.
    given = settings.keys() & {"behaviour_policy", "epsilon", "episodes"}
    acting = given if "behaviour_policy" in given else settings
    history = td.history(env, seed=seed, **for_fasttd({name: settings[name] for name in acting}))
    plain = PLAIN.get(algorithm, PlainLinear)(env, seed, **settings)
    plain.replay(history, chooses_first=algorithm in CHOOSE_FIRST)
    has_weights = "features" in settings and len(plain.weights) == 1
    record = ["q", *tables, *["weights"] * has_weights]
    result = td.sweep(env, seeds=seeds, record=record, threads=1, **for_fasttd(settings))
    run = result.sel(seed=seed)
    assert not run.diverged
    for name in "q", *tables:
        np.testing.assert_allclose(run[name], getattr(plain, name), **CLOSE)
    if has_weights:
        np.testing.assert_allclose(run.weights.transpose("feature", ...), plain.weights[0], **CLOSE)
    return plain


def check_prediction(env, seed=2, tables=(), seeds=11, off_policy=False, **settings):
    settings, policy = with_features(env, {"alpha": 0.1} | settings), random_policy(env, 0)
    if off_policy:
        settings["behaviour_policy"] = random_policy(env, 1)
        policy[0] = np.arange(env.n_actions) == env.legal[0].argmax()  # Some ratios are 0.
    acting = settings.get("behaviour_policy", policy)
    history = td.history(env, seed=seed, behaviour_policy=acting, episodes=40)
    plain = PlainPredictor(env, policy, **settings).replay(history)
    record = ["v", *tables, *["weights"] * ("features" in settings)]
    result = td.predict(env, policy, episodes=40, seeds=seeds, record=record, threads=1, **settings)
    run = result.sel(seed=seed)
    assert not run.diverged
    for name in "v", *tables:
        np.testing.assert_allclose(run[name], getattr(plain, name), **CLOSE)
    if "features" in settings:
        np.testing.assert_allclose(run.weights, plain.w, **CLOSE)


def assert_near(per_seed, expected, their_error=0):
    """Within four of the standard error of the difference."""
    error = np.hypot(per_seed.std("seed") / np.sqrt(per_seed.seed.size), their_error)
    np.testing.assert_array_less(abs(per_seed.mean("seed") - np.array(expected)) / error, 4)
