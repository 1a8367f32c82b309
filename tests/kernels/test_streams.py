"""The random streams, the elementary functions under them, and what a run may depend on."""

import math

import numpy as np
import pytest
import xarray as xr
from plain_learner import ACTING, INITIAL_VALUES, one_of, random_mdp, stream
from scipy import stats

import fasttd as td
from fasttd.kernels.runtime import elementary
from fasttd.kernels.staging import Program, loop
from fasttd.run.binding import layout, world
from fasttd.schedules import visit_count


def bandit(n_actions):
    return td.MDP(np.zeros((1, n_actions), int), reward=0, terminated=True)


@pytest.mark.parametrize("seed", [0, 1, 2**40 + 3, 2**63 - 1])
def test_actions_come_from_numpys_sfc64(seed):
    bits = stream(seed, ACTING)
    actions = td.history(bandit(4), seed=seed, episodes=60).action
    assert actions.tolist() == [one_of(range(4), next(bits)) for _ in range(60)]


def test_initial_values_have_a_stream_of_their_own():
    settings = {"alpha": 0, "epsilon": 1, "episodes": 30, "record": ["q", "visits"], "seeds": [5]}
    result = td.sweep(bandit(4), initial_q=[0, td.distributions.uniform(2, 6)], **settings)
    bits = stream(5, INITIAL_VALUES)
    expected = [2 + 4 * (next(bits) >> 12) / 2**52 for _ in range(4)]
    np.testing.assert_allclose(result.q[1, 0, 0], expected, rtol=1e-15)
    np.testing.assert_array_equal(*result.visits)


def test_normal_initial_values_and_reward_noise_are_gaussian():
    env = td.MDP([[0, 0]], reward=3, reward_sd=2, terminated=True)
    initial = td.distributions.normal(-1, 0.5)
    result = td.sweep(
        env, initial_q=initial, alpha=0, episodes=1, seeds=20_000, record=["q", "returns"]
    )
    assert stats.kstest(result.returns.values.ravel(), stats.norm(3, 2).cdf).pvalue > 1e-3
    assert stats.kstest(result.q.values.ravel(), stats.norm(-1, 0.5).cdf).pvalue > 1e-3


@pytest.mark.parametrize("n_outcomes", [2, 7, 300])
@pytest.mark.parametrize("ragged", [False, True])
def test_outcomes_and_starts_have_their_probabilities(n_outcomes, ragged):
    rng, n_states = np.random.default_rng(n_outcomes), 6
    probability = rng.dirichlet(np.ones(n_outcomes) * 2, size=(n_states, 1))
    probability[1, 0, 0] = 0
    if ragged:
        probability[1:, 0, 2:] = 0
    probability /= probability.sum(-1, keepdims=True)
    start, names = rng.dirichlet(np.ones(n_states) * 5), np.arange(probability.size)
    env = td.MDP(
        np.zeros(probability.shape, int),
        names.reshape(probability.shape),
        probability=probability,
        terminated=True,
        start=start,
    )
    drawn = td.sweep(env, episodes=20_000, seeds=50).returns.values.astype(int).ravel()
    counts = np.bincount(drawn, minlength=len(names))
    expected = (start[:, None, None] * probability).ravel() * len(drawn)
    assert counts[expected == 0].sum() == 0
    assert stats.chisquare(counts[expected > 0], expected[expected > 0]).pvalue > 1e-3


def test_a_tiny_probability_keeps_its_weight():
    """Too rare to sample in a test, so measure its share of the slots."""
    probability = [1e-9, 0.3, 0.7 - 1e-9]
    env = td.MDP([[[0, 0, 0]]], [[[0.1, 0, 0]]], probability=[[probability]], terminated=True)
    border, _, own_reward, alias_reward = world.problem_of(env).phases[0].slots[:3].view(float).T
    own = border.clip(np.arange(3), np.arange(3) + 1) - np.arange(3)
    assert (own * own_reward + (1 - own) * alias_reward).mean() == pytest.approx(1e-10, rel=1e-6)


def test_neighbouring_seeds_are_unrelated():
    env = td.MDP([[0, 0]], reward=0, reward_sd=1, terminated=True)
    first = td.sweep(
        env, episodes=1, seeds=20_000, initial_q=td.distributions.normal(), record=["q", "returns"]
    )
    draws = first.returns.values.ravel()
    assert abs(np.corrcoef(draws[1:], draws[:-1])[0, 1]) < 4 / math.sqrt(len(draws))


@pytest.mark.parametrize(
    ("name", "expected", "x"),
    [
        ("exp", np.exp, -np.geomspace(1e-9, 699, 2000)),
        ("log", np.log, np.geomspace(1e-16, 1e18, 2000)),
        ("sin_pi", lambda x: np.sin(np.pi * x), np.linspace(-0.5, 0.5, 2000)),
    ],
)
def test_elementary_functions_are_right_to_rounding(name, expected, x):
    def body(inputs):
        for i in loop(len(x), step=4):
            inputs.array("y").store(i, getattr(elementary, name)(inputs.array("x").load(i, 4)))

    y = np.empty_like(x)
    Program(body, f"test {name}", cache=False)({"x": x, "y": y})
    np.testing.assert_allclose(y, expected(x), rtol=1e-15)


EVERYTHING = {"episodes": 30, "record": ["returns", "lengths", "q"]}


@pytest.mark.parametrize(
    "settings",
    [
        {"algorithm": "expected_sarsa"},
        {"temperature": visit_count(0.5), "n_step": 3, "algorithm": "sarsa"},
    ],
    ids=["plain", "elaborate"],
)
def test_bits_do_not_depend_on_threads_width_or_the_rest_of_the_grid(settings, monkeypatch):
    env, settings = random_mdp(3), EVERYTHING | settings
    whole = td.sweep(env, alpha=[0.1, 0.4, 1], gamma=[0.5, 1], seeds=70, threads=1, **settings)
    threaded = td.sweep(env, alpha=[0.1, 0.4, 1], gamma=[0.5, 1], seeds=70, threads=5, **settings)
    xr.testing.assert_identical(whole, threaded)
    for shape, seeds in ((1, 1), [41]), ((4, 4), [69, 3, 12, 5, 1]), ((8, 64), range(20, 39)):
        monkeypatch.setattr(layout, "_width_and_capacity", lambda *_, shape=shape: shape)
        part = td.sweep(env, alpha=0.4, gamma=1, seeds=seeds, threads=1, **settings)
        xr.testing.assert_equal(part, whole.sel(alpha=0.4, gamma=1, seed=list(seeds)))


def test_bits_do_not_depend_on_what_is_recorded_or_on_the_budget():
    env = random_mdp(3)
    plain = td.sweep(env, seeds=9, threads=1, **EVERYTHING)
    everything = ["returns", "q", "regret", "q_error", "visits"]
    rich = td.sweep(env, seeds=9, threads=1, episodes=30, window=10, record=everything)
    np.testing.assert_array_equal(plain.q, rich.q)
    longer = td.sweep(env, seeds=9, threads=1, episodes=50)
    np.testing.assert_array_equal(plain.returns, longer.returns[:, :30])
