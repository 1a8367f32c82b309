"""Ctrl-C, threads, forks, the progress bar and the compile cache."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import xarray as xr

import fasttd as td
from fasttd.run.progress import Progress

CLIFF = td.envs.cliff_walking()


def small(alpha=0.5):
    return td.sweep(CLIFF, alpha=alpha, episodes=50, seeds=20, threads=2)


@pytest.mark.parametrize("settings", [{}, {"planning_steps": 10**6}], ids=["plain", "planning"])
def test_ctrl_c_stops_one_long_run_and_leaves_no_thread(settings, monkeypatch):
    def interrupt(bar, done):
        if done:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Progress, "update", interrupt)
    with pytest.raises(KeyboardInterrupt):
        td.sweep(CLIFF, steps=10**15, window=10**15, **settings)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("fasttd")]


def test_calls_from_several_threads():
    alphas = [0.1, 0.2, 0.3, 0.4] * 2
    with ThreadPoolExecutor(4) as pool:
        for alpha, result in zip(alphas, pool.map(small, alphas), strict=True):
            xr.testing.assert_identical(result, small(alpha))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_sweep():
    expected = small()
    with warnings.catch_warnings(action="ignore"):  # Other tests' libraries may have threads.
        child = os.fork()
    if not child:
        try:
            os._exit(int(not small().identical(expected)))
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize(
    ("quiet", "progress", "shown"), [(1e9, True, False), (-1, False, False), (-1, True, True)]
)
def test_the_bar_appears_only_for_long_work(quiet, progress, shown, monkeypatch, capsys):
    monkeypatch.setattr("fasttd.run.progress._QUIET_SECONDS", quiet)
    td.sweep(CLIFF, episodes=50, seeds=20, progress=progress)
    output = capsys.readouterr().err
    assert "100%" in output if shown else not output


PROGRAM = """
import numba.core.event, fasttd as td
env = td.MDP([[0, 0]], [[1, 0]], max_steps=2)
with numba.core.event.install_recorder("numba:compile") as compiles:
    settings = dict(alpha=1, epsilon=1, gamma=0.5, episodes=400, record="q")
    q = td.sweep(env, algorithm=ALGORITHM, **settings).q
print(bool(compiles.buffer), round(float(q.max()), 1))
"""


def test_the_cache_tells_variants_apart_and_notices_edits(tmp_path):
    source = Path(td.__file__).parent
    shutil.copytree(source, tmp_path / "fasttd", ignore=shutil.ignore_patterns("*.nb?"))

    def run(algorithm):
        program = PROGRAM.replace("ALGORITHM", repr(algorithm))
        environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
        command = [sys.executable, "-c", program]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    # q* is (2, 1), and the uniform policy's values are (1.5, 0.5).
    assert run("q_learning") == ["True", "2.0"]
    assert run("expected_sarsa") == ["True", "1.5"]
    assert run("q_learning") == ["False", "2.0"]
    learner = tmp_path / "fasttd" / "learners" / "control" / "q_learning.py"
    learner.write_text(learner.read_text("utf-8").replace(".max()", ".max() * 0.0"), "utf-8")
    assert run("q_learning") == ["True", "1.0"]
    with (tmp_path / "fasttd" / "kernels" / "values" / "rows.py").open("a") as kernel:
        kernel.write("EDITED = True\n")
    assert run("q_learning") == ["True", "1.0"]
