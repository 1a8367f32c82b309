"""Making features, and reading those that a user gives."""

import itertools

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import sparse

import fasttd as td
from fasttd.features import checked_features, fourier, groups, tiles

CHAIN = td.MDP([[1], [2], [2]], 0, legal=[[True], [True], [False]], terminated=[[0], [1], [1]])
NAMED = td.MDP([[1], [2], [0]], 0, state_labels=["a", "b", "c"])
TABLE = np.array([[1.0, 0], [0, 2], [3, 4]])


@pytest.mark.parametrize(
    ("n_states", "n_groups"), [(1000, 10), (1000, 20), (49, 7), (5, 5), (3, 1)]
)
def test_groups_of_a_row_are_equal(n_states, n_groups):
    expected = np.eye(n_groups).repeat(n_states // n_groups, axis=0)
    np.testing.assert_array_equal(groups(n_states, n_groups).toarray(), expected)


def test_an_environment_gives_its_cells_or_labels():
    blocks = groups(td.envs.cliff_walking(), [2, 3]).toarray().argmax(1).reshape(4, 12)
    np.testing.assert_array_equal(blocks, np.kron([[0, 1, 2], [3, 4, 5]], np.ones((2, 4))))
    labelled = td.MDP([[1], [2], [0]], 0, state_labels=[9.0, 0.0, 1.0])
    assert groups(labelled, 2).toarray().argmax(1).tolist() == [1, 0, 0]


def test_two_states_share_a_tile_for_each_tiling_with_no_border_between_them():
    points = np.random.default_rng(0).uniform([0, -5], [2, 5], (60, 2))
    features = tiles(points, 8, [4, 5], bounds=([0, -5], [2, 5]))
    shared = np.zeros((60, 60))
    for k in range(8):
        across = np.arange(-9, 9) * 0.5 - k * 0.5 / 8
        up = -5 + np.arange(-9, 9) * 2 - 3 * k * 2 / 8
        tile = 100 * np.digitize(points[:, 0], across) + np.digitize(points[:, 1], up)
        shared += tile[:, None] == tile
    np.testing.assert_array_equal((features @ features.T).toarray(), shared)
    assert features.sum(axis=0).min() >= 1


def test_many_dimensions_need_no_more_features_than_states():
    points = np.random.default_rng(0).random((50, 40))
    assert tiles(points, 4, 10**9).shape == (50, 200)


def test_fourier_features_are_the_cosines():
    points = np.random.default_rng(0).uniform(1, 3, (9, 2))
    frequencies = np.array(list(itertools.product(range(3), range(4))))
    expected = np.cos(np.pi * (points - 1) / 2 @ frequencies.T)
    np.testing.assert_allclose(fourier(points, [2, 3], bounds=(1, 3)), expected, atol=1e-14)
    np.testing.assert_array_equal(fourier([7, 7], 1), np.ones((2, 2)))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: groups(10, 0), "n_groups must be at least 1"),
        (lambda: groups(0, 2), "count of states"),
        (lambda: groups(10, 2.5), "n_groups must be a whole number"),
        (lambda: groups(NAMED, 2), "not all numbers"),
        (lambda: tiles([[0, 1], [1, np.nan]], 2, 2), "points is nan at state 1, dimension 1"),
        (lambda: tiles(np.eye(2), 2, [2, 2, 2]), "n_tiles .* 2 dimensions"),
        (lambda: tiles(np.ones((2, 2, 2)), 2, 2), r"points has shape \(2, 2, 2\)"),
        (lambda: tiles(5, 2, 2, bounds=(0, 3)), "points is 4.0 at state 4.*outside bounds"),
        (lambda: tiles(5, 2, 2, bounds=(9, 0)), "low below high"),
        (lambda: tiles(10**4, 10**9, 2), "GB of memory"),
        (lambda: fourier(np.eye(30), 9), "GB of memory"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


@pytest.mark.parametrize(
    "given",
    [
        TABLE.astype(int).tolist(),
        TABLE.astype(np.float32),
        *(sparse.coo_matrix(TABLE).asformat(form) for form in ("coo", "csc", "lil", "dok", "dia")),
        pd.DataFrame(TABLE[::-1], index=[*"cba"], columns=["x", "y"]),
        xr.DataArray(TABLE[::-1].T, {"state": [*"cba"]}, ("basis", "state")),
        xr.DataArray(TABLE[::-1], {"place": [*"cba"]}, ("place", "basis")),
    ],
    ids=lambda given: type(given).__name__,
)
def test_every_container_gives_the_same_matrix(given):
    matrix = checked_features(given, NAMED)
    assert (type(matrix), matrix.dtype) == (sparse.csr_array, np.float64)
    assert (matrix.data.tolist(), matrix.indices.tolist()) == ([1, 2, 3, 4], [0, 1, 0, 1])


def test_an_untidy_matrix_is_tidied_in_a_copy():
    given = sparse.csr_array(([0.0, 1, 1, 1, 4, 3], [1, 0, 1, 1, 1, 0], [0, 2, 4, 6]))
    matrix = checked_features(given, NAMED)
    assert (matrix.data.tolist(), matrix.indices.tolist()) == ([1, 2, 3, 4], [0, 1, 0, 1])
    assert given.data.tolist() == [0, 1, 1, 1, 4, 3]


def test_labels_may_omit_a_state_with_no_action():
    matrix = checked_features(pd.DataFrame({"x": [5, 4]}, index=[1, 0]), CHAIN)
    assert matrix.toarray().tolist() == [[4], [5], [0]]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (TABLE.T, r"features has shape \(2, 3\).*3 states.*transpose"),
        (TABLE[:, 0], r"features has shape \(3,\)"),
        (TABLE[:, :0], r"features has shape \(3, 0\)"),
        (np.where(TABLE == 3, np.inf, TABLE), "features is inf at state 'c', feature 0"),
        (sparse.csc_array(np.where(TABLE == 2, np.nan, TABLE)), "is nan at state 'b', feature 1"),
        (pd.DataFrame({"x": [1, None, 2]}, index=[*"abc"]), "is nan at state 'b', feature 0"),
        (pd.DataFrame(TABLE, index=[*"abz"]), "features has the state 'z'"),
        (sparse.csr_array(TABLE * 1j), "features must hold real numbers"),
        (sparse.csr_array(([1.0], [9], [0, 1, 1, 1]), shape=(3, 2)), "not a valid sparse"),
        (TABLE * 0, "features is 0 everywhere"),
        ("tiles", "features must hold numbers"),
    ],
)
def test_bad_features_are_named_with_the_place(given, message):
    with pytest.raises((TypeError, ValueError), match=message):
        checked_features(given, NAMED)
