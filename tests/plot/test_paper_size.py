"""Every picture fits a column of a paper, however it came by that size."""

import json

import matplotlib.pyplot as plt
import pytest
from made_up import made_up, noise

import fasttd as td

CLIFF = td.envs.cliff_walking()
COLUMN = (3.3, 2.5)
GAMBLER = td.envs.gambler()
AXES = {
    "algorithm": ["q_learning", "sarsa", "expected_sarsa"],
    "alpha": [0.1, 0.3, 0.5, 0.7, 0.9],
    "epsilon": [0.05, 0.1],
}
RESULT = made_up(noise(3, 5, 2, 1000, 20) - 30, **AXES).assign_coords(gamma=1)
RESULT.attrs["settings"] = json.dumps(AXES | {"gamma": 1, "window": 1, "max_steps": None})
PICTURES = {
    "curves": lambda ax: td.plot.learning_curves(RESULT.sel(alpha=0.5, epsilon=0.1), CLIFF, ax=ax),
    "sensitivity": lambda ax: td.plot.sensitivity(RESULT.sel(epsilon=0.1), ax=ax),
    "heatmap": lambda ax: td.plot.heatmap(RESULT.sel(algorithm="expected_sarsa"), ax=ax),
    "map": lambda ax: td.plot.policy(td.solve(CLIFF), CLIFF, ax=ax),
    "by state": lambda ax: td.plot.policy(td.solve(GAMBLER), GAMBLER, ax=ax),
}


def on_own_axes(draw):
    return draw(plt.subplots(figsize=COLUMN, layout="constrained")[1])


def tightened_afterwards(draw):
    ax = draw(plt.subplots(figsize=COLUMN)[1])
    ax.figure.tight_layout()
    return ax


def resized(draw):
    ax = draw(None)
    ax.figure.set_size_inches(COLUMN)
    return ax


def by_style(draw):
    with plt.rc_context({"figure.figsize": COLUMN}):
        return draw(None)


def assert_within(box, figure):
    assert figure.bbox.padded(1).contains(*box.min)
    assert figure.bbox.padded(1).contains(*box.max)


@pytest.mark.parametrize("sized", [on_own_axes, tightened_afterwards, resized, by_style])
@pytest.mark.parametrize("picture", PICTURES)
def test_words_stay_inside_and_off_the_data(picture, sized):
    ax = sized(PICTURES[picture])
    figure = ax.figure
    figure.draw_without_rendering()
    assert figure.get_figwidth() == COLUMN[0]
    assert ax.title.get_window_extent().height < 0.12 * COLUMN[1] * figure.dpi
    assert ax.bbox.width > 0.45 * figure.bbox.width
    for text in ax.title, ax.xaxis.label, ax.yaxis.label:
        if text.get_text():
            assert_within(text.get_window_extent(), figure)
    legends = [*figure.legends, *filter(None, [ax.get_legend()])]
    assert len(legends) == (picture in ("curves", "sensitivity"))
    for legend in legends:
        assert_within(legend.get_window_extent(), figure)
        assert legend.get_window_extent().y1 <= ax.xaxis.label.get_window_extent().y0


def test_a_figure_with_no_layout_still_has_room_for_the_legend():
    ax = PICTURES["curves"](plt.subplots()[1])
    ax.figure.draw_without_rendering()
    assert_within(ax.get_legend().get_window_extent(), ax.figure)


def test_numbers_shrink_to_fit_their_cells():
    ax = PICTURES["map"](None)
    ax.figure.set_size_inches(4.5, 2)
    ax.figure.draw_without_rendering()
    assert max(text.get_window_extent().width for text in ax.texts) < ax.bbox.width / 12
