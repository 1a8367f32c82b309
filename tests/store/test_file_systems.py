"""Stores on the file systems of Colab, macOS, Windows and clusters, imitated by their faults."""

import errno
import os
import stat
from pathlib import Path

import pytest
import zarr
from small_sweep import assert_same, in_memory, sweep

import fasttd as td
from fasttd.store import disk


def failing(code):
    def fail(*_, **__):
        raise OSError(code, os.strerror(code))

    return fail


def replace(folder):
    (folder / "file").write_text("old")
    disk.replace(folder / "file", memoryview(b"new"), folder / "partial")
    return (folder / "file").read_text()


def test_a_store_needs_no_links_and_no_syncing(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "link", failing(errno.EPERM))
    monkeypatch.setattr(os, "symlink", failing(errno.EPERM))
    monkeypatch.setattr(os, "fsync", failing(errno.EINVAL))
    for seeds in (10, 30):
        assert_same(sweep(seeds=seeds, store=tmp_path), in_memory(seeds))


@pytest.mark.parametrize("kind", [stat.S_ISDIR, stat.S_ISREG])
def test_only_a_files_failure_to_sync_is_an_error(tmp_path, monkeypatch, kind):
    fail = failing(errno.EIO)
    monkeypatch.setattr(os, "fsync", lambda each: kind(os.fstat(each).st_mode) and fail())
    if os.name == "posix":
        monkeypatch.delattr("fcntl.F_FULLFSYNC", raising=False)
    if kind is stat.S_ISDIR:
        assert replace(tmp_path) == "new"
    else:
        with pytest.raises(OSError, match=os.strerror(errno.EIO)):
            replace(tmp_path)
        assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("is_supported", [True, False])
def test_macos_is_asked_to_empty_the_drives_cache(tmp_path, monkeypatch, is_supported):
    fcntl, calls = pytest.importorskip("fcntl"), []

    def control(descriptor, command):
        calls.append((command, (tmp_path / "file").read_text()))
        if not is_supported:
            raise OSError(errno.ENOTSUP, "not supported")

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda _: calls.append("fsync"))
    assert replace(tmp_path) == "new"
    full = [(51, "old"), (51, "new")]  # The file before it is moved, and then its folder.
    assert calls == (full if is_supported else [full[0], "fsync", full[1], "fsync"])


def test_a_file_that_windows_holds_open_is_waited_for_but_not_for_ever(tmp_path, monkeypatch):
    move, refusals = Path.replace, [3]

    def held_open(source, target):
        refusals[0] -= 1
        return move(source, target) if refusals[0] < 0 else failing(errno.EACCES)()

    monkeypatch.setattr(Path, "replace", held_open)
    monkeypatch.setattr(disk.time, "sleep", lambda seconds: None)
    assert replace(tmp_path) == "new"
    refusals[0] = 1000
    with pytest.raises(PermissionError):
        replace(tmp_path)


def test_a_file_system_without_locks_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", failing(errno.ENOLCK))
    with pytest.raises(OSError, match="without file locks"):
        sweep(store=tmp_path)


def test_clutter_does_not_make_a_folder_foreign(tmp_path):
    (tmp_path / ".ipynb_checkpoints").mkdir()
    for name in (".ipynb_checkpoints/notes-checkpoint.txt", "._returns", "desktop.ini"):
        (tmp_path / name).write_text("clutter")
    sweep(seeds=10, store=tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    assert_same(sweep(seeds=30, store=tmp_path), in_memory(30))
    assert (tmp_path / ".ipynb_checkpoints/notes-checkpoint.txt").exists()


@pytest.mark.parametrize("pipeline", ["BatchedCodecPipeline", "FusedCodecPipeline"])
def test_no_codec_pipeline_bypasses_the_syncing_or_the_checks(tmp_path, monkeypatch, pipeline):
    if not hasattr(zarr.core.codec_pipeline, pipeline):
        pytest.skip("this Zarr lacks it")
    synced, write = set(), disk.replace
    monkeypatch.setattr(disk, "replace", lambda file, *more: synced.add(file) or write(file, *more))
    with zarr.config.set({"codec_pipeline.path": f"zarr.core.codec_pipeline.{pipeline}"}):
        assert_same(sweep(seeds=10, store=tmp_path), in_memory(10))
        assert synced == {*tmp_path.glob("*/c*"), *tmp_path.rglob("zarr.json")}
        next(tmp_path.glob("returns/c.*")).unlink()
        with pytest.raises(FileNotFoundError, match="is missing"):
            td.load(tmp_path).compute()
