import copy
import pickle
import subprocess
import sys
import tracemalloc
import weakref

import numpy as np
import pytest
import xarray as xr
from plain_mdp import outcomes_of

import fasttd as td


def arrays(**changes):
    """Three states, two actions and two outcomes. `name=(index, value)` edits one entry."""
    given = {
        "next_state": np.tile([1.0, 2.0], (3, 2, 1)),
        "reward": np.arange(12.0).reshape(3, 2, 2),
        "probability": np.full((3, 2, 2), 0.5),
        "terminated": np.zeros((3, 2, 2)),
        "reward_sd": np.ones((3, 2, 2)),
        "legal": np.ones((3, 2)),
    }
    for name, change in changes.items():
        if isinstance(change, tuple):
            given[name][change[0]] = change[1]
        else:
            given[name] = change
    return given


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"probability": ((2, 1, 0), 0.575)}, "totals 1.075 at state 2, action 1"),
        ({"probability": ((1, 0), [1.25, -0.25])}, "probability is -0.25 at state 1, action 0"),
        ({"probability": ((1, 1), 0)}, "totals 0 at state 1, action 1"),
        ({"probability": 0}, "totals 0 at state 0, action 0"),
        ({"probability": ((1, 1), 1e308)}, "totals inf at state 1, action 1"),
        ({"probability": ((0, 1, 1), np.nan)}, "probability is nan at state 0, action 1"),
        ({"probability": None}, "probability is needed"),
        ({"reward": ((2, 0, 1), np.nan)}, "reward is nan at state 2, action 0"),
        ({"reward": ((2, 0, 1), -np.inf)}, "reward is -inf at state 2, action 0"),
        ({"reward": [1, 2]}, r"reward has shape \(2,\)"),
        ({"reward": np.zeros((2, 3))}, r"reward has shape \(2, 3\)"),
        ({"reward": [[1, 2], [3]]}, "reward must be a rectangular array"),
        ({"reward_sd": ((1, 1, 0), -1)}, "reward_sd is -1 at state 1, action 1"),
        ({"next_state": ((1, 1, 0), 3)}, "next_state is 3 at state 1, action 1"),
        ({"next_state": ((1, 1, 0), -1)}, "next_state is -1 at state 1, action 1"),
        ({"next_state": ((1, 1, 0), 1.5)}, "next_state is 1.5 at state 1, action 1"),
        ({"next_state": ((1, 1, 0), np.nan)}, "next_state is nan at state 1, action 1"),
        ({"next_state": np.full((3, 2, 2), 2**32)}, "next_state is 4294967296 at state 0"),
        ({"next_state": [0, 1]}, r"next_state must be .* shape \(2,\)"),
        ({"next_state": np.zeros((0, 2))}, "at least one of each"),
        ({"terminated": ((2, 1, 0), 0.5)}, "terminated is 0.5 at state 2, action 1, outcome 0"),
        ({"terminated": [False, False, True]}, r"terminated has shape \(3,\)"),
        ({"legal": ((2, 1), 2)}, "legal is 2.0 at state 2, action 1;"),
        ({"legal": (2, 0)}, "state 2 has no legal action, but state 0, action 0 enters"),
        ({"legal": (0, 0)}, "state 0 has no legal action, but is a start"),
        ({"start": 3}, "start must be at most 2, not 3"),
        ({"start": -1}, "start must be at least 0, not -1"),
        ({"start": [0, 1]}, "each of the 3 states"),
        ({"start": [0.5, 0.2, 0.2]}, "start totals 0.9"),
        ({"start": [1.5, -0.5, 0]}, "start is -0.5 at state 1"),
        ({"gamma": 1.01}, "gamma .* not 1.01"),
        ({"max_steps": 0}, "max_steps must be at least 1, not 0"),
        ({"state_labels": ["a", "b"]}, "state_labels must hold 3 labels, not 2"),
        ({"state_labels": [1, "1", 2]}, "states 0 and 1, 1 and '1', would both be labelled"),
        ({"action_labels": ["go", "go"]}, "actions 0 and 1"),
        ({"grid": td.envs.cliff_walking().grid}, "grid must be"),
        (
            {"reward": ((1, 1, 0), np.nan), "state_labels": [*"abc"], "action_labels": [*"xy"]},
            "at state 'b', action 'y'",
        ),
    ],
)
def test_a_bad_value_is_named_with_its_place(changes, message):
    with pytest.raises(ValueError, match=message):
        td.MDP(**arrays(**changes))


@pytest.mark.parametrize(
    "changes",
    [
        {"reward": "high"},
        {"reward": None},
        {"reward": 1j},
        {"next_state": np.ones((3, 2, 2), bool)},
        {"start": True},
        {"start": 0.5},
        {"gamma": "0.9"},
        {"state_labels": "abc"},
        {"action_labels": {"a", "b"}},
    ],
)
def test_a_bad_type_is_named(changes):
    with pytest.raises(TypeError, match=next(iter(changes))):
        td.MDP(**arrays(**changes))


def test_too_many_pairs_are_refused_before_any_is_read():
    with pytest.raises(ValueError, match="2,147,483,647, not 65,536 x 32,768"):
        td.MDP(np.broadcast_to(0, (2**16, 2**15)), 0)


def test_entries_that_cannot_happen_are_ignored_whatever_they_hold():
    junk = dict.fromkeys(["next_state", "reward", "terminated", "reward_sd"], ((0, 1), np.nan))
    masked = td.MDP(**arrays(legal=((0, 1), 0), probability=((0, 1), -7), **junk))
    assert masked.digest == td.MDP(**arrays(legal=((0, 1), 0))).digest
    padded = td.MDP([[[0, -1]]], [[[2, None]]], probability=[[[1, 0]]])
    assert outcomes_of(padded, 0, 0) == {(0, 2, False): 1}


def test_a_state_that_is_only_ever_the_end_needs_no_action():
    env = td.MDP([[1], [None]], -1, terminated=True, legal=[[True], [False]])
    assert env.outcomes.offsets.tolist() == [0, 1, 1]


def test_a_table_of_pairs_serves_every_outcome_when_all_sizes_are_equal():
    env = td.MDP(np.tile([0, 1], (2, 2, 1)), [[1, 2], [3, 4]], probability=[0.25, 0.75])
    assert outcomes_of(env, 1, 0) == {(0, 3, False): 0.25, (1, 3, False): 0.75}


def test_float32_rows_are_accepted_and_scaled_to_total_one():
    weights = np.random.default_rng(0).random((20, 3, 500), np.float32)
    weights /= weights.sum(axis=2, keepdims=True)
    env = td.MDP(np.zeros(weights.shape, int), np.float32(1), probability=weights)
    np.testing.assert_allclose(env.outcomes.probability.reshape(60, -1).sum(1), 1, rtol=1e-14)


def test_a_tiny_probability_keeps_its_weight():
    env = td.MDP([[[0, 0]]], [[[0, 1]]], probability=[1, 1e-30])
    assert outcomes_of(env, 0, 0)[0, 1, False] == 1e-30


def test_an_error_is_placed_correctly_in_a_large_problem():
    weights = np.ones((30_000, 2))
    weights[25_000, 1] = 0.5
    with pytest.raises(ValueError, match=r"totals 0\.5 at state 25000, action 1"):
        td.MDP(np.zeros(weights.shape, int), 0, probability=weights)


def test_noise_of_zero_is_no_noise():
    assert td.MDP([[0]], 0, reward_sd=0).outcomes.reward_sd is None


@pytest.mark.parametrize("clone", [lambda env: env, copy.deepcopy, pickle.dumps])
def test_it_is_immutable_and_shares_nothing_with_the_caller(clone):
    given = arrays(
        next_state=np.ones((3, 2, 2), np.int32),
        terminated=np.zeros((3, 2, 2), bool),
        legal=np.ones((3, 2), bool),
        start=np.array([0.5, 0.5, 0]),
    )
    original = td.MDP(**given)
    assert original.reachable.any()
    env = pickle.loads(clone(original)) if clone is pickle.dumps else clone(original)
    assert env.digest == original.digest
    for array in (*env.outcomes, env.legal, env.start, env.reachable, *env.coords.values()):
        assert array.flags.c_contiguous
        assert not array.flags.writeable
        assert not any(np.shares_memory(array, theirs) for theirs in given.values())
    assert all(theirs.flags.writeable for theirs in given.values())
    with pytest.raises(AttributeError, match="immutable"):
        env.gamma = 0.5
    with pytest.raises(AttributeError, match="immutable"):
        del env.start
    assert weakref.WeakKeyDictionary({env: 1})[env] == 1


def test_the_digest_follows_the_dynamics_the_shape_and_the_start():
    changes = [{}, {"start": 1}, {"legal": ((0, 0), 0)}, {"probability": ((0, 0), [0.4, 0.6])}]
    changes += [{name: ((1, 1, 1), 0)} for name in ("next_state", "reward", "reward_sd")]
    changes += [{"terminated": ((1, 1, 1), 1)}]
    assert len({td.MDP(**arrays(**change)).digest for change in changes}) == len(changes)
    fortran = {name: np.asfortranarray(value) for name, value in arrays().items()}
    assert td.MDP(**fortran, gamma=0.5).digest == td.MDP(**arrays()).digest


def test_reachable_agrees_with_a_plain_search():
    rng, endings = np.random.default_rng(1), set()
    for _ in range(50):
        next_state, ends = rng.integers(12, size=(12, 2)), rng.random((12, 2)) < 0.1
        legal = np.c_[np.ones(12, bool), rng.random(12) < 0.3]
        env = td.MDP(next_state, 0, terminated=ends, legal=legal, start=[0.5, 0.5] + [0] * 10)
        live = [0, 1]
        for state in live:
            live += set(next_state[state, legal[state] & ~ends[state]]) - set(live)
        assert np.flatnonzero(env.reachable).tolist() == sorted(live)
        assert env.can_end == (ends & legal)[live].any()
        endings.add(env.can_end)
    assert endings == {False, True}


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (None, [0, 1]),
        ([7, np.int8(3)], [7, 3]),
        ([1, 2.5], [1.0, 2.5]),
        (np.array(["é", "b"]), ["é", "b"]),
        ([(0, 1), (1, 0)], ["(0, 1)", "(1, 0)"]),
        (np.array([[0, 1], [1, 0]]), ["(0, 1)", "(1, 0)"]),
        ([1, None], ["1", "None"]),
        ([1, np.nan], ["1", "nan"]),
        ([False, True], ["False", "True"]),
        ([1, 2**70], ["1", str(2**70)]),
    ],
)
def test_labels_become_coordinates_that_survive_netcdf(labels, expected, tmp_path):
    env = td.MDP([[0], [1]], 0, state_labels=labels)
    xr.Dataset(coords=env.coords).to_netcdf(tmp_path / "labels.nc", engine="h5netcdf")
    assert xr.load_dataset(tmp_path / "labels.nc").state.values.tolist() == expected


def test_building_takes_little_more_memory_than_the_outcomes():
    next_state = np.random.default_rng(0).integers(50_000, size=(50_000, 4, 5))
    tracemalloc.start()
    env = td.MDP(next_state, 1.0, probability=0.2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * sum(array.nbytes for array in env.outcomes[:5])


def test_a_built_in_problem_imports_no_large_library():
    code = """
import sys, fasttd
fasttd.envs.cliff_walking().digest
print(*{"gymnasium", "numba", "pandas", "scipy", "xarray"} & set(sys.modules), end="")
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == ""


@pytest.mark.parametrize("nowhere", [-1, 2, None])
def test_an_outcome_that_ends_the_episode_needs_no_next_state(nowhere):
    env = td.MDP([[1], [nowhere]], 3, terminated=[[False], [True]])
    assert outcomes_of(env, 1, 0) == {(1, 3, True): 1}
