import json

import matplotlib.pyplot as plt
import numpy as np
import pytest
from made_up import made_up, noise
from scipy import stats

import fasttd as td

NAN, INF = np.nan, np.inf
CLIFF = td.envs.cliff_walking()
PLOTS = [td.plot.learning_curves, td.plot.sensitivity, td.plot.heatmap]


@pytest.fixture
def result():
    axes = {"algorithm": ["sarsa", "q_learning"], "alpha": [0.5, 0.1, 0.9], "epsilon": [0.1, 0.2]}
    return made_up(noise(2, 3, 2, 8, 20), **axes)


def line(ax, label):
    return next(each for each in ax.lines if each.get_label() == label)


def band_at(ax, x):
    corners = ax.collections[0].get_paths()[0].vertices
    heights = corners[corners[:, 0] == x, 1]
    return heights.min(), heights.max()


def legend(ax):
    return [text.get_text().replace("\n", " ") for text in ax.figure.legends[0].texts]


def test_a_smoothed_curve_has_the_interval_of_its_smoothed_runs(result):
    chosen = result.sel(alpha=0.1, epsilon=0.2)
    ax = td.plot.learning_curves(chosen, smooth=8, confidence=0.9)
    runs = chosen.returns.values[0]
    means = [runs[:, :8].mean(), runs[:, 8:16].mean(), runs[:, 16:].mean()]
    np.testing.assert_allclose(line(ax, "SARSA").get_data(), [[8, 16, 20], means])
    expected = stats.ttest_1samp(runs[:, 8:16].mean(axis=1), 0).confidence_interval(0.9)
    assert band_at(ax, 16) == pytest.approx(expected)
    assert ax.get_title() == "α = 0.1, ε = 0.2\nmean of 8 runs with its 90% confidence interval"
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Episode (means of 8)", "Return")


def test_the_spread_holds_the_middle_runs():
    values = np.random.default_rng(0).permutation(np.arange(1, 101))
    result = made_up(np.tile(values[:, None], 3))
    ax = td.plot.learning_curves(result, band="spread", confidence=0.8)
    assert band_at(ax, 2) == (11, 90)
    assert "spread of the middle 80%" in ax.get_title()
    assert not td.plot.learning_curves(result, band=None).collections


def test_a_long_curve_is_averaged_and_says_so():
    ax = td.plot.learning_curves(made_up([np.arange(5000)], window=2))
    np.testing.assert_allclose(ax.lines[0].get_ydata(), np.arange(2, 5000, 5))
    assert ax.get_xlabel() == "Episode (means of 10)"


def test_only_values_that_dwarf_the_rest_make_a_scale_logarithmic():
    early = td.plot.learning_curves(made_up([[-2000, -200, -50, -30, -20, -21, -20]]))
    assert (early.get_yscale(), early.get_ylabel()) == ("symlog", "Return (log scale)")
    assert early.get_ylim()[0] < -2000 < -20 < early.get_ylim()[1] < 0
    assert td.plot.learning_curves(made_up([[0, 0, 0.2, 0.7, 0.7]])).get_yscale() == "linear"


def test_failed_and_infinite_runs_are_marked_and_not_dropped():
    result = made_up([[[1, 1, 1], [INF, 3, NAN]]], "regret", algorithm=["sarsa"])
    ax = td.plot.learning_curves(result)
    np.testing.assert_equal(line(ax, "SARSA").get_ydata(), [NAN, 2, NAN])
    marks = {each.get_marker(): each.get_xdata() for each in ax.lines if len(each.get_xdata()) == 1}
    assert marks == {"^": [1], "x": [3]}
    assert len(legend(ax)) == 3


def test_the_last_episode_of_a_step_budget_is_dotted():
    ax = td.plot.learning_curves(made_up([[1, 1, 5, NAN], [3, 3, NAN, NAN]], clock="step"))
    solid, dotted = ax.lines[:2]
    np.testing.assert_equal(solid.get_ydata(), [2, 2, NAN, NAN])
    np.testing.assert_equal(dotted.get_ydata(), [NAN, 2, 5, NAN])
    assert legend(ax) == ["without the runs that are in their last episode"]


def test_sensitivity_draws_the_summary_in_order(result):
    ax = td.plot.sensitivity(result, episodes=slice(5, 20))[1]
    summary = td.summarize(result.sel(algorithm="sarsa", epsilon=0.2), episodes=slice(5, 20))
    np.testing.assert_allclose(
        line(ax, "SARSA").get_xydata(), summary["mean"].sort_index().reset_index()
    )
    assert band_at(ax, 0.9) == pytest.approx(summary.loc[0.9, ["ci_low", "ci_high"]].tolist())
    assert ax.get_title() == "ε = 0.2"


@pytest.mark.parametrize(("measure", "corner"), [("returns", (0.5, -0.5)), ("regret", (-0.5, 0.5))])
def test_heatmap_outlines_the_best_cell(measure, corner):
    values = np.array([[4, NAN], [2, 1]])[..., None, None]
    ax = td.plot.heatmap(made_up(values, measure, alpha=[0.9, 0.1], epsilon=[0.1, 0.2]))
    np.testing.assert_equal(ax.images[0].get_array().filled(NAN), [[2, 4], [1, NAN]])
    assert [text.get_text() for text in ax.texts] == ["2", "4", "1", "×"]
    assert ax.patches[0].get_xy() == corner


def test_an_algorithm_keeps_its_colour(result):
    result = result.sel(epsilon=0.1).assign_coords(algorithm=["sarsa", "mine"])
    together = td.plot.sensitivity(result)
    for name, label in {"sarsa": "SARSA", "mine": "mine"}.items():
        alone = td.plot.learning_curves(result.sel(algorithm=name, alpha=0.5))
        assert alone.lines[0].get_color() == line(together, label).get_color()
    assert len({each.get_color() for each in together.lines}) == 2


@pytest.mark.parametrize(("plot", "shape"), [*zip(PLOTS, [(3, 2), (2,), (2,)], strict=True)])
def test_axes_left_over_become_panels(result, plot, shape):
    assert plot(result.chunk(seed=3)).shape == shape
    figure, axes = plt.subplots(*shape)
    assert (plot(result, ax=axes) == axes).all()
    assert all(ax.get_xlabel() and ax.has_data() for ax in axes.flat)
    assert not figure.texts
    with pytest.raises(ValueError, match="ax holds 1 axes"):
        plot(result, ax=axes.flat[0])


@pytest.mark.parametrize("plot", PLOTS)
def test_one_value_of_everything_and_users_text_can_be_drawn(plot):
    result = made_up(np.ones((1,) * 5), algorithm=["_$\\x$"], alpha=["$\\y$"], epsilon=[0.1])
    for given in (result, result.squeeze()):
        ax = plot(given)
        ax.figure.draw_without_rendering()
        assert ax.has_data()


@pytest.mark.parametrize(
    ("plot", "options", "error", "message"),
    [
        (td.plot.learning_curves, {"band": "sd"}, ValueError, "band must be .* not 'sd'"),
        (td.plot.learning_curves, {"smooth": 0.5}, TypeError, "smooth must be a whole"),
        (td.plot.learning_curves, {"hue": "beta"}, ValueError, "hue must be .* not 'beta'"),
        (td.plot.learning_curves, {"measure": "truncations"}, ValueError, "not a curve"),
        (td.plot.learning_curves, {"env": "cliff"}, TypeError, "env must be the MDP"),
        (td.plot.sensitivity, {"x": "beta"}, ValueError, "x must be .* not 'beta'"),
        (td.plot.sensitivity, {"ax": "left"}, TypeError, "ax must be Matplotlib axes"),
        (td.plot.heatmap, {"x": "alpha", "y": "alpha"}, ValueError, "different axes"),
        (td.plot.policy, {"env": CLIFF}, ValueError, "record 'q'"),
    ],
)
def test_bad_options_leave_no_figure(result, plot, options, error, message):
    with pytest.raises(error, match=message):
        plot(result, **options)
    assert not plt.get_fignums()


def test_too_many_panels_are_refused():
    with pytest.raises(ValueError, match="100 values of epsilon make 100 panels"):
        td.plot.learning_curves(made_up(noise(2, 100, 1, 1), alpha=[0, 1], epsilon=range(100)))


def on_the_cliff(epsilon, gamma, max_steps):
    result = made_up(noise(len(epsilon), 2, 3), epsilon=epsilon).assign_coords(gamma=gamma)
    settings = json.dumps({"max_steps": max_steps})
    return result.assign_attrs(settings=settings, environment=CLIFF.digest)


def references(ax):
    return {each.get_label(): each.get_ydata()[0] for each in ax.lines if each.get_gid() == "note"}


def test_references_are_the_exact_returns_on_the_cliff():
    result = on_the_cliff(epsilon=[0, 0.1], gamma=1, max_steps=None)
    assert references(td.plot.learning_curves(result.sel(epsilon=0.1), CLIFF)) == pytest.approx(
        {"optimum": -13, "best ε-greedy policy": -20.7077, "ε-greedy on q*": -50.8}, abs=1e-4
    )
    assert list(references(td.plot.learning_curves(result, CLIFF))) == ["optimum"]
    with pytest.raises(ValueError, match="not the environment"):
        td.plot.learning_curves(result, td.envs.windy_gridworld())


def test_references_are_undiscounted_and_within_the_step_limit():
    """The goal is 13 steps away, so 10 steps cost 10; discounted, they would cost less than 2."""
    result = on_the_cliff(epsilon=[0], gamma=0.5, max_steps=10)
    assert references(td.plot.learning_curves(result, CLIFF)) == {"optimum": pytest.approx(-10)}


def path(ax):
    return next(each for each in ax.lines if each.get_gid() == "path").get_xydata().tolist()


def test_policy_of_an_exact_solution():
    ax = td.plot.policy(td.solve(CLIFF), CLIFF)
    assert path(ax) == [[0, 3], *([column, 2] for column in range(12)), [11, 3]]
    values = ax.images[0].get_array()
    assert values[3, 0] == pytest.approx(-13)
    assert values.mask[3, 1:].all()
    arrows = ax.collections[0]
    start = arrows.Y == 3
    assert np.sign([arrows.U[start], arrows.V[start]]).tolist() == [[0], [-1]]


def test_policy_of_a_learned_table():
    env = td.MDP.from_grid("S.G")
    result = made_up(np.zeros((3, 2, 1)), alpha=[0.1, 0.5, 0.9]).assign_coords(env.coords)
    q = np.zeros((3, 2, 3, 4))
    q[:, :, :, 1] = q[1, 0, 1, 3] = 1
    q[1, 0, 1, 1] = 0
    result["q"] = ("alpha", "seed", "state", "action"), q
    result["diverged"][2, 0] = True
    ends, loops, diverged = td.plot.policy(result, env)
    assert path(ends) == [[0, 0], [1, 0], [2, 0]]
    assert len(ends.collections[0].U) == 2
    assert loops.get_xlabel() == "The greedy path loops after 2 steps"
    assert "diverged" in diverged.get_xlabel()
    assert ends.figure.get_suptitle() == "seed = 0"
    assert "ends" in td.plot.policy(result.q.sel(seed=1, alpha=0.5), env).get_xlabel()
    with pytest.raises(ValueError, match="all 3 of env's states"):
        td.plot.policy(result.isel(state=[0, 1]), env)


def test_a_batch_of_evaluated_policies_has_a_panel_each():
    env = td.envs.slippery_corridor(3, slip=0, gamma=0.5)
    left, right = td.plot.policy(td.evaluate(env, [[0, 0, 0], [1, 1, 1]]), env)
    assert [ax.images[0].get_array()[0, 0] for ax in (left, right)] == pytest.approx([-2, -1.5])


@pytest.mark.parametrize("plot", PLOTS[:2])
def test_ylim_gives_a_linear_scale(plot):
    result = td.sweep(CLIFF, alpha=[0.001, 0.4, 0.5, 0.6], episodes=200, seeds=9)
    assert plot(result).get_yscale() == "symlog"
    ax = plot(result, ylim=(-100, 0))
    assert (ax.get_yscale(), ax.get_ylim()) == ("linear", (-100, 0))
    assert "log" not in ax.get_ylabel()
