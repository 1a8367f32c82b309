"""Each learner and correction reaches the values that a plain reading of its equation does."""

import numpy as np
import pytest
from plain_learner import random_mdp
from replaying import check_control, named, random_policy
from scipy import stats

import fasttd as td

LEARNERS = {
    "maxmin_q": {"n_tables": 3},
    "q_sigma": {"sigma": 0.3},
    "ucb_q": {"bonus": 0.7, "epsilon": 0},
    "differential_q": {"eta": 0.25, "tables": ["average"]},
    "differential_sarsa": {"eta": 0.25, "tables": ["average"]},
    "actor_critic": {"actor_alpha": 0.15, "tables": ["critic"]},
}
CREDITS = [{"n_step": 3}, {"trace_decay": 0.8}]


@pytest.mark.parametrize("algorithm", LEARNERS)
def test_learners_on_random_problems(algorithm):
    """Two states make self-loops common, where the order of reads and writes matters."""
    for seed in range(8):
        env = random_mdp(seed, n_states=[6, 2][seed % 2])
        plain = check_control(env, seed, algorithm=algorithm, **LEARNERS[algorithm])
        assert all(probabilities[action] > 0 for action, probabilities in plain.choices)


@pytest.mark.parametrize("algorithm", LEARNERS)
def test_a_run_that_takes_over_a_lane_starts_afresh(algorithm):
    check_control(random_mdp(9), seed=99, seeds=100, algorithm=algorithm, **LEARNERS[algorithm])


@pytest.mark.parametrize("algorithm", ["maxmin_q", "actor_critic"])
def test_actions_are_drawn_by_the_learners_own_values(algorithm):
    plain = check_control(random_mdp(7), episodes=500, algorithm=algorithm, **LEARNERS[algorithm])
    actions, probabilities = map(np.array, zip(*plain.choices, strict=True))
    surplus = np.sum(np.eye(3)[actions] - probabilities, 0)
    spread = np.sqrt(np.sum(probabilities * (1 - probabilities), 0))
    np.testing.assert_array_less(abs(surplus), 4 * spread)
    # The likeliest action is taken as often as it should be, which a wrong temperature would upset.
    most = probabilities.max(1)
    surplus = np.sum((actions == probabilities.argmax(1)) - most)
    assert abs(surplus) < 4 * np.sqrt(np.sum(most * (1 - most)))


@pytest.mark.parametrize("credit", CREDITS, ids=named)
def test_q_sigma_over_several_steps(credit):
    for seed, sigma in enumerate([0, 0.4, 1]):
        check_control(random_mdp(seed), algorithm="q_sigma", sigma=sigma, epsilon=0.3, **credit)


@pytest.mark.parametrize("credit", CREDITS, ids=named)
@pytest.mark.parametrize("correction", ["none", "tree", "importance", "retrace", "watkins"])
def test_corrections_toward_a_given_policy(correction, credit):
    for seed in range(3):
        env = random_mdp(seed)
        policies = {"behaviour_policy": random_policy(env), "target_policy": random_policy(env, 1)}
        check_control(env, algorithm="expected_sarsa", correction=correction, **policies, **credit)


@pytest.mark.parametrize(
    "settings",
    [{"correction": "importance", "n_step": 3}, {"correction": "retrace", "trace_decay": 0.8}],
    ids=named,
)
def test_corrections_toward_the_greedy_policy(settings):
    for seed in range(3):
        env = random_mdp(seed)
        check_control(env, behaviour_policy=random_policy(env), alpha=0.1, **settings)


def test_true_online_sarsa_is_the_online_lambda_return_algorithm():
    for seed in range(4):
        env = random_mdp(seed, n_states=[6, 2][seed % 2])
        check_control(env, algorithm="sarsa", trace_decay=0.8, trace="dutch", initial_q=1)


def test_first_visit_monte_carlo():
    for seed in range(3):
        check_control(random_mdp(seed), algorithm="monte_carlo", first_visit=True)


def test_exploring_starts_try_every_pair_and_then_follow_the_policy():
    env = random_mdp(0)
    settings = {"algorithm": "monte_carlo", "exploring_starts": True, "epsilon": 0, "episodes": 900}
    plain = check_control(env, **settings)
    history = td.history(env, seed=2, alpha=0.2, **settings)
    firsts = history.groupby("episode").head(1)
    counts = np.zeros(env.legal.shape)
    np.add.at(counts, (firsts.state, firsts.action), 1)
    expected = 900 / env.n_states * env.legal / env.legal.sum(1, keepdims=True)
    assert stats.chisquare(counts[env.legal], expected[env.legal]).pvalue > 1e-3
    # Each episode has a choice for its start, and one for each step that does not terminate.
    starts = np.cumsum([0, *(1 + (~history.terminated).groupby(history.episode).sum())])[:-1]
    not_greedy = {i for i, (action, chances) in enumerate(plain.choices) if chances[action] == 0}
    assert not_greedy
    assert not_greedy <= set(starts)


def test_dyna_q_plus():
    for seed in range(3):
        check_control(random_mdp(seed), planning_steps=3, planning_bonus=0.05)
