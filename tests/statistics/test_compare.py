import numpy as np
import pytest
from made_up import hall_and_student, made_up, noise

import fasttd as td


@pytest.fixture
def result():
    return made_up(noise(2, 3, 12, 20), algorithm=["sarsa", "q_learning"], alpha=[0.1, 0.5, 0.9])


def test_comparison_is_paired_by_seed(result):
    scores = result.returns.sel(alpha=0.5).mean("episode").values
    row = td.compare(result, algorithm=("q_learning", "sarsa")).loc[0.5]
    expected = hall_and_student(scores[1] - scores[0])
    assert row[["ci_low", "ci_high"]].tolist() == pytest.approx(expected)
    both = td.compare(result, algorithm=("sarsa", "q_learning"), alpha=(0.1, 0.9))
    gap = result.returns[0, 0] - result.returns[1, 2]
    assert both["difference"].item() == pytest.approx(gap.mean())


def test_two_results_are_paired_by_label(result):
    first = result.sel(algorithm="sarsa", seed=[5, 4, 3, 2]).returns + 7
    second = result.sel(algorithm="sarsa", seed=[3, 5, 9, 4], alpha=[0.9, 0.5])
    table = td.compare(first, second)
    assert sorted(table.index) == [0.5, 0.9]
    np.testing.assert_allclose(table[["difference", "std", "pairs"]], [[7, 0, 3]] * 2, atol=1e-12)


def test_bad_comparisons_are_refused(result):
    for others, pairs, error, message in [
        ([], {}, TypeError, "either two results"),
        ([], {"alpha": 0.1}, TypeError, "alpha must be a pair"),
        ([], {"alpha": (0.1, 0.2)}, ValueError, "alpha has no value 0.2"),
        ([], {"gamma": (0, 1)}, ValueError, "not 'gamma'"),
        ([result.assign_coords(seed=result.seed + 50)], {}, ValueError, "share no seed"),
        ([result.sel(episode=slice(1, 10))], {}, ValueError, "1 to 20.* 1 to 10"),
        ([result.rename(returns="regret")], {}, ValueError, "returns .* regret"),
    ]:
        with pytest.raises(error, match=message):
            td.compare(result, *others, **pairs)


def test_results_of_different_environments_are_compared_only_on_request():
    near, far = (td.sweep(td.MDP.from_grid(text), episodes=5, seeds=9) for text in ("SG", "S..G"))
    for first, second in (near, far), (near.returns, far.returns), (near, far.returns):
        with pytest.raises(ValueError, match="different environments"):
            td.compare(first, second)
    gap = (near.returns - far.returns).mean()
    assert td.compare(near, far.drop_attrs())["difference"].item() == pytest.approx(gap)
    assert td.compare(near, near.returns)["difference"].item() == 0


@pytest.mark.parametrize("measure", ["regret", "q_error", "rms_error"])
def test_a_measure_on_the_scale_of_gamma_is_not_compared_across_it(measure):
    result = made_up(noise(2, 2, 3, 1), measure, gamma=[0.5, 0.9], alpha=[0.1, 0.5])
    low, high = result.sel(gamma=0.5), result.sel(gamma=0.9)
    for sides, pairs in ([result], {"gamma": (0.5, 0.9)}), ([low, high], {}), ([result, low], {}):
        with pytest.raises(ValueError, match=f"{measure} cannot be compared across gamma"):
            td.compare(*sides, **pairs)
    assert td.compare(result, alpha=(0.1, 0.5)).index.tolist() == [0.5, 0.9]
    assert len(td.compare(result.rename({measure: "returns"}), gamma=(0.5, 0.9))) == 2
