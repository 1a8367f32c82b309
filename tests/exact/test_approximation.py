"""Fixed points, best fits and errors, against dense algebra written from their definitions."""

import numpy as np
import pytest
from plain_learner import random_mdp
from plain_mdp import outcomes_of
from scipy import sparse

import fasttd as td
from fasttd.exact import span, visits
from fasttd.exact.approximation import PredictionTask


def random_policy(env, seed):
    weights = (0.2 + np.random.default_rng(seed).random(env.legal.shape)) * env.legal
    return weights / weights.sum(1, keepdims=True)


def chain(env, policy):
    onward, reward = np.zeros((env.n_states, env.n_states)), np.zeros(env.n_states)
    for state, action in np.argwhere(env.legal):
        for (ahead, paid, ended), chance in outcomes_of(env, state, action).items():
            reward[state] += policy[state, action] * chance * paid
            onward[state, ahead] += policy[state, action] * chance * (not ended)
    return onward, reward


def long_run(env, policy):
    """A high power of the chain that starts again at each end, made lazy against periods."""
    onward = chain(env, policy)[0]
    power = (np.eye(env.n_states) + onward + np.outer(1 - onward.sum(1), env.start).round(15)) / 2
    for _ in range(30):
        power = power @ power
        power /= power.sum(1, keepdims=True)
    return env.start @ power


def projection(x, shares):
    return x @ np.linalg.pinv(np.sqrt(shares)[:, None] * x) * np.sqrt(shares)


def dependent_features(env, seed):
    x = np.random.default_rng(seed).normal(size=(env.n_states, 3))
    return np.column_stack([x, x[:, 0] - 2 * x[:, 1], np.zeros(env.n_states)])


@pytest.fixture(params=["dense", "sparse"])
def either_method(request, monkeypatch):
    if request.param == "sparse":
        monkeypatch.setattr("fasttd.exact.approximation.span_of", span.SparseSpan)
        monkeypatch.setattr(visits, "ALWAYS_QUICK", 0)


PROBLEMS = {
    "episodic": random_mdp(0, n_states=8, max_steps=None),
    "undiscounted": random_mdp(1, n_states=8, max_steps=None, gamma=1),
    "continuing": td.envs.garnet(8, 3, 3, gamma=0.9),
}


@pytest.mark.usefixtures("either_method")
@pytest.mark.parametrize("problem", PROBLEMS)
@pytest.mark.parametrize("behaviour_seed", [0, 1], ids=["on policy", "off policy"])
@pytest.mark.parametrize("credit", [{}, {"trace_decay": 0.7}, {"trace_decay": 1}, {"n_step": 3}])
def test_the_fixed_point_is_the_projection_of_its_own_return(problem, behaviour_seed, credit):
    env = PROBLEMS[problem]
    policy, behaviour = random_policy(env, 0), random_policy(env, behaviour_seed)
    x, shares, (onward, reward) = (
        dependent_features(env, 0),
        long_run(env, behaviour),
        chain(env, policy),
    )
    found = td.fixed_point(env, policy, x, behaviour_policy=behaviour, **credit)
    returns = [found.v.values]
    for _ in range(600):
        returns.append(reward + env.gamma * onward @ returns[-1])
    decay = credit.get("trace_decay", 0)
    mixed = (1 - decay) * decay ** np.arange(600) @ returns[1:] + decay**600 * returns[-1]
    target = returns[credit["n_step"]] if "n_step" in credit else mixed
    project = projection(x, shares)
    np.testing.assert_allclose(found.distribution, shares, atol=1e-12)
    np.testing.assert_allclose(found.v, project @ target, atol=1e-8)
    np.testing.assert_allclose(found.v, x @ found.weights.values, atol=1e-9)
    assert found.value_error == pytest.approx(np.sqrt(shares @ (returns[0] - returns[-1]) ** 2))
    projected = np.sqrt(shares @ (project @ (returns[1] - returns[0])) ** 2)
    assert found.projected_error == pytest.approx(projected, abs=1e-8)


@pytest.mark.usefixtures("either_method")
@pytest.mark.parametrize("max_steps", [1, 4, 300])
@pytest.mark.parametrize("problem", ["episodic", "continuing"])
def test_a_cut_changes_the_visits_and_ends_the_traces(problem, max_steps):
    env = PROBLEMS[problem]
    policy, behaviour, x = random_policy(env, 0), random_policy(env, 1), dependent_features(env, 1)
    (onward, reward), acting = chain(env, policy), chain(env, behaviour)[0]
    now, traces, total = env.start, np.zeros(x.shape), np.zeros(x.shape)
    for _ in range(max_steps):  # Row s is the mean of the trace, where the run is in state s.
        traces = now[:, None] * x + env.gamma * 0.8 * onward.T @ traces
        now, total = now @ acting, total + traces
    weights = np.linalg.pinv(total.T @ (x - env.gamma * onward @ x), 1e-12) @ total.T @ reward
    found = td.fixed_point(
        env, policy, x, behaviour_policy=behaviour, trace_decay=0.8, max_steps=max_steps
    )
    np.testing.assert_allclose(found.v, x @ weights, atol=1e-8)


def test_of_equal_weights_the_shortest_are_given():
    env = PROBLEMS["episodic"]
    policy, x = random_policy(env, 0), dependent_features(env, 0)
    for found in td.best_fit(env, policy, x), td.fixed_point(env, policy, x):
        np.testing.assert_allclose(found.weights, np.linalg.pinv(x) @ found.v.values, atol=1e-10)


def test_the_best_fit_of_groups_is_each_groups_weighted_mean():
    env, policy = td.envs.long_walk(), np.ones((1000, 1))
    onward, reward = chain(env, policy)
    steps = np.linalg.inv(np.eye(1000) - onward)
    shares, values = (env.start @ steps).reshape(10, 100), (steps @ reward).reshape(10, 100)
    found = td.best_fit(env, policy, td.features.groups(env, 10))
    np.testing.assert_allclose(found.weights, np.average(values, 1, shares))
    # S&B Figure 9.1 marks 0.0137 at the start, and 0.0017 beside it.
    assert found.distribution[499] == pytest.approx(0.0137, abs=5e-5)
    assert found.distribution[498] == pytest.approx(0.0017, abs=5e-5)


def test_nearly_dependent_features_lose_nothing():
    env = td.envs.long_walk(200, 20)
    x = np.linspace(0, 1, 200)
    plain, sound = np.vander(x, 12), np.polynomial.legendre.legvander(2 * x - 1, 11)
    for find in td.best_fit, td.fixed_point:
        np.testing.assert_allclose(*(find(env, [0] * 200, x).v for x in (plain, sound)), atol=1e-7)


def test_baird():
    env, settings = td.envs.baird(), td.envs.baird_settings()
    values = settings["features"] @ settings.pop("initial_weights")
    found = td.fixed_point(env, **settings)
    np.testing.assert_allclose(found.distribution, 1 / 7)
    np.testing.assert_array_equal(found.weights, 0)
    task = PredictionTask(env, gamma=0.99, **settings)
    assert task.value_error(values) == pytest.approx(np.sqrt((6 * 3**2 + 12**2) / 7))
    assert task.projected_error(values) == pytest.approx(np.sqrt((6 * 8.88**2 + 0.12**2) / 7))


@pytest.mark.usefixtures("either_method")
@pytest.mark.parametrize("is_table", [False, True])
def test_a_stack_is_scored_row_by_row_and_a_diverged_row_spoils_no_other(is_table):
    env = PROBLEMS["episodic"]
    policy, behaviour = random_policy(env, 0), random_policy(env, 1)
    x = np.eye(8) if is_table else dependent_features(env, 2)
    shares, (onward, reward) = long_run(env, behaviour), chain(env, policy)
    stack = np.random.default_rng(0).normal(size=(5, 8))
    stack[3] = np.nan
    task = PredictionTask(env, None if is_table else x, policy, behaviour, 0.5)
    true = np.linalg.solve(np.eye(8) - 0.5 * onward, reward)
    np.testing.assert_allclose(task.value_error(stack), np.sqrt((stack - true) ** 2 @ shares))
    projected = (reward + 0.5 * stack @ onward.T - stack) @ projection(x, shares).T
    np.testing.assert_allclose(task.projected_error(stack), np.sqrt(projected**2 @ shares))


def test_states_that_are_never_visited_do_not_count():
    env = td.envs.cliff_walking()
    policy = td.solve(env).policy.values
    exact, task = td.evaluate(env, policy).v.values, PredictionTask(env, None, policy, None, 1)
    values = np.where(task.distribution > 0, exact + 2, np.nan)
    assert np.count_nonzero(task.distribution) == 13
    assert task.value_error(values) == pytest.approx(2)
    assert task.projected_error(values) == pytest.approx(np.sqrt(2**2 / 13))


def test_a_run_settles_in_a_class_that_it_cannot_leave():
    """From 0 it ends, or enters the cycle 1, 2 twice as often as the sink 3."""
    env = td.MDP(
        [[[0, 1, 3]], [[2] * 3], [[1] * 3], [[3] * 3]],
        1,
        probability=[0.7, 0.2, 0.1],
        terminated=np.arange(12).reshape(4, 1, 3) == 0,
        gamma=0.5,
    )
    for max_steps in None, 10**15:
        found = td.best_fit(env, [0] * 4, None, max_steps=max_steps)
        np.testing.assert_allclose(found.distribution, [0, 1 / 3, 1 / 3, 1 / 3], atol=1e-13)


def test_a_long_chain_with_a_drift_has_geometric_shares():
    n = 5000
    steps = (np.arange(n)[:, None, None] + [-1, 1]).clip(0, n - 1)
    env = td.MDP(steps, 1, probability=[0.25, 0.75], gamma=0.9)
    shares = td.best_fit(env, [0] * n, np.ones((n, 1))).distribution
    np.testing.assert_allclose(shares[::-1], 2 / 3 * (1 / 3) ** np.arange(n), atol=1e-12)


def test_large_sparse_features_that_span_everything_give_the_true_values():
    n = 20_000
    env = td.envs.random_walk(n)
    x = sparse.hstack([sparse.eye_array(n), td.features.tiles(n, 2, n // 4)])
    for found in td.fixed_point(env, [0] * n, x), td.best_fit(env, [0] * n, x):
        np.testing.assert_allclose(found.v, np.arange(1, n + 1) / (n + 1), atol=1e-6)


def test_a_large_chain_that_mixes_fast():
    env = td.envs.garnet(30_000, 1, 8, gamma=0.9)
    found = td.fixed_point(env, [0] * 30_000, np.ones((30_000, 1)), trace_decay=0.5)
    shares, (_, ahead, chance, reward, *_) = found.distribution.values, env.outcomes
    flow = shares.repeat(8) * chance
    np.testing.assert_allclose(np.bincount(ahead, flow), shares, atol=1e-12)
    assert found.weights.item() == pytest.approx(flow @ reward / (1 - 0.9))


@pytest.mark.usefixtures("either_method")
def test_singular_equations_are_refused():
    """Both states lead to the second. With x = (1, 2), the mean of x (x - γx') is 2.5 - 3γ."""
    env = td.MDP([[0, 1], [0, 1]], 1, gamma=5 / 6)
    with pytest.raises(ValueError, match="no unique fixed point"):
        td.fixed_point(env, [1, 1], [[1], [2]], behaviour_policy=np.full((2, 2), 0.5))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"behaviour_policy": [0] * 7}, "action 'solid' in state 0, and behaviour_policy never"),
        ({"policy": np.ones((2, 7), int)}, "policy must be one policy"),
        ({"features": np.eye(3)}, r"features has shape \(3, 3\)"),
        ({"trace_decay": 2}, "trace_decay"),
        ({"trace_decay": 0.5, "n_step": 2}, "does not combine"),
        ({"env": td.MDP(np.zeros((7, 2), int), 1)}, "value is inf at state 0"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    usual = {"env": td.envs.baird(), "policy": [1] * 7, "features": np.eye(7)}
    with pytest.raises(ValueError, match=message):
        td.fixed_point(**usual | arguments)
