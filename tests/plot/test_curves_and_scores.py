import matplotlib.pyplot as plt
import numpy as np
import pytest
from made_up import hall_and_student, made_up, noise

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
    expected = hall_and_student(runs[:, 8:16].mean(axis=1), 0.9)
    assert band_at(ax, 16) == pytest.approx(expected)
    assert ax.get_title() == "α = 0.1, ε = 0.2; 8 runs, 90% CI"
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Episode (means of 8)", "Return per episode")


def test_the_spread_holds_the_middle_runs():
    values = np.random.default_rng(0).permutation(np.arange(1, 101))
    result = made_up(np.tile(values[:, None], 3))
    ax = td.plot.learning_curves(result, band="spread", confidence=0.8)
    assert band_at(ax, 2) == (11, 90)
    assert "100 runs, middle 80%" in ax.get_title()
    assert not td.plot.learning_curves(result, band=None).collections


def test_a_long_curve_is_averaged_and_says_so():
    ax = td.plot.learning_curves(made_up([np.arange(5000)], window=2))
    np.testing.assert_allclose(ax.lines[0].get_ydata(), np.arange(2, 5000, 5))
    assert ax.get_xlabel() == "Episode (means of 10)"


def test_only_values_that_dwarf_the_rest_make_a_scale_logarithmic():
    early = td.plot.learning_curves(made_up([[-2000, -200, -50, -30, -20, -21, -20]]))
    assert (early.get_yscale(), early.get_ylabel()) == ("symlog", "Return per episode\n(log scale)")
    assert early.get_ylim()[0] < -2000 < -20 < early.get_ylim()[1] < 0
    assert td.plot.learning_curves(made_up([[0, 0, 0.2, 0.7, 0.7]])).get_yscale() == "linear"


def test_failed_and_infinite_runs_are_marked_and_not_dropped():
    result = made_up([[[1, 1, 1], [INF, 3, NAN]]], "regret", algorithm=["sarsa"])
    ax = td.plot.learning_curves(result)
    np.testing.assert_equal(line(ax, "SARSA").get_ydata(), [NAN, 2, NAN])
    marks = {each.get_marker(): each.get_xdata() for each in ax.lines if len(each.get_xdata()) == 1}
    assert marks == {"^": [1], "x": [3]}
    assert len(legend(ax)) == 3


def test_sensitivity_draws_the_summary_in_order(result):
    ax = td.plot.sensitivity(result, episodes=slice(5, 20))[1]
    summary = td.summarize(result.sel(algorithm="sarsa", epsilon=0.2), episodes=slice(5, 20))
    np.testing.assert_allclose(
        line(ax, "SARSA").get_xydata(), summary["mean"].sort_index().reset_index()
    )
    assert band_at(ax, 0.9) == pytest.approx(summary.loc[0.9, ["ci_low", "ci_high"]].tolist())
    assert ax.get_title() == "ε = 0.2"


@pytest.mark.parametrize(("measure", "corner"), [("returns", (0.5, -0.5)), ("regret", (-0.5, 0.5))])
def test_heatmap_outlines_the_best_setting(measure, corner):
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
        (td.plot.learning_curves, {"env": "cliff"}, TypeError, "env must be a fasttd.MDP"),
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


@pytest.mark.parametrize("plot", PLOTS[:2])
def test_ylim_gives_a_linear_scale(plot):
    result = td.sweep(CLIFF, alpha=[0.001, 0.4, 0.5, 0.6], episodes=200, seeds=9)
    assert plot(result).get_yscale() == "symlog"
    ax = plot(result, ylim=(-100, 0))
    assert (ax.get_yscale(), ax.get_ylim()) == ("linear", (-100, 0))
    assert "log" not in ax.get_ylabel()


@pytest.mark.parametrize("measure", ["regret", "q_error", "never_ends"])
def test_snapshots_are_not_called_means(measure):
    result = made_up(np.zeros((2, 3, 6)), measure, window=10, alpha=[0.1, 0.5])
    assert td.plot.learning_curves(result).get_xlabel() == "Episode (a snapshot every 10)"
    smoothed = td.plot.learning_curves(result, smooth=30)
    assert smoothed.get_xlabel() == "Episode (3 snapshots averaged)"
    assert "episodes 10 to 60 (every 10)" in td.plot.sensitivity(result).get_title()


def test_a_problem_that_never_ends_is_drawn_by_its_reward_per_step():
    env = td.envs.garnet()
    result = td.sweep(env, steps=200, seeds=5)
    for ax in td.plot.learning_curves(result), td.plot.learning_curves(result, env):
        assert ax.get_ylabel() == "Reward per step"
        np.testing.assert_allclose(ax.lines[0].get_ydata(), result.rewards.mean("seed"))


def test_a_heatmap_singles_out_no_setting_that_best_would_not():
    axes = {"alpha": [0.1, 0.5], "gamma": [0.5, 0.9]}
    two_tie = made_up(np.reshape([1, 0, 0, 1], (2, 2, 1, 1)), **axes)
    assert len(td.plot.heatmap(two_tie).patches) == 2
    for result, remark in [
        (made_up(np.ones((2, 2, 1, 1)), **axes), "all tie"),
        (two_tie.rename(returns="regret"), "not ranked across γ"),
    ]:
        ax = td.plot.heatmap(result)
        assert not ax.patches
        assert remark in ax.get_title()


def test_a_curve_that_diverges_leaves_room_for_one_that_converges():
    curves = np.array([np.geomspace(1, 1e18, 50), np.geomspace(1, 0.01, 50)])[:, None]
    ax = td.plot.learning_curves(made_up(curves, "value_error", alpha=[0.1, 0.5]))
    low, high = ax.transData.transform([(1, 0.01), (1, 1)])[:, 1]
    assert high - low > 0.05 * ax.bbox.height
