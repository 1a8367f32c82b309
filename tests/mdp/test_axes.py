import numpy as np
import pandas as pd
import pytest
import xarray as xr

import fasttd as td

AGES, MOVES = ["young", "middle", "old"], ["wait", "cut"]
P = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3])
R = np.array([[0, 0], [0, 1], [4, 2]])
FOREST = [26.244, 29.484, 33.484]  # As pymdptoolbox publishes it.
PAIRS = pd.MultiIndex.from_product([MOVES, AGES], names=["action", "state"])
NAMED = {"state_labels": AGES, "action_labels": MOVES}


def shuffled(values, rows, columns):
    return pd.DataFrame(values, rows, columns).sort_index().sort_index(axis="columns")


def in_xarray(values, **coords):
    return xr.DataArray(values, list(coords.items())).sortby(list(coords))


@pytest.mark.parametrize(
    ("moves", "rewards", "labels"),
    [
        (P, shuffled(R, AGES, MOVES), NAMED),
        (P, shuffled(R, AGES, MOVES).rename_axis("state").T, NAMED),
        (P, pd.DataFrame(R).iloc[::-1, ::-1], {}),
        (P, pd.DataFrame(R), NAMED),
        (P, in_xarray(R.T, action=MOVES, state=AGES), NAMED),
        ([shuffled(each, AGES, AGES) for each in P], R, NAMED),
        ([pd.DataFrame(each, AGES, AGES).iloc[:, ::-1] for each in P], R, {}),
        (shuffled(P.reshape(6, 3), PAIRS, AGES), pd.Series(R.T.ravel(), PAIRS), NAMED),
        (in_xarray(P, action=MOVES, state=AGES, next=AGES), R, NAMED),
    ],
)
def test_matrices_are_read_by_their_labels(moves, rewards, labels):
    env = td.MDP.from_matrices(moves, rewards, gamma=0.9, **labels)
    np.testing.assert_allclose(td.solve(env).v, FOREST)


def test_figures_of_states_are_read_by_their_labels():
    def backwards(values):
        return pd.Series(values).iloc[::-1]

    env = td.MDP.from_matrices(
        np.eye(3)[[[1, 2], [1, 1], [2, 2]]],
        backwards([-0.04, -1, 1]),
        terminal=backwards([False, True, True]),
        pay_terminal=True,
        start=backwards([1.0, 0, 0]),
    )
    assert td.solve(env).start_value == pytest.approx(0.96)


def test_arrays_follow_the_first_table_that_has_names():
    next_state = pd.DataFrame({"stay": [0, 1], "go": [1, 1]})
    env = td.MDP(next_state, pd.DataFrame({"go": [0, 0], "stay": [1, 0]}), gamma=0.5)
    np.testing.assert_allclose(td.solve(env).v, [2, 0], atol=1e-8)
    with pytest.raises(ValueError, match=r"reward has the actions \['go', 'rest'\].*Labels decide"):
        td.MDP(next_state, pd.DataFrame({"go": [0, 0], "rest": [1, 0]}))
