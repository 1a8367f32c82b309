"""State values, and policy iteration on them."""

import numpy as np
import pytest
import xarray as xr
from plain_learner import PlainLearner, random_mdp

import fasttd as td


@pytest.mark.parametrize(
    "settings", [{}, {"n_step": 3}, {"trace_decay": 0.7}, {"algorithm": "monte_carlo"}], ids=str
)
def test_prediction_matches_the_plain_learner_on_the_same_episodes(settings):
    env = random_mdp(1)
    policy, initial = env.legal.argmax(1), np.arange(env.n_states) / 2
    table = xr.DataArray(initial, dims="state")
    shared = {"epsilon": 0.3, "alpha": 0.2, "episodes": 30}
    result = td.predict(env, policy, initial_v=table, seeds=9, threads=1, **shared, **settings)

    # State values are the action values of a problem with one action.
    history = td.history(env, seed=5, behaviour_policy=policy, **shared).assign(
        action=0, next_action=0
    )
    chain = td.MDP(np.zeros((env.n_states, 1), int), reward=0, gamma=env.gamma)
    plain = PlainLearner(chain, 5, initial[:, None], **{"algorithm": "sarsa"} | shared | settings)
    v = plain.replay(history).q[:, 0]
    np.testing.assert_allclose(result.v.sel(seed=5), v)

    soft = 0.7 * np.eye(env.n_actions)[policy] + 0.3 * env.legal / env.legal.sum(1, keepdims=True)
    error = np.sqrt(np.mean((v - td.evaluate(env, soft).v.values) ** 2))
    assert result.rms_error.sel(seed=5, episode=30) == pytest.approx(error)


def test_the_error_covers_the_states_that_each_policy_reaches():
    env = td.envs.cliff_walking()
    policy = td.solve(env).policy
    result = td.predict(env, policy, alpha=0, epsilon=[0, 0.2], gamma=[0.5, 1], episodes=1, seeds=3)
    on_path = np.sqrt(np.mean(np.arange(1, 14) ** 2))
    np.testing.assert_allclose(result.rms_error.sel(epsilon=0, gamma=1), on_path)
    exact = td.evaluate(env, 0.8 * policy + 0.05, 0.5).v[env.reachable]
    np.testing.assert_allclose(
        result.rms_error.sel(epsilon=0.2, gamma=0.5), np.sqrt((exact**2).mean())
    )


def test_a_window_averages_the_error():
    env = td.envs.random_walk()
    fine, coarse = (td.predict(env, [0] * 5, episodes=20, seeds=9, window=size) for size in (1, 5))
    np.testing.assert_allclose(coarse.rms_error, fine.rms_error.coarsen(episode=5).mean())


@pytest.mark.parametrize("algorithm", ["td", "expected_sarsa"])
def test_policy_iteration_finds_the_optimum_from_the_worst_policy(algorithm):
    env = td.envs.slippery_corridor(gamma=0.9, max_steps=200)
    left = np.zeros(env.n_states, int)
    settings = {"algorithm": algorithm, "alpha": 0.02, "epsilon": 0.3, "episodes": 1000}
    result = td.policy_iteration(env, left, seeds=12, **settings)
    assert result.converged.all()
    assert (result.rounds >= 2).all()
    np.testing.assert_allclose(
        td.evaluate(env, result.policy).start_value, td.solve(env).start_value
    )
    xr.testing.assert_equal(
        td.policy_iteration(env, left, seeds=[7, 1, 2], threads=1, **settings),
        result.sel(seed=[7, 1, 2]),
    )


def test_policy_iteration_says_when_it_has_not_settled():
    env = td.envs.slippery_corridor(max_steps=200)
    result = td.policy_iteration(env, alpha=[0.05, 0.1], episodes=100, max_rounds=1, seeds=12)
    assert result.policy.dims == ("alpha", "seed", "state", "action")
    assert not result.converged.any()


@pytest.mark.parametrize("start", [None, np.zeros(64, int)], ids=["uniform", "always left"])
def test_a_run_that_has_seen_no_reward_goes_on_exploring(start):
    """One uniform episode in 500 finds the goal, so a run learns only if its rounds differ."""
    env = td.MDP.from_gymnasium("FrozenLake8x8-v1", gamma=0.99)
    settings = {"algorithm": "sarsa", "episodes": 100, "seeds": 20}
    early = td.policy_iteration(env, start, max_rounds=2, **settings)
    blind = (early.q == 0).all(["state", "action"])
    assert blind.any()
    assert not early.converged.any()
    assert (early.policy.sel(seed=blind) == 0.25).all()
    assert (td.policy_iteration(env, start, **settings).q.max(["state", "action"]) > 0).all()


@pytest.mark.parametrize("algorithm", ["td", "sarsa"])
@pytest.mark.parametrize("reward", [0, 1])
def test_a_true_tie_does_not_hold_a_run_back(algorithm, reward):
    """Both actions earn the same at the start, and nothing after it."""
    env = td.MDP([[1, 1], [1, 1]], [[reward] * 2, [0, 0]], terminated=[[False] * 2, [True] * 2])
    result = td.policy_iteration(env, algorithm=algorithm, alpha=1, episodes=50, max_steps=2)
    assert result.converged.all()
    assert result.rounds == 1


@pytest.mark.parametrize("algorithm", ["td", "sarsa"])
@pytest.mark.parametrize(("margin", "action", "rounds"), [(0.2, 1, 2), (0.3, 0, 1)])
def test_an_action_must_be_better_by_the_margin(algorithm, margin, action, rounds):
    env = td.MDP([[0, 0]], reward=[[1, 1.25]], terminated=True, max_steps=1)
    result = td.policy_iteration(
        env, [0], algorithm=algorithm, alpha=1, epsilon=1, episodes=50, margin=margin
    )
    assert result.policy.argmax("action") == action
    assert result.rounds == rounds


def test_a_run_has_not_converged_before_it_has_tried_the_alternative():
    env = td.MDP([[0, 0]], reward=[[1, 2]], terminated=True, max_steps=1)
    result = td.policy_iteration(env, [0], algorithm="sarsa", alpha=1, episodes=10, seeds=50)
    assert result.converged.all()
    assert (result.policy.argmax("action") == 1).all()


def test_each_round_has_episodes_of_its_own():
    """With α = 1 a value is the latest of its noisy rewards, and ε = 1 acts alike in any round."""
    env = td.MDP([[0, 0]], reward=0, reward_sd=1, terminated=True, max_steps=1)
    settings = {"algorithm": "sarsa", "alpha": 1, "epsilon": 1, "episodes": 50, "seeds": 400}
    first, second = (td.policy_iteration(env, max_rounds=n, **settings).q for n in (1, 2))
    assert abs(xr.corr(first, second)) < 4 / np.sqrt(first.size)
