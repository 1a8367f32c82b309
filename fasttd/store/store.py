"""Open a store for a sweep, if it is new or was made by the same sweep."""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
import zarr

from .. import checks
from ..plan.experiment import Seeds
from ..plan.plan import Plan
from ..run.dispatch import COPIES_IN_FLIGHT, fill
from ..run.labelling import label
from ..run.progress import Progress
from ..run.streams import streams_version
from ..run.tiles import Tiling
from ..run.workers.workers import Workers
from . import layout, repair
from .access import local_path, refuse_other_format
from .folder import FINISHED, METADATA, Folder, is_vacant, locked
from .writer import Writer


class Store:
    def __init__(self, path: object, plan: Plan, seeds: Seeds) -> None:
        checks.fits_in_memory(
            "one run", COPIES_IN_FLIGHT * plan.output_bytes, "average with window=, or keep less"
        )
        n_runs = plan.design.size * len(seeds)
        checks.fits_in_memory(f"keeping track of {n_runs:,} runs", 4 * n_runs, "use fewer seeds")
        self._path, self._plan, self._seeds = local_path("store", path), plan, seeds
        blanks: dict[str, Any] = {
            name: np.broadcast_to(np.zeros((), dtype), (plan.design.size, len(seeds), *shape))
            for name, (_, shape, dtype, _) in plan.outputs.items()
        }
        self._template = label(plan, seeds, blanks)
        _refuse_lookalikes([FINISHED, *map(str, self._template.variables)])
        self._streams = streams_version(plan)
        self._positions: slice | Seeds = slice(len(seeds))
        """Where the seeds that were asked for lie among the stored ones."""

    def completed(self, start_workers: Callable[[Plan], Workers], progress: Progress) -> xr.Dataset:
        """Make the runs that are missing, and give the result."""
        with self._writing() as writer:
            fill(writer, self._plan, start_workers, progress)
        group = _open(self._path)
        result = layout.as_dataset(group, _marks(group)).isel(seed=self._positions)
        return result.assign_attrs(self._template.attrs)

    @contextmanager
    def _writing(self) -> Iterator[Writer]:
        self._existing()  # Not even a lock is put in a folder that is not this sweep's.
        with locked(self._path):
            is_new = self._existing() is None
            try:
                with closing(self._writer()) as writer:
                    yield writer
            except OSError as error:
                error.add_note(f"Store {self._path} keeps what was saved; the same call resumes.")
                raise
            except (TypeError, ValueError):
                if is_new:
                    self._clear_if_unused()
                raise

    def _writer(self) -> Writer:
        folder = Folder(self._path)
        group = self._existing()
        if group is not None and not repair.has_sound_labels(group, "seed"):
            repair.report(group, "its list of seeds, so all the runs are made again")
            group = None
        if group is None:
            tiling = Tiling.choose(self._plan, len(self._seeds))
            layout.create(folder, self._template, tiling, self._streams)
            seeds = self._seeds
        else:
            seeds = self._place_seeds(old := layout.labels(group, "seed"))
            if len(seeds) > len(old):
                layout.add_seeds(folder, zarr.open_group(folder, mode="r+"), seeds[len(old) :])
        group = zarr.open_group(folder, mode="r+")
        repair.restore_labels(group, self._template)
        wanted = np.zeros((self._plan.design.size, len(seeds)), bool)
        wanted[:, self._positions] = True
        return Writer(group, seeds, repair.runs_to_make(group, wanted))

    def _place_seeds(self, old: Seeds) -> Seeds:
        """Give the seeds that the store is to hold: the old ones, and then the new."""
        shared = min(len(old), len(self._seeds))
        if np.array_equal(old[:shared], self._seeds[:shared]):
            return max(old, self._seeds, key=len)
        self._positions = pd.Index(old).get_indexer(pd.Index(self._seeds))
        new = self._positions < 0
        self._positions[new] = len(old) + np.arange(new.sum())
        return np.concatenate([old, self._seeds[new]])

    def _existing(self) -> zarr.Group | None:
        """The store, if it has been created. Anything but this sweep's is refused."""
        if not self._path.exists() or (self._path.is_dir() and is_vacant(self._path)):
            return None
        group = _open(self._path, "; give store= a new or empty folder")
        if differences := list(self._differences(group)):
            raise ValueError(
                f"store {self._path} was made by another sweep: {'; '.join(differences)}. "
                "Only the seeds may change; give store= a new folder"
            )
        return group if layout.is_created(group) else None

    def _differences(self, group: zarr.Group) -> Iterator[str]:
        stored, wanted = group.attrs, self._template.attrs
        if stored["streams_version"] != self._streams:
            yield (
                f"it has the random streams of fasttd {stored['fasttd_version']} (version "
                f"{stored['streams_version']}), and these are version {self._streams}"
            )
        if stored.get("environment") != wanted.get("environment"):
            yield "the environment has other transitions, rewards or starts"
        elif layout.is_created(group):
            for name in {"state", "action"} & {*self._template.coords} & {*group}:
                if repair.has_sound_labels(group, name) and (
                    layout.labels(group, name).tolist() != self._template[name].values.tolist()
                ):
                    yield f"the environment has other {name} labels"
        old, new = json.loads(str(stored["settings"])), json.loads(wanted["settings"])
        for name in old | new:
            if old.get(name) != new.get(name):
                yield _difference(name, old.get(name), new.get(name))

    def _clear_if_unused(self) -> None:
        """A mistake that showed before any run was saved must not bar the corrected call."""
        if (group := self._existing()) is not None and not _marks(group).any():
            arrays = list(group)
            for folder in (self._path, self._path / FINISHED):
                (folder / METADATA).unlink()
            for name in set(arrays) - {FINISHED}:
                shutil.rmtree(self._path / name)


def read_store(path: Path) -> xr.Dataset:
    group = _open(path)
    if not layout.is_created(group):
        raise ValueError(f"store {path} holds no runs yet; its sweep has only just begun")
    marks = _marks(group)
    result = layout.as_dataset(group, marks)
    if marks.all():
        return result
    finished = xr.DataArray(marks, dims=result["diverged"].dims)
    # A kill can leave some outputs of a run that is not marked, and a live sweep writes on.
    return result.where(finished).assign({FINISHED: finished})


def _refuse_lookalikes(names: list[str]) -> None:
    """Each name is a folder, and the disks of macOS and Windows do not tell Q from q."""
    seen: dict[str, str] = {}
    for name in names:
        if (other := seen.setdefault(name.casefold(), name)) != name:
            raise ValueError(
                f"a store cannot hold both {other} and {name}, which differ only in case; "
                "rename the learner's table or setting"
            )


def _open(path: Path, advice: str = "") -> zarr.Group:
    refusal = ValueError(f"{path} holds something other than a store of fasttd{advice}")
    if (path / FINISHED / METADATA).is_file():
        refusal = ValueError(
            f"{path / METADATA} is missing or damaged, and it alone says what the store holds; "
            "restore it from a copy, or give store= a new folder"
        )
    if not (path / METADATA).is_file():
        raise refusal
    try:
        group = zarr.open_group(Folder(path, read_only=True), mode="r", zarr_format=3)
    except (TypeError, ValueError) as error:
        raise refusal from error
    if "streams_version" not in group.attrs:
        raise refusal
    refuse_other_format(path, group.attrs)
    return group


def _marks(group: zarr.Group) -> np.typing.NDArray[np.bool_]:
    return np.asarray(layout.array(group, FINISHED)[...])


def _difference(name: str, old: Any, new: Any) -> str:
    if name in ("rules", "learners") and old and new and old.keys() == new.keys():
        changed = ", ".join(rule for rule in old if old[rule] != new[rule])
        return f"the code of algorithm {changed}, or a value that it uses, has changed"
    if name == "environment":  # One digest stands for a whole axis of them.
        return "an environment has other transitions, rewards or starts"
    if isinstance(old, list) and isinstance(new, list) and len(repr([old, new])) > 160:
        if len(old) != len(new):
            return f"{name} had {len(old)} values and now has {len(new)}"
        place = next(i for i in range(len(old)) if old[i] != new[i])
        return _difference(f"{name}[{place}]", old[place], new[place])
    return f"{name} was {old!r} and is now {new!r}"
