"""What a result says about the sweep that made it.

What identifies the environment is an attribute or, with several, a coordinate along `env`.
"""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from ..mdp.mdp import MDP, require_env
from .blocks import read

ENV, TRIAL = "env", "trial"
CLOCKS = ("episode", "step")
Environments = MDP | list[MDP] | tuple[MDP, ...] | Mapping[Any, MDP]

_DIGEST = "environment"
_NOT_SETTINGS = ("seed", *CLOCKS, "state", "action", "weight_index", TRIAL)


def sweep_arguments(result: xr.Dataset) -> dict[str, Any]:
    """The settings and options that the sweep was given, or nothing if they were lost."""
    return dict(json.loads(result.attrs.get("settings", "{}")))


def is_episodic(result: xr.Dataset) -> bool:
    """Whether an episode of a sweep over steps could end, by terminating or by being cut."""
    if (episodic := _fact(result, "episodic")) is not None:
        return bool(episodic.all())
    # The results of fasttd 0.1 do not say, so go by whether any episode did end.
    latest = result["episodes"].variable.isel({"step": -1}, missing_dims="ignore")
    return bool((read(latest) > 0).any())


def check_same_environments(first: xr.Dataset, second: xr.Dataset) -> None:
    one, other = _fact(first, _DIGEST), _fact(second, _DIGEST)
    if one is None or other is None or (one == other).all():  # This matches them by label.
        return
    in_coords = _DIGEST in first.coords or _DIGEST in second.coords
    raise ValueError(
        "the two results come from different environments, so their difference would not be "
        "that of their settings; to compare them all the same, call "
        + (f".drop_vars({_DIGEST!r})" if in_coords else ".drop_attrs()")
        + " on one"
    )


class Problems:
    """The environments that a caller says a result came from, checked against its digests."""

    def __init__(self, result: xr.Dataset, env: Environments) -> None:
        several = env.values() if isinstance(env, Mapping) else env
        given = list(several) if isinstance(env, Mapping | list | tuple) else [env]  # type: ignore[arg-type]
        self._by_digest = {require_env(each, may_switch=True).digest: each for each in given}
        _refuse_if_joined(result)
        self.all = self.of(result)

    def of(self, part: xr.Dataset) -> list[MDP]:
        """Give the environment of a part of the result, or one for each label along `env`."""
        digests = _fact(part, _DIGEST)
        if digests is None:
            if len(self._by_digest) != 1:
                raise ValueError("the result does not say which environment is which; give one")
            return list(self._by_digest.values())
        for place, digest in enumerate(digests.to_numpy().flat):
            if digest not in self._by_digest:
                if ENV not in digests.coords:
                    raise ValueError("env is not the environment that the result came from")
                label = np.ravel(digests[ENV]).tolist()[place % digests[ENV].size]
                raise ValueError(
                    f"env does not hold the environment that the result calls {label!r}; "
                    "give the list or dict that the sweep was given"
                )
        return [self._by_digest[digest] for digest in digests.to_numpy().flat]


def _fact(result: xr.Dataset, name: str) -> xr.DataArray | None:
    if name in result.coords:
        return result[name]
    return xr.DataArray(result.attrs[name]) if name in result.attrs else None


def _refuse_if_joined(result: xr.Dataset) -> None:
    """`xarray.concat` keeps the first part's attributes, and adds an axis of its own."""
    arguments = sweep_arguments(result)
    if not arguments or _DIGEST in result.coords or TRIAL in result.coords:
        return
    known = {*arguments, *_NOT_SETTINGS}
    if added := [name for name in (*result.dims, *result.coords) if name not in known]:
        raise ValueError(
            f"{added[0]!r} is not a setting of the sweep, so the result may have been joined "
            "from several, and it no longer says which environment each came from; give one sweep "
            "a list of environments, or draw each result with its own env, on ax= of your choice"
        )
