"""Pictures of several environments, of trials, and of tables over time."""

import json

import matplotlib.pyplot as plt
import numpy as np
import pytest
from made_up import hall_and_student, made_up, noise, of_environments, of_trials

import fasttd as td

CORRIDORS = {"short": td.MDP.from_grid("S.G"), "long": td.MDP.from_grid("S....G")}
TWO = of_environments(noise(2, 2, 3, 4), CORRIDORS, alpha=[0.1, 0.5])
GRIDS = {"algorithm": ["sarsa"] * 3 + ["q_learning"] * 2, "alpha": [0.4, 0.1, 0.2, 0.2, 0.8]}
TRIALS = of_trials(np.arange(5.0)[:, None, None] + np.zeros((3, 2)), GRIDS)
UNSTACKED = TRIALS.set_index(trial=list(GRIDS)).unstack()


def notes(ax):
    return [
        (line.get_label(), line.get_ydata()[0]) for line in ax.lines if line.get_gid() == "note"
    ]


def drawn(ax):
    return {line.get_label(): line.get_xydata().tolist() for line in ax.lines}


@pytest.mark.parametrize("given", [CORRIDORS, [*CORRIDORS.values()]])
def test_each_environment_has_a_panel_with_its_own_optimum(given):
    axes = td.plot.learning_curves(TWO, given)
    assert [ax.get_title() for ax in axes] == ["short", "long"]
    assert [notes(ax) for ax in axes] == [[("optimum", -2)], [("optimum", -5)]]
    assert notes(td.plot.learning_curves(TWO.sel(env="long"), given)) == [("optimum", -5)]


def test_no_panel_gets_the_lines_of_another_problem():
    with pytest.raises(ValueError, match="the result calls 'long'"):
        td.plot.learning_curves(TWO, CORRIDORS["short"])
    with pytest.raises(ValueError, match="a panel for each environment"):
        td.plot.learning_curves(TWO, CORRIDORS, hue="env")


def test_a_pool_has_the_mean_optimum_and_says_what_its_units_are():
    ax = td.plot.learning_curves(TWO, CORRIDORS, pool="env")
    assert notes(ax) == [("optimum", -3.5)]
    assert ax.get_title() == "2 environments × 3 runs, 95% CI"


def test_scores_can_be_drawn_for_a_pool():
    values = noise(70, 2, 2, 1, 3)
    result = made_up(values, env=range(70), alpha=[0.1, 0.5], epsilon=[0.1, 0.2])
    with pytest.raises(ValueError, match="pool='env'"):
        td.plot.sensitivity(result)
    band = td.plot.sensitivity(result, pool="env").collections[0].get_paths()[0].vertices
    heights = band[band[:, 0] == 0.1, 1]
    expected = hall_and_student(values[:, 0, 0].mean(axis=(1, 2)))
    assert (heights.min(), heights.max()) == pytest.approx(expected)
    image = td.plot.heatmap(result, pool="env").images[0]
    np.testing.assert_allclose(image.get_array(), values.mean(axis=(0, 3, 4)).T)


@pytest.mark.parametrize("result", [TRIALS, UNSTACKED])
def test_each_algorithm_is_drawn_over_its_own_grid(result):
    ax = td.plot.sensitivity(result)
    assert drawn(ax) == {
        "SARSA": [[0.1, 1], [0.2, 2], [0.4, 0]],
        "Q-learning": [[0.2, 3], [0.8, 4]],
    }
    assert {line.get_linestyle() for line in ax.lines} == {"-"}
    ax = td.plot.heatmap(result, "alpha", "algorithm")
    assert sorted(text.get_text() for text in ax.texts) == list("01234")
    assert "grey" not in ax.get_title()
    lines = [line for ax in np.ravel(td.plot.learning_curves(result)) for line in ax.lines]
    assert sorted(line.get_ydata()[0] for line in lines) == [0, 1, 2, 3, 4]


def test_a_trial_is_called_by_its_settings():
    assert "SARSA, α = 0.4" in drawn(td.plot.learning_curves(TRIALS))


def test_a_random_search_is_scattered_against_any_column():
    columns = dict(
        zip(["alpha", "epsilon"], np.random.default_rng(0).random((2, 100)), strict=True)
    )
    result = of_trials(columns["epsilon"][:, None, None] + np.zeros((2, 2)), columns)
    (line,) = td.plot.sensitivity(result, "epsilon").lines
    assert line.get_linestyle() == "None"
    np.testing.assert_allclose(line.get_xydata().T, [np.sort(columns["epsilon"])] * 2)
    with pytest.raises(ValueError, match="no small grid"):
        td.plot.heatmap(result)


def test_the_lines_of_a_world_that_switches_are_in_pieces():
    env = td.MDP.switching([td.MDP.from_grid("SG.."), td.MDP.from_grid("S..G")], at=[30])
    result = made_up(noise(2, 100), "greedy_return", "step")
    result.attrs = {
        "settings": json.dumps({"eval_steps": 9, "window": 1}),
        "environment": env.digest,
    }
    ax = td.plot.learning_curves(result, env)
    pieces = [line.get_xydata().tolist() for line in ax.lines if line.get_label() == "optimum"]
    assert pieces == [[[0, -1], [30, -1]], [[30, -3], [100, -3]]]


def test_discounted_returns_have_a_discounted_optimum():
    result = of_environments(noise(2, 3, 4), CORRIDORS, "discounted_returns").assign_coords(
        gamma=0.5
    )
    assert notes(td.plot.learning_curves(result, CORRIDORS)[0]) == [("optimum", -1.5)]


def test_the_fixed_points_error_is_a_line():
    walk = td.envs.random_walk()
    exact = td.fixed_point(walk, [0] * 5, np.ones((5, 1)))
    ax = td.plot.learning_curves(made_up(noise(3, 4), "value_error"), fixed_point=exact)
    # One feature settles at 1/2. The states' values are sixths, visited as 1 : 2 : 3 : 2 : 1.
    assert notes(ax) == [("TD fixed point", pytest.approx(np.sqrt((2 * 4 + 4 * 1) / 36 / 9)))]


def test_each_set_of_features_has_its_own_fixed_point():
    walk, features = td.envs.random_walk(), {"one": np.ones((5, 1)), "table": np.eye(5)}
    exact = {name: td.fixed_point(walk, [0] * 5, each) for name, each in features.items()}
    result = made_up(noise(2, 3, 4), "value_error", features=[*features])
    ax = td.plot.learning_curves(result, fixed_point=exact)
    levels = {line.get_color(): line.get_ydata()[0] for line in ax.lines[2:4]}
    expected = [np.sqrt(12 / 36 / 9), 0]
    assert [levels[line.get_color()] for line in ax.lines[:2]] == pytest.approx(expected, abs=1e-7)
    ax = td.plot.learning_curves(result.sel(features="one"), fixed_point=exact)
    assert notes(ax) == [("TD fixed point", pytest.approx(expected[0]))]
    with pytest.raises(ValueError, match=r"features has a fixed point of its own.*'one', 'table'"):
        td.plot.learning_curves(result, fixed_point=exact["one"])
    with pytest.raises(ValueError, match="must hold every value of features"):
        td.plot.learning_curves(result, fixed_point={"one": exact["one"]})


def test_rewards_have_the_optimal_gain_as_their_line():
    # Staying pays 1 a step, and going round pays 0 and then 5.
    env = td.MDP([[0, 1], [0, 0]], [[1, 0], [5, 5]], gamma=0.1)
    ax = td.plot.learning_curves(td.sweep(env, steps=20, seeds=2), env)
    assert notes(ax) == [("optimal gain", pytest.approx(2.5))]


def test_a_column_that_follows_from_the_algorithm_makes_no_panels_and_no_title():
    columns = GRIDS | {"epsilon": [0.1] * 3 + [np.nan] * 2}
    ax = td.plot.heatmap(of_trials(TRIALS.returns.values, columns), "alpha", "algorithm")
    assert sorted(text.get_text() for text in ax.texts) == list("01234")
    assert "ε" not in ax.get_title()


def test_a_column_that_some_trials_lack_has_a_panel_for_those():
    columns = {"alpha": [0.1, 0.2] * 2, "epsilon": [0.1] * 4, "temperature": [1, 1, np.nan, np.nan]}
    axes = td.plot.heatmap(of_trials(TRIALS.returns.values[:4], columns))
    assert {ax.get_title(): ax.images[0].get_array().tolist() for ax in axes} == {
        "temperature = 1": [[0, 1]],
        "temperature = none": [[2, 3]],
    }


def test_maps_and_other_problems_fit_a_column_together_each_with_its_own_colours():
    envs = CORRIDORS | {"river": td.envs.river_swim()}
    result = td.sweep(envs, alpha=1, steps=2000, record="q")
    with plt.rc_context({"figure.figsize": (3.3, 2.5), "font.size": 8}):
        short, long, _ = td.plot.policy(result, envs)
        short.figure.canvas.draw()  # It warns if the layout collapses.
    assert (short.images[0].get_clim(), long.images[0].get_clim()) == ((-2, -1), (-5, -1))


def over_time(name, values, env):
    result = made_up(np.zeros(values.shape[:2]))
    dims = ("seed", "episode", "state", "action")[: values.ndim]
    return result.assign({name: (dims, values)}).assign_coords({d: env.coords[d] for d in dims[2:]})


def test_a_map_is_drawn_at_several_times():
    env, q = CORRIDORS["long"], noise(2, 100, 6, 4)
    result = over_time("q_over_time", q, env)
    axes = td.plot.policy(result, env)
    assert [ax.get_title() for ax in axes] == [f"episode {n}" for n in (1, 5, 22, 100)]
    ax = td.plot.policy(result.sel(seed=1, episode=7), env)
    assert ax.get_title() == "seed = 1, episode 7"
    np.testing.assert_allclose(ax.images[0].get_array()[0, :5], q[1, 6, :5].max(axis=1))


def test_predicted_values_at_several_times_share_a_panel():
    walk, v = td.envs.random_walk(), noise(2, 100, 5)
    ax = td.plot.policy(over_time("v_over_time", v, walk).sel(episode=[1, 10]), walk)
    assert list(drawn(ax)) == ["episode 1", "episode 10"]
    np.testing.assert_allclose(ax.lines[1].get_ydata(), v[0, 9])


def test_padded_tables_are_drawn_on_their_own_maps():
    q = noise(2, 1, 6, 4)
    q[0, :, 3:] = np.nan
    result = of_environments(noise(2, 1, 3), CORRIDORS).assign(
        q=(("env", "seed", "state", "action"), q)
    )
    result = result.assign_coords(CORRIDORS["long"].coords)
    short, long = (ax.images[0].get_array() for ax in td.plot.policy(result, CORRIDORS))
    assert (short.shape, long.shape) == ((1, 3), (1, 6))
    np.testing.assert_allclose(short[0, :2], q[0, 0, :2].max(axis=1))
