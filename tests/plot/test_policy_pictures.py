import matplotlib.pyplot as plt
import numpy as np
import pytest
from made_up import made_up

import fasttd as td

CLIFF = td.envs.cliff_walking()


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


def test_an_evaluated_policy_is_not_drawn_with_the_arrows_of_another():
    always_left = td.evaluate(CLIFF, [3] * 48, gamma=0.5)
    ax = td.plot.policy(always_left, CLIFF)
    assert not ax.collections
    assert not ax.lines
    assert ax.get_title() == "values of the policy evaluated"
    assert "greedy" in td.plot.policy(always_left.q, CLIFF).get_xlabel()


def test_values_are_not_drawn_on_another_environment_of_the_same_size():
    firm, slippery = (td.MDP.from_grid("S..G", slip) for slip in (0, 0.2))
    for result in td.solve(firm), td.sweep(firm, episodes=1, record="q").q:
        with pytest.raises(ValueError, match="not the environment"):
            td.plot.policy(result, slippery)


def marks(figure, kind):
    return [each for ax in figure.axes for each in ax.lines if each.get_gid() == kind]


@pytest.mark.parametrize("place", [None, lambda: plt.subplots()[1], lambda: plt.axes((0, 0, 1, 1))])
def test_a_problem_without_a_map_is_drawn_by_state(place):
    """Bold play wins from 25, 50 and 75 with chances 0.4², 0.4 and 0.4 + 0.6 · 0.4."""
    env = td.envs.gambler()
    ax = td.plot.policy(td.solve(env), env, ax=place and place())
    ax.figure.draw_without_rendering()
    (values,), (actions,) = marks(ax.figure, "values"), marks(ax.figure, "actions")
    assert values.get_xdata().tolist() == list(range(1, 100))
    assert values.get_ydata()[[24, 49, 74]] == pytest.approx([0.16, 0.4, 0.64])
    assert dict(actions.get_xydata())[50] == 50
    assert actions.axes.bbox.y1 < values.axes.bbox.y0


def test_states_and_actions_keep_their_names_and_every_tied_action_is_marked():
    names = {"state_labels": ["$home$", "work"], "action_labels": ["bus", "bike", "walk"]}
    env = td.MDP([[1] * 3, [0] * 3], [[1, 1, 0], [0, 0, 1]], gamma=0, **names)
    figure = td.plot.policy(td.solve(env).q, env).figure
    figure.draw_without_rendering()
    (actions,) = marks(figure, "actions")
    assert actions.get_xydata().tolist() == [[0, 0], [0, 1], [1, 2]]
    assert [each.get_text() for each in actions.axes.get_yticklabels()] == names["action_labels"]
    assert [each.get_text() for each in actions.axes.get_xticklabels()] == [r"\$home\$", "work"]


def test_predicted_values_are_drawn_without_actions():
    env = td.envs.random_walk()
    result = td.predict(env, [0] * 5, alpha=[0.1, 0.2], episodes=10)
    figure = td.plot.policy(result, env)[0].figure
    drawn = [each.get_ydata() for each in marks(figure, "values")]
    np.testing.assert_equal(drawn, result.v.sel(seed=0).to_numpy())
    assert len(figure.axes) == 2


def test_states_that_are_tuples_lie_on_a_plane():
    states = [(x, 10 * y, "odd" if x > 3 else "even") for y in range(4) for x in range(6)]
    states = sorted(states, key=lambda state: state[2])
    # One step ends it. Action 0 pays x + y and action 1 pays 3, so they tie where x + y is 3.
    rewards = [[x + y / 10, 3] for x, y, _ in states]
    env = td.MDP(
        np.zeros((24, 2), int),
        rewards,
        terminated=True,
        start=np.ones(24) / 24,
        state_labels=states,
    )
    ax = td.plot.policy(td.solve(env)[["q"]], env)
    values, actions = (each.images[0].get_array() for each in ax.figure.axes if each.images)
    sums = np.add.outer(np.arange(4), [0, 1, 2, 3, np.nan, 4, 5])
    np.testing.assert_allclose(values.filled(np.nan), np.maximum(sums, 3))
    expected = np.select([sums > 3, sums < 3, sums == 3], [0, 1, -1], np.nan)
    np.testing.assert_array_equal(actions.filled(np.nan), expected)
    assert [ax.xaxis.get_major_formatter()(place) for place in (3, 4, 5)] == ["3", "", "4"]
    assert ax.yaxis.get_major_formatter()(2) == "20"
    assert [text.get_text() for text in ax.texts] == ["even", "odd"]
