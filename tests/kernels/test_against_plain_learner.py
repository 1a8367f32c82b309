"""Every method must reach the table that the textbook learner reaches on the same steps."""

import numpy as np
import pytest
from plain_learner import Clocked, PlainLearner, for_fasttd, random_mdp
from scipy import stats

import fasttd as td
from fasttd.schedules import exponential, linear, polynomial, sequence, visit_count

RULES = ["q_learning", "sarsa", "expected_sarsa"]
LINEAR = Clocked(linear(0.9, 0.2, 10), "episode", lambda t: max(0.2, 0.9 - 0.07 * t))
EXPONENTIAL = Clocked(
    exponential(0.8, 0.99, 0.3, "step"), "step", lambda t: max(0.3, 0.8 * 0.99**t)
)
POLYNOMIAL = Clocked(polynomial(0.7, 0.3, by="step"), "step", lambda t: 0.7 / (t + 1) ** 0.3)
SEQUENCE = Clocked(sequence([1, 0.5, 0.25]), "episode", lambda t: 0.5 ** min(t, 2))
VISITS = Clocked(visit_count(0.6), "visit", lambda n: n**-0.6)


def midway(values, probabilities, action):
    return 0.5 * values[action] + 0.5 * (values * probabilities).sum()


def check(env, seed=2, chooses_first=None, **settings):
    """Replay one run, compare it with the same run among others, and give the plain learner."""
    settings = {"alpha": 0.3, "episodes": 40} | settings
    if "steps" in settings:
        del settings["episodes"]
    history = td.history(env, seed=seed, **for_fasttd(settings))
    plain = PlainLearner(env, seed, **settings).replay(history, chooses_first)
    result = td.sweep(env, seeds=11, record="q", threads=1, **for_fasttd(settings))
    np.testing.assert_allclose(result.q.sel(seed=seed), plain.q, rtol=1e-9, atol=1e-10)
    assert result.total_steps.sel(seed=seed) == len(history)
    assert result.truncations.sel(seed=seed) == history.truncated.sum()
    return plain


def random_policy(env, seed=0):
    weights = np.random.default_rng(seed).random(env.legal.shape) * env.legal
    return weights / weights.sum(1, keepdims=True)


@pytest.mark.parametrize("algorithm", RULES)
def test_one_step_rules_on_random_problems(algorithm):
    for seed in range(12):
        check(random_mdp(seed), seed % 11, algorithm=algorithm, initial_q=seed % 3, epsilon=0.3)


@pytest.mark.parametrize("algorithm", RULES)
def test_a_greedy_learner_chooses_by_the_table_of_the_right_moment(algorithm):
    """Self-loops make it matter whether the choice comes before the update or after."""
    for seed in range(8):
        env = random_mdp(seed, n_states=2)
        plain = check(env, algorithm=algorithm, epsilon=0, alpha=1, gamma=1)
        assert all(probabilities[action] > 0 for action, probabilities in plain.choices)


@pytest.mark.parametrize(
    ("shape", "algorithm"),
    [
        ({"n_actions": 1, "masked": False}, "sarsa"),
        ({"n_actions": 4, "n_outcomes": 1, "masked": False}, "expected_sarsa"),
        ({"n_actions": 31, "n_states": 2}, "q_learning"),
        ({"n_actions": 600, "n_states": 2}, "expected_sarsa"),
        ({"n_outcomes": 1, "reward_sd": 0.5}, "q_learning"),
    ],
    ids=str,
)
def test_other_shapes_of_problem(shape, algorithm):
    check(random_mdp(1, **shape), algorithm=algorithm)


@pytest.mark.parametrize(
    "settings",
    [
        {"algorithm": "sarsa", "steps": 203},
        {"algorithm": "expected_sarsa", "temperature": LINEAR, "alpha": VISITS},
        {"algorithm": "expected_sarsa", "epsilon": VISITS, "alpha": POLYNOMIAL},
        {"algorithm": "expected_sarsa", "epsilon": EXPONENTIAL, "alpha": SEQUENCE},
        {"algorithm": "expected_sarsa", "update": "episode"},
        {"algorithm": "sarsa", "update": "episode", "n_step": 2},
        {"algorithm": "double_q", "alpha": VISITS},
        {"algorithm": "double_q", "planning_steps": 2, "update": "episode"},
        {"algorithm": "q_learning", "planning_steps": 3},
        {"algorithm": "monte_carlo"},
        {"algorithm": "expected_sarsa", "n_step": 3, "steps": 203},
        {"algorithm": "sarsa", "trace_decay": 0.8, "alpha": VISITS},
        {"algorithm": "expected_sarsa", "trace_decay": 1, "trace": "replacing"},
        {"algorithm": "q_learning", "trace_decay": 0.9, "epsilon": 0.4},
    ],
    ids=lambda settings: " ".join(f"{k}={v}" for k, v in for_fasttd(settings).items()),
)
def test_settings_alone_and_together(settings):
    for seed in range(3):
        check(random_mdp(seed), **settings)


@pytest.mark.parametrize("algorithm", ["sarsa", "q_learning"])
def test_n_steps_shorter_and_longer_than_the_episodes(algorithm):
    for n_step in (2, 3, 4, 8, 9, 10, 1000):
        check(random_mdp(n_step), algorithm=algorithm, n_step=n_step, epsilon=0.3)
    check(random_mdp(0), algorithm=algorithm, n_step=3, gamma=0)


@pytest.mark.parametrize("credit", [{"n_step": 3}, {"trace_decay": 0.7}], ids=str)
def test_given_behaviour_and_target_policies(credit):
    env = random_mdp(4)
    policies = {"behaviour_policy": random_policy(env, 0), "target_policy": random_policy(env, 1)}
    check(env, algorithm="expected_sarsa", epsilon=0.2, **policies, **credit)


def test_initial_table():
    env = random_mdp(5)
    check(env, initial_q=np.random.default_rng(0).normal(size=env.legal.shape))


def test_a_users_rule_sees_the_legal_actions():
    check(random_mdp(6), algorithm=midway, epsilon=0.3, chooses_first=True)


@pytest.mark.parametrize(
    "settings",
    [
        {"epsilon": 0.3},
        {"algorithm": "expected_sarsa", "temperature": LINEAR, "alpha": VISITS},
        {"algorithm": "expected_sarsa", "epsilon": VISITS, "alpha": POLYNOMIAL},
        {"behaviour_policy": random_policy(random_mdp(7)), "epsilon": 0.25},
    ],
    ids=["epsilon_greedy", "boltzmann", "by_visits", "given"],
)
def test_actions_are_drawn_with_the_policys_probabilities(settings):
    env = random_mdp(7)
    history = td.history(env, seed=0, episodes=800, **for_fasttd(settings))
    actions, probabilities = zip(
        *PlainLearner(env, 0, **settings).replay(history).choices, strict=True
    )
    # A draw's place in its own distribution is uniform, whatever that distribution is.
    probabilities, rows = np.array(probabilities), np.arange(len(actions))
    own = probabilities[rows, actions]
    place = probabilities.cumsum(1)[rows, actions] - own * np.random.default_rng(0).random(len(own))
    assert own.min() > 0
    assert stats.chisquare(np.histogram(place, bins=20, range=(0, 1))[0]).pvalue > 1e-3


def test_off_policy_traces_read_only_valid_rows_before_a_runs_first_step():
    check(random_mdp(1, n_actions=31, n_states=2), algorithm="q_learning", trace_decay=0.7)
    check(random_mdp(1), algorithm="q_learning", trace_decay=0.7, alpha=VISITS)
