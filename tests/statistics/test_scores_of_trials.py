"""Lists of trials, and grids with settings that were never run."""

import numpy as np
import pytest
import xarray as xr
from made_up import made_up, noise, of_trials

import fasttd as td

TRIALS = {
    "algorithm": ["sarsa"] * 3 + ["q_learning"] * 4,
    "alpha": [0.1, 0.2, 0.4, 0.2, 0.4, 0.6, 0.8],
}
MEANS = np.array([1, 2, 9, 3, 4, 6, 5.0])
RESULT = of_trials(MEANS[:, None, None] + 0.01 * noise(7, 10, 4), TRIALS)
UNSTACKED = RESULT.set_index(trial=list(TRIALS)).unstack()
JOINED = xr.concat(
    [
        RESULT.isel(trial=rows)
        .swap_dims(trial="alpha")
        .drop_vars([*TRIALS.keys() - {"alpha"}, "trial"])
        .expand_dims(algorithm=[name])
        for name, rows in {"sarsa": slice(3), "q_learning": slice(3, 7)}.items()
    ],
    "algorithm",
    join="outer",
)
FORMS = pytest.mark.parametrize(
    "result", [RESULT, UNSTACKED, JOINED], ids=["trials", "unstacked", "joined"]
)


@FORMS
def test_a_summary_has_a_row_for_each_setting_that_was_run(result):
    table = td.summarize(result).reset_index().set_index(list(TRIALS))
    expected = dict(zip(zip(*TRIALS.values(), strict=True), MEANS, strict=True))
    assert table["mean"].round().to_dict() == expected
    assert "no_score" not in table
    assert not table["diverged"].any()


@FORMS
def test_best_names_the_winner_of_each_algorithm_and_its_own_edges(result):
    table = td.best(result, over="alpha")
    assert table["alpha"].to_dict() == {"sarsa": 0.4, "q_learning": 0.6}
    assert table["on_edge"].to_dict() == {"sarsa": True, "q_learning": False}
    assert table["failed"].tolist() == [0, 0]
    row = td.best(result).iloc[0]
    assert row[["algorithm", "alpha", "on_edge", "win_rate", "failed"]].tolist() == [
        "sarsa",
        0.4,
        True,
        1,
        0,
    ]


def test_a_setting_that_diverged_has_still_failed():
    result = RESULT.copy(deep=True)
    result.returns[2], result.diverged[2] = np.nan, True
    for each in result, result.set_index(trial=list(TRIALS)).unstack():
        assert td.best(each)[["alpha", "failed"]].iloc[0].tolist() == [0.6, 1]
        assert td.summarize(each)["diverged"].sum() == 10


@FORMS
def test_settings_are_compared_where_both_were_run(result):
    table = td.compare(result, algorithm=("sarsa", "q_learning")).reset_index()
    assert table.set_index("alpha")["difference"].round().to_dict() == {0.2: -1, 0.4: 5}


def test_trials_that_share_nothing_are_compared_by_number():
    result = RESULT.sel(trial=[0, 5])
    with pytest.raises(ValueError, match=r"agree in alpha; .* trial=\(first, second\)"):
        td.compare(result, algorithm=("sarsa", "q_learning"))
    assert td.compare(result, trial=(0, 5))["difference"].round().item() == -5


def test_other_axes_cross_with_trials():
    means = np.array([[1, 5], [2, 4], [3, 0]])[..., None, None]
    trials = {"alpha": [0.1, 0.3, 0.2], "sigma": [np.nan, 1, 0]}
    result = of_trials(means + np.zeros((4, 2)), trials, epsilon=[0.1, 0.2])
    assert td.summarize(result)["alpha"].tolist() == [0.1, 0.1, 0.3, 0.3, 0.2, 0.2]
    table = td.best(result, over="trial")
    assert table[["trial", "alpha"]].to_numpy().tolist() == [[2, 0.2], [0, 0.1]]
    assert td.best(result, over="epsilon")["epsilon"].tolist() == [0.2, 0.2, 0.1]
    assert len(td.best(result, over="alpha")) == 6
    assert td.compare(result, epsilon=(0.1, 0.2))["alpha"].tolist() == trials["alpha"]


def test_a_column_of_discounts_is_not_ranked_by_regret():
    result = made_up(noise(4, 3, 2), "regret", trial=range(4))
    result = result.assign_coords(
        gamma=("trial", [0.5, 0.5, 0.9, 0.9]), alpha=("trial", [1, 2, 1, 2])
    )
    for over in None, "gamma":
        with pytest.raises(ValueError, match="cannot rank one gamma"):
            td.best(result, over)
    assert td.best(result, "alpha").index.tolist() == [0.5, 0.9]
