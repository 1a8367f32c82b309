"""What a result's attributes say about the sweep that made it."""

import json
from typing import Any

import xarray as xr

from .blocks import read

_NOT_SETTINGS = ("seed", "episode", "step", "state", "action", "weight_index")


def sweep_arguments(result: xr.Dataset) -> dict[str, Any]:
    """The settings and options that the sweep was given, or nothing if they were lost."""
    return dict(json.loads(result.attrs.get("settings", "{}")))


def is_episodic(result: xr.Dataset) -> bool:
    """Whether an episode of a sweep over steps could end, by terminating or by being cut."""
    if "episodic" in result.attrs:
        return bool(result.attrs["episodic"])
    # Without the attribute, as in the results of fasttd 0.1, go by whether any episode did end.
    latest = result["episodes"].variable.isel({"step": -1}, missing_dims="ignore")
    return bool((read(latest) > 0).any())


def environments_differ(first: xr.Dataset, second: xr.Dataset) -> bool:
    digests = {result.attrs.get("environment") for result in (first, second)}
    return len(digests - {None}) > 1


def check_environment(result: xr.Dataset, digest: str) -> None:
    """Refuse an environment unless it may be the one that all of `result` came from."""
    # `xarray.concat` keeps the first part's attributes, and adds an axis that no sweep knows of.
    if arguments := sweep_arguments(result):
        known = {*arguments, *_NOT_SETTINGS}
        if added := [name for name in (*result.dims, *result.coords) if name not in known]:
            raise ValueError(
                f"{added[0]!r} is not a setting of the sweep, so the result may have been joined "
                "from several, and it no longer says which environment each came from; draw each "
                "sweep's own result with its own env, on ax= of your choice"
            )
    if result.attrs.get("environment", digest) != digest:
        raise ValueError("env is not the environment that the result came from")
