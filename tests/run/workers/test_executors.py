"""Sweeps on a Dask cluster and on `concurrent.futures` executors, with real processes."""

import importlib
import multiprocessing
import os
import pickle
import signal
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from distributed import Client, LocalCluster
from small_sweep import ENV, assert_same, in_memory, sweep

import fasttd as td
from fasttd import version
from fasttd.calls.sweep import plan_control
from fasttd.run import backlog
from fasttd.run.workers import parcel
from fasttd.run.workers.pool import _runners

RULE_FILE = """
import numpy as np
WEIGHT = 0.75
def mean(values):
    return np.sum(values) / len(values)
rule = lambda values, probabilities, action: WEIGHT * values.max() + (1 - WEIGHT) * mean(values)
"""


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Two workers that start together on a cold cache."""
    folder = tmp_path_factory.mktemp("cluster")
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(folder),
            env={"NUMBA_CACHE_DIR": str(folder / "cache")},
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def pool():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield pool


@pytest.fixture(scope="module")
def own_rule(tmp_path_factory):
    """A lambda with a helper, in a module that no worker can import."""
    file = tmp_path_factory.mktemp("rules") / "only_here.py"
    file.write_text(RULE_FILE)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(file.parent)
        module = importlib.import_module("only_here")
    yield module.rule
    del sys.modules["only_here"]


def test_a_cluster_gives_the_same_bits_and_keeps_nothing(client):
    plugins = client.run(lambda dask_worker: set(dask_worker.plugins))
    assert_same(sweep(seeds=400, executor=client), in_memory(400))
    assert client.run(lambda dask_worker: set(dask_worker.plugins)) == plugins
    assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_a_users_rule_runs_on_any_worker_and_its_store_knows_it(client, pool, own_rule, tmp_path):
    expected = sweep(algorithm=own_rule, seeds=20)
    assert_same(sweep(algorithm=own_rule, seeds=20, executor=pool), expected)
    assert_same(sweep(algorithm=own_rule, seeds=20, executor=client, store=tmp_path), expected)
    with pytest.raises(ValueError, match="the code of algorithm <lambda>"):
        sweep(algorithm=lambda values, probabilities, action: 0.0, store=tmp_path)


@pytest.mark.parametrize("kind", ["client", "pool"])
def test_a_worker_with_another_version_is_refused(request, monkeypatch, kind):
    executor, theirs = request.getfixturevalue(kind), version.__version__
    monkeypatch.setattr(version, "__version__", "99.0")
    with pytest.raises(ValueError, match=rf"has fasttd {theirs} .* the client has fasttd 99\.0"):
        sweep(seeds=3, executor=executor)


def test_a_worker_killed_in_mid_sweep_changes_no_bit(client, monkeypatch, tmp_path):
    victims, settle = [min(client.run(os.getpid).values())], backlog.Backlog.settle

    def killing(self, batch, delivery):
        if victims:
            assert self.n_waiting
            os.kill(victims.pop(), signal.SIGTERM if os.name == "nt" else signal.SIGKILL)
        return settle(self, batch, delivery)

    monkeypatch.setattr(backlog.Backlog, "settle", killing)
    settings = {"seeds": 400, "episodes": 2000, "window": 100}
    assert_same(sweep(**settings, executor=client, store=tmp_path), sweep(**settings))
    assert not victims
    client.wait_for_workers(2, timeout=60)


class Counting(ThreadPoolExecutor):
    """Notes the size of each call. A worker of it loses its plans before the call `forgets`."""

    def __init__(self, forgets):
        super().__init__(1)
        self.sizes, self._forgets = [], forgets

    def submit(self, function, *arguments):
        if len(self.sizes) == self._forgets:
            super().submit(_runners.clear)
        self.sizes.append(len(pickle.dumps(arguments)))
        return super().submit(function, *arguments)


@pytest.mark.parametrize(("forgets", "n_parcels"), [(None, 1), (2, 2)])
def test_the_environment_is_sent_once_to_each_worker(forgets, n_parcels):
    large = td.MDP(np.arange(80_000).reshape(-1, 4) % 20_000, reward=-1)
    settings = {"env": large, "seeds": 300, "record": "returns", "episodes": 2, "max_steps": 5}
    with Counting(forgets) as executor:
        assert_same(sweep(**settings, executor=executor), sweep(**settings))
    assert len(executor.sizes) > 4
    assert sum(size > 100_000 for size in executor.sizes) == n_parcels


def test_packing_leaves_cloudpickle_as_it_was(own_rule):
    parcel.pack(plan_control(ENV, algorithm=own_rule, episodes=1))
    assert not parcel.cloudpickle.list_registry_pickle_by_value()


def test_prediction_takes_both_options(tmp_path):
    env = td.envs.random_walk()
    settings = {"policy": [0] * env.n_states, "alpha": [0.1, 0.2], "episodes": 10, "seeds": 8}
    with ThreadPoolExecutor(2) as executor:
        result = td.predict(env, **settings, store=tmp_path, executor=executor)
    assert_same(result, td.predict(env, **settings))


@pytest.mark.parametrize("executor", ["dask", 4, ThreadPoolExecutor])
def test_what_is_not_an_executor_is_refused_before_a_store_is_made(tmp_path, executor):
    with pytest.raises(TypeError, match="executor must be a Dask Client or"):
        sweep(executor=executor, store=tmp_path / "kept")
    assert not (tmp_path / "kept").exists()
