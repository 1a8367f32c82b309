"""Stores with damaged or missing files."""

import itertools
import re
import shutil

import pytest
from small_sweep import assert_right_so_far, assert_same, in_memory, note_runs, sweep

import fasttd as td
from fasttd.run import tiles
from fasttd.store import layout

FIRST_TILE = sorted(itertools.product([0, 1], range(30)))
EVERY_RUN = sorted(itertools.product(range(6), range(30)))


def flip_a_bit(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)


FAULTS = {
    "deleted": lambda file: file.unlink(),
    "emptied": lambda file: file.write_bytes(b""),
    "zeroed": lambda file: file.write_bytes(bytes(4)),
    "flipped": flip_a_bit,
}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """A tile for each alpha, with the visits of each in several files."""
    path = tmp_path_factory.mktemp("sound")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tiles, "_MOST_RUNS", 60)
        patch.setattr(layout, "_CHUNK_VALUES", 6000)
        sweep(seeds=30, store=path)
    return path


@pytest.fixture
def store(sound, tmp_path):
    return shutil.copytree(sound, tmp_path / "copy")


@pytest.mark.parametrize(
    ("key", "fault", "lost"),
    [
        *(("returns/c.0.0.0.0", fault, FIRST_TILE) for fault in FAULTS),
        ("visits/c.0.0.0.1.0", "deleted", FIRST_TILE),
        ("finished/c.0.0.0", "flipped", FIRST_TILE),
        ("alpha/c.0", "deleted", []),
        ("initial_q/c", "flipped", []),
        ("state/c.0", "flipped", []),
        ("seed/c.0", "deleted", EVERY_RUN),
    ],
)
def test_load_names_the_file_and_the_same_call_mends_it(
    store, key, fault, lost, monkeypatch, caplog
):
    expected = in_memory(30)
    FAULTS[fault](store / key)
    error = FileNotFoundError if fault == "deleted" else ValueError
    with pytest.raises(error, match=re.escape(str(store / key)) + ".* make the sweep's call again"):
        td.load(store).compute()
    made = note_runs(monkeypatch)
    assert_same(sweep(seeds=30, store=store), expected)
    assert sorted(made) == lost
    assert "has lost" in caplog.text
    assert_same(td.load(store), expected)


def test_a_call_for_other_seeds_loses_none_of_those_stored(store):
    shutil.rmtree(store / "returns")
    (store / "alpha" / "zarr.json").write_text("{")
    assert_same(sweep(seeds=[3, 30], store=store), in_memory(31).sel(seed=[3, 30]))
    assert assert_right_so_far(store, in_memory(31)) == 6 * 31


def test_an_unfinished_store_never_passes_off_a_blank_as_a_run(store):
    (store / "finished/c.1.0.0").unlink()
    assert assert_right_so_far(store, in_memory(30)) == 120
    (store / "total_steps/c.0.0.0").unlink()
    with pytest.raises(FileNotFoundError, match=r"c\.0\.0\.0 is missing"):
        td.load(store).compute()
    assert_same(sweep(seeds=30, store=store), in_memory(30))


def test_a_store_that_has_moved_is_not_blank(store):
    result = td.load(store)
    store.rename(store.with_name("moved"))
    with pytest.raises(FileNotFoundError, match="the store was moved"):
        result.compute()


@pytest.mark.parametrize("fault", ["deleted", "emptied"])
def test_a_lost_description_is_named(store, fault):
    FAULTS[fault](store / "zarr.json")
    for call in (td.load, lambda path: sweep(seeds=30, store=path)):
        with pytest.raises(ValueError, match=r"zarr\.json is missing or damaged"):
            call(store)
