"""What a sweep gives back."""

import json
import pickle

import numpy as np
import pytest
import xarray as xr
from plain_learner import PlainLearner, random_mdp

import fasttd as td

CLIFF = td.envs.cliff_walking()
RULES = ["q_learning", "sarsa", "expected_sarsa"]
EVERY_RECORD = ["returns", "lengths", "q", "regret", "q_error", "visits"]


def test_lists_become_dimensions_and_single_values_coordinates():
    result = td.sweep(
        CLIFF,
        algorithm=RULES,
        alpha=[0.5],
        epsilon=0.2,
        initial_q=(0, 1),
        episodes=6,
        seeds=[7, 3, 9],
    )
    assert result.returns.dims == ("algorithm", "alpha", "initial_q", "seed", "episode")
    assert result.truncations.dims == result.diverged.dims == result.returns.dims[:-1]
    assert (result.epsilon.item(), result.gamma.item()) == (0.2, 1)
    assert result.seed.values.tolist() == [7, 3, 9]
    assert result.episode.values.tolist() == [1, 2, 3, 4, 5, 6]
    settings = json.loads(result.attrs["settings"])
    assert (settings["alpha"], settings["epsilon"], settings["episodes"]) == ([0.5], 0.2, 6)
    assert result.attrs["environment"] == CLIFF.digest


def test_selection_rounds_as_the_settings_were_rounded():
    alphas = np.linspace(0.1, 1, 10)
    assert alphas[2] != 0.3
    result = td.sweep(CLIFF, alpha=alphas, episodes=2, seeds=3)
    for found in (
        result,
        result.returns.mean("seed"),
        pickle.loads(pickle.dumps(result)),
        result.isel(alpha=slice(1, 8)),
    ):
        assert found.sel(alpha=0.3).alpha == found.sel(alpha=alphas[2]).alpha == 0.3
        assert found.sel(alpha=alphas[2:5]).alpha.size == 3
        assert found.sel(alpha=slice(alphas[2], alphas[6])).alpha.size == 5
    with pytest.raises(KeyError):
        result.sel(alpha=0.31)
    xr.testing.assert_equal(td.sweep(CLIFF, alpha=0.3, episodes=2, seeds=3), result.sel(alpha=0.3))


def test_netcdf_keeps_the_whole_result(tmp_path):
    alpha = [0.25, td.schedules.visit_count(0.6)]
    result = td.sweep(
        CLIFF, alpha=alpha, gamma=[0.5, 1], episodes=4, seeds=3, record=["returns", "q"]
    )
    assert result.alpha.values.tolist() == ["0.25", "visit_count(0.6)"]
    result.to_netcdf(tmp_path / "result.nc")
    xr.testing.assert_identical(result, xr.load_dataset(tmp_path / "result.nc"))


def test_one_update_worked_by_hand():
    """State 0 leads to state 1, whose values are (0.2, 0.9, 0.4); the episode is cut there."""
    env = td.MDP([[1, 1, 1]] * 2, reward=0, legal=[[True, False, False], [True] * 3], max_steps=1)
    settings = {
        "alpha": 1,
        "epsilon": 0.3,
        "initial_q": [[0, 0, 0], [0.2, 0.9, 0.4]],
        "episodes": 1,
    }
    learned = td.sweep(env, algorithm=RULES, seeds=4000, record="q", **settings).q[..., 0, 0]
    np.testing.assert_allclose(learned.sel(algorithm="q_learning"), 0.9)
    np.testing.assert_allclose(learned.sel(algorithm="expected_sarsa"), 0.78)
    values, counts = np.unique(learned.sel(algorithm="sarsa"), return_counts=True)
    np.testing.assert_allclose(values, [0.2, 0.4, 0.9])
    np.testing.assert_allclose(counts / 4000, [0.1, 0.1, 0.8], atol=4 * np.sqrt(0.16 / 4000))


def test_an_outcome_that_terminates_at_the_limit_is_terminal():
    env = td.MDP([[0]], reward=1, terminated=True, max_steps=1)
    result = td.sweep(env, alpha=1, initial_q=50, episodes=3, record="q")
    assert (result.q.item(), result.truncations.item()) == (1, 0)


def test_curves_and_visits_agree_with_the_history():
    env = random_mdp(1)
    history = td.history(env, seed=4, episodes=30)
    run = td.sweep(env, episodes=30, seeds=9, record=EVERY_RECORD, threads=1).sel(seed=4)
    np.testing.assert_array_equal(run.returns, history.groupby("episode").reward.sum())
    np.testing.assert_array_equal(run.lengths, history.groupby("episode").size())
    visits = np.zeros(env.legal.shape)
    np.add.at(visits, (history.state, history.action), 1)
    np.testing.assert_array_equal(run.visits, visits)
    np.testing.assert_array_equal(run.q.isnull(), ~env.legal)
    assert history.next_action.isna().equals(history.terminated)


def test_a_budget_of_steps():
    env = random_mdp(1)
    result = td.sweep(env, steps=100, seeds=9, threads=1)
    assert result.returns[:, -1].isnull().any()
    for seed in range(9):
        history, run = td.history(env, seed=seed, steps=100), result.sel(seed=seed)
        ended = history.terminated | history.truncated
        finished = ended.groupby(history.episode).transform("any")
        rewards = history.groupby("episode").reward
        np.testing.assert_array_equal(run.returns, rewards.transform("sum").where(finished))
        np.testing.assert_array_equal(run.lengths, rewards.transform("size").where(finished))
        np.testing.assert_array_equal(run.rewards, history.reward)
        np.testing.assert_array_equal(run.episodes, ended.cumsum())


@pytest.mark.parametrize(("unit", "window"), [("episode", 6), ("step", 4), ("step", 30)])
def test_windows_average_the_curves(unit, window):
    settings = {f"{unit}s": 60, "seeds": 9, "threads": 1}
    fine, coarse = (td.sweep(random_mdp(1), window=size, **settings) for size in (1, window))
    assert coarse[unit].values.tolist() == list(range(window, 61, window))
    for name in {"returns", "lengths", "rewards"} & set(fine):
        np.testing.assert_allclose(
            coarse[name], fine[name].coarsen({unit: window}).mean(), atol=1e-13
        )
    if unit == "step":
        np.testing.assert_array_equal(coarse.episodes, fine.episodes.sel(step=coarse.step))


@pytest.mark.parametrize("unit", ["episode", "step"])
def test_regret_and_q_error_describe_the_table_at_the_end_of_each_window(unit):
    env, gammas = random_mdp(2), [0.5, 0.9]
    result = td.sweep(
        env, gamma=gammas, window=7, seeds=9, threads=1, record=EVERY_RECORD, **{f"{unit}s": 28}
    )
    for gamma, seed, time in (0.5, 0, 7), (0.9, 8, 21), (0.9, 3, 28):
        history = td.history(env, seed=seed, gamma=gamma, **{f"{unit}s": time})
        q = PlainLearner(env, seed, gamma=gamma).replay(history).q
        found = result.sel({"gamma": gamma, "seed": seed, unit: time})
        gaps = (q - td.solve(env, gamma).q.values)[env.reachable]
        assert found.q_error == pytest.approx(np.sqrt(np.nanmean(gaps**2)))
        best = td.solve(env, gamma, horizon=9).start_value
        greedy = td.evaluate(env, td.epsilon_greedy(q, 0), gamma, horizon=9).start_value
        assert found.regret == pytest.approx(float(best - greedy), abs=1e-9)


def test_a_greedy_policy_that_never_ends_is_reported():
    result = td.sweep(CLIFF, alpha=0.5, episodes=200, seeds=20, record="regret")
    assert result.regret.notnull().all()
    np.testing.assert_array_equal(result.regret == np.inf, result.never_ends)
    assert result.regret.mean("seed")[0] == np.inf
    assert (result.regret[:, -1] == 0).all()


def test_sarsas_approach_the_policys_values_and_q_learning_the_optimum():
    env = td.envs.slippery_corridor()
    policy = np.tile([0.3, 0.7], (env.n_states, 1))
    result = td.sweep(
        env,
        algorithm=RULES,
        behaviour_policy=policy,
        alpha=td.schedules.visit_count(0.7),
        episodes=5000,
        seeds=40,
        record=["q", "returns"],
    )
    assert (result.returns == result.returns[0]).all()  # The same episodes.
    followed, optimal = td.evaluate(env, policy).q, td.solve(env).q
    assert abs(followed - optimal).max() > 3
    for algorithm, exact in zip(RULES, [optimal, followed, followed], strict=True):
        q = result.q.sel(algorithm=algorithm)[:, env.reachable]
        # The step size that remains leaves a bias, of a lower order than a run's own noise.
        allowed = q.std("seed") * (1 + 4 / np.sqrt(40))
        assert (abs(q.mean("seed") - exact[env.reachable]) < allowed).all()
        assert allowed.max() < 0.5


def test_sarsa_with_decaying_epsilon_reaches_the_optimal_policy():
    """Stopping costs 1. Going on is free but for a slip of 10, so it is best only if ε < 0.2."""
    env = td.MDP([[0, 1], [0, 0]], [[-1, 0], [0, -10]], terminated=[[True, False], [True, True]])
    settings = {"alpha": 0.02, "episodes": 50_000, "window": 50_000, "seeds": 100}
    epsilon = [0.5, td.schedules.polynomial(1, 0.45)]
    result = td.sweep(env, algorithm="sarsa", epsilon=epsilon, record="regret", **settings)
    constant, decayed = (result.regret == 0).mean(["seed", "episode"])
    assert constant < 0.1
    assert decayed > 0.9


def test_identities():
    env, settings = random_mdp(4), {"episodes": 30, "seeds": 11, "threads": 1, "record": "q"}

    def sarsa(values, probabilities, action):
        return values[action]

    def q_learning(values, probabilities, action):
        return values.max()

    plain = td.sweep(env, algorithm=RULES, **settings).q
    for name, values in ("n_step", [1, 3]), ("trace_decay", [0, 1e-13]):
        swept = td.sweep(env, algorithm="sarsa", **{name: values}, **settings).q
        np.testing.assert_array_equal(swept[0], plain[1])
    np.testing.assert_allclose(
        swept[1], plain[1], rtol=1e-12
    )  # The traces' own code, at its limit.
    np.testing.assert_array_equal(td.sweep(env, planning_steps=[0, 2], **settings).q[0], plain[0])
    greedy = td.sweep(env, algorithm="expected_sarsa", target_policy="greedy", **settings)
    np.testing.assert_array_equal(greedy.q, plain[0])
    np.testing.assert_array_equal(
        td.sweep(env, algorithm=[q_learning, sarsa], **settings).q, plain[:2]
    )


def test_n_steps_cut_to_one_by_the_limit_are_one_step():
    env, settings = (
        random_mdp(4, max_steps=1),
        {"episodes": 99, "seeds": 11, "threads": 1, "record": "q"},
    )
    result = td.sweep(env, algorithm=["q_learning", "sarsa"], n_step=[1, 5], **settings)
    np.testing.assert_array_equal(result.q.sel(n_step=1), result.q.sel(n_step=5))


def test_boltzmann_skips_illegal_actions_and_does_not_overflow():
    env = td.MDP([[0, 0, 0]], reward=0, terminated=True, legal=[[False, True, True]])
    settings = {"alpha": 0, "episodes": 1000, "seeds": 9, "record": "visits", "threads": 1}
    for values, expected in ([5, 1, 1], [0, 0.5, 0.5]), ([0, 1e4, 1e4 + 1], [0, 0, 1]):
        result = td.sweep(env, temperature=[0, 1e-3], initial_q=[values], **settings)
        shares = result.visits.mean(["seed", "state"]) / 1000
        np.testing.assert_allclose(shares, [expected] * 2, atol=4 * 0.5 / np.sqrt(9000))
        assert not result.diverged.any()


def test_a_run_that_diverges_is_flagged_and_harms_no_other():
    env = td.envs.random_walk(19, -1)
    settings = {"algorithm": "sarsa", "trace_decay": 1, "episodes": 50, "seeds": 9, "threads": 1}
    settings |= {"record": ["returns", "q"]}
    result = td.sweep(env, alpha=[0.001, 1], **settings)
    assert result.diverged.values.tolist() == [[False] * 9, [True] * 9]
    assert result.q[1].isnull().all()
    assert result.returns[1, :, -1].isnull().all()
    xr.testing.assert_equal(result.sel(alpha=0.001), td.sweep(env, alpha=0.001, **settings))


def test_rewards_that_overflow_are_flagged():
    env = td.MDP([[0, 0]], reward=1e308)
    assert td.sweep(env, alpha=1, steps=100, window=10).diverged.all()


def test_a_new_alpha_epsilon_or_number_of_states_compiles_nothing():
    from fasttd.run.binding.layout import program_for

    td.sweep(CLIFF, episodes=2, seeds=30, threads=1)
    before = program_for.cache_info().misses
    td.sweep(
        td.envs.dyna_maze(),
        alpha=[0.3, 1],
        epsilon=0.5,
        episodes=3,
        seeds=50,
        max_steps=5,
        threads=1,
    )
    assert program_for.cache_info().misses == before


def test_schedules_follow_their_formulas_past_the_tabulated_values(monkeypatch):
    from fasttd.run.binding import rates

    schedules = {
        "alpha": td.schedules.polynomial(0.7, 0.3, by="step"),
        "epsilon": td.schedules.visit_count(0.6),
    }
    settings = {
        "algorithm": "expected_sarsa",
        "episodes": 40,
        "seeds": 11,
        "threads": 1,
        "record": "q",
    }
    tabulated = td.sweep(random_mdp(0), **schedules, **settings)
    monkeypatch.setattr(rates, "_LONGEST_TABLE", 5)
    xr.testing.assert_identical(td.sweep(random_mdp(0), **schedules, **settings), tabulated)


def test_an_initial_table_goes_by_its_labels():
    env = td.envs.cliff_walking()
    shuffled = td.solve(env).q.sortby("action")
    result = td.sweep(env, initial_q=shuffled, alpha=0, epsilon=0, episodes=1, max_steps=100)
    assert result.returns.item() == -13


def test_sel_takes_the_values_of_an_axis_that_mixes_numbers_and_schedules():
    rates = [0.1, td.schedules.linear(1, 0, 5), 1]
    result = td.sweep(td.envs.cliff_walking(), epsilon=rates, episodes=5)
    for position, rate in enumerate(rates):
        assert result.sel(epsilon=rate).identical(result.isel(epsilon=position))
        assert result.sel(epsilon=str(rate)).identical(result.isel(epsilon=position))
    assert result.sel(epsilon=rates[:2]).equals(result.isel(epsilon=[0, 1]))


def test_a_table_beside_a_network_has_no_default_alpha():
    with pytest.raises(ValueError, match="give alpha"):
        td.sweep(td.envs.cliff_walking(), network=[None, td.Network()], steps=1)
