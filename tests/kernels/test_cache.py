"""A bad cache costs a compile, and never an error or a wrong result."""

import errno
import os
import pickle
from pathlib import Path

import numba
import pytest
from numba.core.caching import CacheImpl
from numba.core.codegen import JITCPUCodegen

from fasttd.kernels import cache
from fasttd.kernels.compile import compiled


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


def is_loaded(step=1, argument=1):
    """Call a kernel as a new process would, and tell whether its code came from the cache."""
    kernel = compiled(lambda x: x + step)
    assert kernel(argument) == argument + step
    return bool(kernel.stats.cache_hits)


def files(folder):
    return {file for file in folder.rglob("*") if file.is_file()}


def test_each_signature_and_closure_has_its_own_entry():
    calls = [(1, 1), (1, 0.5), (2, 1)]
    assert [is_loaded(*call) for call in calls * 2] == [False] * 3 + [True] * 3


def flipped(content):
    place = len(content) // 4
    return content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]


@pytest.mark.parametrize(
    "damage",
    [
        lambda _: b"",
        lambda old: old[:-100],
        lambda old: bytes(len(old)),
        flipped,
    ],
    ids=["emptied", "truncated", "zeroed", "flipped"],
)
def test_a_damaged_file_is_never_opened_and_is_replaced(tmp_path, monkeypatch, damage):
    is_loaded()
    (file,) = files(tmp_path)
    file.write_bytes(damage(file.read_bytes()))
    opened = []
    with monkeypatch.context() as patch:
        patch.setattr(pickle, "loads", opened.append)
        assert not is_loaded()
    assert not opened
    assert is_loaded()


def test_no_processor_loads_anothers_code(tmp_path, monkeypatch):
    is_loaded()
    (ours,) = files(tmp_path)
    describe = JITCPUCodegen.magic_tuple
    for name, features in [("other", None), (None, "+other")]:

        def pretend(self, name=name, features=features):
            system, real_name, real_features = describe(self)
            return system, name or real_name, features or real_features

        monkeypatch.setattr(JITCPUCodegen, "magic_tuple", pretend)
        assert not is_loaded()
    theirs = files(tmp_path) - {ours}
    assert sorted("-other-" in file.name for file in theirs) == [False, True]
    monkeypatch.setattr(JITCPUCodegen, "magic_tuple", describe)
    assert is_loaded()
    theirs.pop().replace(ours)
    assert not is_loaded()


@pytest.mark.parametrize("operation", ["read_bytes", "write_bytes", "replace"])
def test_a_failing_disk_is_no_error(tmp_path, monkeypatch, operation):
    def fail(*_):
        raise OSError(errno.EIO, "the disk has failed")

    is_loaded(step=2)
    monkeypatch.setattr(Path, operation, fail)
    assert not is_loaded()
    assert not is_loaded()
    assert not list(tmp_path.rglob("*partial*"))


def test_kernels_run_uncached_when_no_folder_is_writable(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    assert not is_loaded()


def test_the_oldest_entries_make_room(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_MOST_FILES", 2)
    for step in (1, 2):
        is_loaded(step)
    for file in files(tmp_path):
        os.utime(file, (0, 0))
    is_loaded(3)
    assert len(files(tmp_path)) == 1
    assert is_loaded(3)
