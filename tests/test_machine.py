"""The limits of a SLURM job, laid out as Linux shows them: on a group above the process's own."""

import os
import sys

import proclimits
import pytest

import fasttd as td
from fasttd import machine

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="control groups are Linux's")


@pytest.fixture
def job(tmp_path, monkeypatch):
    """Eight cores in sight, time for two and a half, and 300 MB of which 100 are taken."""
    job = tmp_path / "groups" / "job_7"
    limits = {job: ("300000000", "250000 100000"), job / "step_0": ("max", "max 100000")}
    for group, (memory, time) in limits.items():
        group.mkdir(parents=True)
        (group / "memory.max").write_text(memory)
        (group / "memory.current").write_text("100000000")
        (group / "memory.stat").write_text("inactive_file 0\n")
        (group / "cpu.max").write_text(time)
    (job.parent / "cgroup.controllers").write_text("cpu memory")
    shown = {
        "_PROC_SELF_CGROUP": "0::/job_7/step_0\n",
        "_PROC_SELF_MOUNTINFO": f"30 20 0:26 / {job.parent} rw - cgroup2 cgroup2 rw\n",
        "_SYS_CPU_ONLINE": "0-7\n",
    }
    for name, text in shown.items():
        (tmp_path / name).write_text(text)
        monkeypatch.setattr(f"proclimits._cgroup.{name}", tmp_path / name)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(8))
    proclimits.clear_cache()
    yield job
    proclimits.clear_cache()


def test_a_result_beyond_the_jobs_memory_is_refused(job):
    assert machine.free_memory() == 200_000_000
    with pytest.raises(ValueError, match=r"0\.2 GB is free"):
        td.sweep(td.envs.cliff_walking(), episodes=1000, seeds=100_000)


def test_cores_are_those_that_the_job_has_time_for_and_may_run_on(job, monkeypatch):
    assert machine.usable_cores() == 3
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(2))
    assert machine.usable_cores() == 2
    (job / "cpu.max").write_text("10000 100000")
    assert machine.usable_cores() == 1
