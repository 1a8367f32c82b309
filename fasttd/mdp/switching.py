"""What the phases of a switching MDP must share."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import checks
from .grid import Grid


class Frame(NamedTuple):
    """What a learner's tables are built on, and so cannot change under it."""

    legal: NDArray[np.bool_]
    coords: dict[str, NDArray[Any]]
    grid: Grid | None


def checked_steps(at: object, n_phases: int) -> tuple[int, ...]:
    """Give the number of steps after which each phase but the first begins."""
    given = at.tolist() if isinstance(at, np.ndarray) else at
    if isinstance(given, str) or not isinstance(given, Iterable):
        given = [given]
    steps = tuple(checks.whole("at", step) for step in given)
    if len(steps) != n_phases - 1:
        raise ValueError(
            f"at must give the step of each switch, {n_phases - 1} for {n_phases} phases, "
            f"but has {len(steps)}"
        )
    if any(earlier >= later for earlier, later in pairwise(steps)):
        raise ValueError(f"at counts steps from the start of a run, so it must rise; got {steps}")
    return steps


def refuse_other_frames(frames: list[Frame]) -> None:
    for number, frame in enumerate(frames[1:], 1):
        if difference := _difference(frames[0], frame):
            raise ValueError(
                f"phase 0 cannot switch into phase {number}, since a learner keeps its table: "
                f"{difference}"
            )


def shared_default(name: str, given: object, of_phases: list[object]) -> object:
    if given is None and len(set(of_phases)) > 1:
        raise ValueError(
            f"the phases differ in {name}, {of_phases!r:.80}; pass {name}= to say which holds"
        )
    return of_phases[0] if given is None else given


def _difference(first: Frame, other: Frame) -> str | None:
    for noun in ("state", "action"):
        ours, theirs = first.coords[noun].tolist(), other.coords[noun].tolist()
        if len(ours) != len(theirs):
            return f"they have {len(ours):,} and {len(theirs):,} {noun}s"
        for index, (our, their) in enumerate(zip(ours, theirs, strict=True)):
            if our != their:
                return f"{noun} {index} is labelled {our!r} in one and {their!r} in the other"
    if first.grid and other.grid and first.grid.shape != other.grid.shape:
        return f"their states lie on grids of {first.grid.shape} and {other.grid.shape} cells"
    if (differs := first.legal != other.legal).any():
        state, action = np.argwhere(differs)[0]
        return (
            f"action {first.coords['action'][action].item()!r} is legal in state "
            f"{first.coords['state'][state].item()!r} of only one of them"
        )
    return None
