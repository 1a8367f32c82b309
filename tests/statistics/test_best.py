import numpy as np
import pytest
import xarray as xr
from made_up import made_up, noise
from scipy import stats

import fasttd as td

NAN = np.nan


def test_best_knows_the_direction_and_the_edges():
    values = np.add.outer([[1, 3, 2], [1, 2, 3]], np.zeros((4, 1)))
    axes = {"algorithm": ["a", "b"], "alpha": [0.1, 0.5, 0.9]}
    returns, lengths = made_up(values, **axes), made_up(values, "lengths", **axes)
    shown = ["alpha", "on_edge"]
    assert td.best(returns, "alpha")[shown].values.tolist() == [[0.5, False], [0.9, True]]
    assert td.best(lengths, "alpha")["alpha"].tolist() == [0.1, 0.1]
    assert td.best(lengths, "alpha", maximize=True)["alpha"].tolist() == [0.5, 0.9]
    assert not td.best(returns, ["algorithm"])["on_edge"].any()
    assert td.best(returns.sel(alpha=0.9), "alpha")[shown].values.tolist() == [[0.9, False]] * 2
    mixed = returns.assign_coords(alpha=["0.1", "0.5", "linear(1, 0)"])
    assert td.best(mixed, "alpha")["on_edge"].tolist() == [True, False]
    with pytest.raises(ValueError, match=r"over must be one of .* not 'beta'"):
        td.best(returns, "beta")
    with pytest.raises(ValueError, match="maximize=True or False"):
        td.best(returns.returns.rename("mine"))


@pytest.mark.parametrize("seeds", [200, 20_000])
def test_win_rate_is_the_chance_that_a_resampled_lead_is_positive(seeds):
    """A paired lead of one standard error survives with probability Φ(1)."""
    shared, own = noise(2, seeds)
    lead = stats.zscore(own) + seeds**-0.5
    result = made_up(np.array([100 * shared, 100 * shared + lead])[..., None], alpha=[0.1, 0.5])
    rate = td.best(result)["win_rate"].item()
    assert rate == pytest.approx(stats.norm.cdf(1), abs=0.045)  # Four standard errors.
    assert rate == td.best(result)["win_rate"].item()


def test_equal_settings_share_their_wins():
    result = made_up(np.tile(noise(30, 2), (5, 1, 1)), alpha=range(5))
    assert td.best(result)["win_rate"].item() == pytest.approx(1 / 5)


def test_a_tie_of_everything_has_no_winner_and_says_what_would_give_one():
    """Every episode of the maze pays 1, however long it takes."""
    result = td.sweep(td.envs.dyna_maze(), planning_steps=[0, 5, 50], episodes=10, seeds=10)
    row = td.best(result).iloc[0]
    assert np.isnan(row["planning_steps"])
    assert row[["mean", "tied", "told_apart_by", "on_edge"]].tolist() == [1, 3, "lengths", False]
    assert td.best(result.returns)["told_apart_by"].item() == "lengths, if recorded"
    by_length = td.best(result, measure="lengths")
    assert by_length["planning_steps"].item() > 0
    assert "tied" not in by_length


def test_each_row_reports_its_own_tie():
    rows = [[0.1 + 0.2, 0.3, 0.3], [0, 2, 2], [1, 1, 0], [0, 0, 1]]
    axes = {"algorithm": list("abcd"), "alpha": [0.1, 0.5, 0.9]}
    result = made_up(np.reshape(rows, (4, 3, 1, 1)), **axes)
    result["lengths"] = result.returns * 0 + xr.DataArray([5, 7, 7], dims="alpha")
    result["regret"] = result.returns * 0
    table = td.best(result, "alpha")
    np.testing.assert_equal(table["alpha"].to_numpy(), [NAN, 0.5, 0.1, 0.9])
    assert table["tied"].tolist() == [3, 2, 2, 1]
    assert table["told_apart_by"].tolist() == ["lengths", "nothing", "lengths", ""]


@pytest.mark.parametrize("measure", ["regret", "q_error", "rms_error"])
def test_a_measure_on_the_scale_of_gamma_does_not_rank_it(measure):
    result = made_up(noise(2, 2, 3, 1), measure, gamma=[0.5, 0.9], alpha=[0.1, 0.5])
    as_rows = result.sel(gamma=xr.DataArray([0.5, 0.9], dims="trial"))
    for given, over in (result, None), (result, "gamma"), (as_rows, "trial"):
        with pytest.raises(ValueError, match=f"{measure} cannot rank one gamma"):
            td.best(given, over)
    assert td.best(result, "alpha").index.tolist() == [0.5, 0.9]
    assert td.best(result.sel(gamma=[0.9]))["gamma"].item() == 0.9
    assert "gamma" in td.best(result.rename({measure: "returns"}))
