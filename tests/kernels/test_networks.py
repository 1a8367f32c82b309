"""What networks learn, and how they fit into a sweep."""

import json
import os
import pickle
import signal
import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pytest
import xarray as xr

import fasttd as td
from fasttd.mdp.path import greedy_path
from fasttd.run.progress import Progress

CLIFF = td.envs.cliff_walking(gamma=0.99, max_steps=200)
DQN = td.Network(replay=10_000, target_every=250)
DEEP = td.Network(hidden=(32, 32), features=CLIFF.grid.coordinates, replay=5000, target_every=50)
BRIEF = {"steps": 400, "record": ["returns", "q", "weights"]}


def test_dqn_finds_a_shortest_path_on_the_cliff_in_most_seeds():
    result = td.sweep(CLIFF, network=DQN, steps=40_000, seeds=8, record="q")
    paths = [greedy_path(CLIFF, q) for q in result.q]
    assert sum(path.ends and len(path.actions) == 13 for path in paths) > 4


def test_coordinates_give_sensible_values_to_states_never_visited():
    rows = ["." * 60] * 59 + ["S" + "." * 58 + "G"]
    grid = td.MDP.from_grid(rows).grid
    # Episodes start anywhere, and each step pays the more the further right it is taken.
    next_state = np.column_stack([grid.shifted(*move) for move in grid.moves])
    reward = np.repeat(grid.coordinates[:, 1:], 4, axis=1)
    env = td.MDP(next_state, reward, start=np.full(3600, 1 / 3600), gamma=0.5, max_steps=5)
    network = td.Network(hidden=(32, 32), features=grid.coordinates, replay=5000, target_every=50)
    result = td.sweep(env, network=network, steps=2000, seeds=4, record=["q", "visits"])
    exact, unseen = td.solve(env).q.values, result.visits.sum("action").values == 0
    assert unseen.mean() > 0.5
    for q, states in zip(result.q.values, unseen, strict=True):
        assert np.sqrt(np.mean((q - exact)[states] ** 2)) < 0.15 * exact.std()


def test_bits_depend_only_on_the_runs_own_settings_and_seed():
    networks = [None, DEEP, DQN, td.Network(replay=100, target_every=20)]
    whole = td.sweep(CLIFF, network=networks, alpha=[0.01, 0.001], seeds=5, threads=1, **BRIEF)
    for network in networks[1:]:
        alone = td.sweep(CLIFF, network=network, seeds=[4, 2], threads=2, **BRIEF)
        part = whole.sel(network=str(network), alpha=0.001, seed=[4, 2])
        xr.testing.assert_equal(alone, part.isel(weight_index=slice(network.n_weights(CLIFF))))
    assert whole.weights.sel(network="None").isnull().all()
    assert (whole.q.isel(network=2) != whole.q.isel(network=3)).all()
    probed = td.sweep(CLIFF, network=DQN, seeds=5, steps=400, window=8, record=["q", "regret"])
    np.testing.assert_array_equal(probed.q, whole.q.sel(network=str(DQN), alpha=0.001))


def test_bits_are_the_same_with_avx2_alone():
    if not {"AVX2", "FMA3"} <= {
        k for k, v in np._core._multiarray_umath.__cpu_features__.items() if v
    }:
        pytest.skip("this processor cannot run AVX2")
    program = (
        "import fasttd as td; env = td.envs.cliff_walking(gamma=0.99, max_steps=200);"
        "net = td.Network(hidden=(32, 32), features=env.grid.coordinates, replay=5000, "
        "target_every=50);"
        "print(td.sweep(env, network=net, steps=400, record='weights').weights.values.tolist())"
    )
    haswell = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"}
    printed = subprocess.check_output([sys.executable, "-c", program], env=os.environ | haswell)
    assert json.loads(printed) == td.sweep(CLIFF, network=DEEP, **BRIEF).weights.values.tolist()


def test_recorded_weights_survive_netcdf_and_give_q(tmp_path):
    result = td.sweep(CLIFF, network=[DEEP, DQN], seeds=2, **BRIEF)
    result.to_netcdf(tmp_path / "result.nc")
    loaded = xr.load_dataset(tmp_path / "result.nc")
    xr.testing.assert_identical(loaded.drop_indexes("network"), result.drop_indexes("network"))
    run, x = loaded.sel(network=str(DEEP), seed=1), CLIFF.grid.coordinates
    for w, b in DEEP.layers(CLIFF, run.weights):
        y = x @ w + b
        x = np.maximum(y, 0)
    np.testing.assert_allclose(run.q, y, atol=1e-4)
    assert len(td.summarize(result)) == 2
    with pytest.raises(ValueError, match="which has 1,284"):
        DEEP.layers(CLIFF, loaded.weights.sel(network=str(DQN)))


def test_a_diverged_run_is_flagged_and_leaves_the_next_run_alone():
    result = td.sweep(CLIFF, network=DQN, alpha=[1e30, 0.001], seeds=2, threads=1, **BRIEF)
    assert result.diverged.values.tolist() == [[True, True], [False, False]]
    for name in BRIEF["record"]:
        assert result[name].sel(alpha=1e30).isnull().all()
    xr.testing.assert_equal(result.sel(alpha=0.001), td.sweep(CLIFF, network=DQN, seeds=2, **BRIEF))


def test_memory_goes_with_the_runs_in_flight_at_16_bytes_a_transition():
    def peak(replay):
        network = td.Network(replay=replay, target_every=250)
        tracemalloc.start()
        td.sweep(CLIFF, network=network, alpha=1e30, steps=10**6, seeds=50, threads=1, record=())
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    td.sweep(CLIFF, network=DQN, steps=1)
    assert peak(10**6) - peak(10**4) == pytest.approx(16 * 990_000, rel=0.01)


def test_ctrl_c_ends_a_run_with_huge_batches(monkeypatch):
    td.sweep(CLIFF, network=DQN, steps=1)
    began = time.monotonic()

    def interrupt(bar, done):
        if done:
            signal.raise_signal(signal.SIGINT)
        assert time.monotonic() - began < 60

    monkeypatch.setattr(Progress, "update", interrupt)
    network = td.Network(batch=10**5, replay=10**6, target_every=250)
    with pytest.raises(KeyboardInterrupt):
        td.sweep(CLIFF, network=network, steps=10**12, record=())


def test_labels_tell_networks_apart_and_survive_pickling():
    nudged = CLIFF.grid.coordinates
    nudged[7, 1] += 1e-6
    changes = [{}, {"hidden": [64, 1]}, {"batch": 8}, {"replay": 99}, {"target_every": 99}]
    changes += [{"episodes_per_update": 99}, {"optimizer": "sgd"}, {"loss": "squared"}]
    changes += [{"features": CLIFF.grid.coordinates}, {"features": nudged}]
    networks = [td.Network(**change) for change in changes]
    assert len(set(map(str, networks))) == len(set(networks)) == len(changes)
    assert pickle.loads(pickle.dumps(networks)) == networks
    nudged[:] = 0
    assert networks[-1].features.any()
    assert td.Network(hidden=np.array([64]), replay=1e4) == td.Network(replay=10_000)
    by_feature = xr.DataArray(CLIFF.grid.coordinates.T, dims=["feature", "state"])
    assert td.Network(features=by_feature) == networks[-2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"hidden": 64}, r"hidden must list .* \(64,\)"),
        ({"hidden": (8, 0)}, r"hidden\[1\] must be at least 1"),
        ({"hidden": (10**6,)}, r"hidden\[0\] must be at most 4,096"),
        ({"hidden": [4] * 9}, "at most 8 layers"),
        ({"batch": 0}, "batch must be at least 1"),
        ({"replay": 8}, "replay=8 cannot hold a batch of batch=32"),
        ({"target_every": 2.5}, "target_every must be a whole number"),
        ({"replay": 99, "episodes_per_update": 2}, "does not combine with replay=99"),
        ({"optimizer": "rmsprop"}, "optimizer must be one of"),
        ({"loss": "mse"}, "loss must be one of"),
        ({"features": np.arange(48)}, r"\(state, feature\) matrix, not of shape \(48,\)"),
        ({"features": "coordinates"}, "features must hold numbers"),
        ({"features": [[0, 1], [np.nan, 2]]}, "nan at state 1, feature 0"),
        ({"features": [[0, 1e40]]}, "at state 0, feature 1; each must be a finite float32"),
    ],
)
def test_a_bad_network_is_refused(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        td.Network(**arguments)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"algorithm": ["q_learning", "sarsa"]}, "'sarsa' does not combine .* on-policy"),
        ({"algorithm": "monte_carlo", "max_steps": 9}, "'monte_carlo' does not combine with net"),
        ({"algorithm": "double_q", "network": td.Network()}, "set target_every"),
        ({"n_step": [1, 3]}, "n_step=3 does not combine with network"),
        ({"trace_decay": 0.5}, "trace_decay=0.5 does not combine with network"),
        ({"planning_steps": 5}, "planning_steps=5 does not combine with network"),
        ({"initial_q": [0, 1]}, "initial_q=1.0 does not combine with network"),
        ({"initial_q": np.zeros((48, 4))}, "initial_q=table .* does not combine with network"),
        ({"alpha": td.schedules.visit_count()}, r"visit_count\(1\) does not combine with network"),
        ({"alpha": 2, "network": [None, DQN]}, "alpha must be a finite number from 0 to 1"),
        ({"network": td.Network(features=np.eye(5))}, "a row for each of 48 states, not 5"),
        ({"network": td.Network(episodes_per_update=2)}, "needs max_steps"),
        ({"network": td.Network(episodes_per_update=20), "max_steps": 9}, "never reached"),
        ({"network": [DQN, "dqn"]}, r"network\[1\] must be a fasttd.Network"),
        ({"network": [DQN, DQN]}, "twice"),
        ({"network": None, "record": "weights"}, "record='weights' needs a network"),
    ],
)
def test_a_combination_without_meaning_is_refused(settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        td.sweep(td.envs.cliff_walking(), episodes=10, **{"network": DQN} | settings)
