"""An environment in the form that the kernels sample from, made once for each environment."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ...kernels.slots import alias_slots, single_slots
from ...mdp.mdp import MDP

_MAX_PADDING = 2
"""Giving every pair as many slots as the widest saves a look-up, and may cost this much memory."""


class Problem(NamedTuple):
    variant: dict[str, Any]
    """Fields of `Variant`."""
    job: dict[str, Any]
    """Arguments of `Job`."""
    largest_reward: float


_problems: WeakKeyDictionary[MDP, Problem] = WeakKeyDictionary()


def problem_of(env: MDP) -> Problem:
    if env not in _problems:
        _problems[env] = _lay_out(env)
    return _problems[env]


def _lay_out(env: MDP) -> Problem:
    offsets, next_state, probability, reward, terminated, reward_sd = env.outcomes
    destinations = next_state.astype(np.int64) * 2 + terminated
    floats = reward[:, None] if reward_sd is None else np.column_stack([reward, reward_sd])
    counts = np.maximum(np.diff(offsets), 1)
    widest = int(counts.max())
    job: dict[str, Any] = {"n_states": env.n_states, **_start_slots(env.start)}
    if widest == 1:
        layout, job["slots"] = "single", single_slots(offsets, destinations, floats)
    else:
        if widest * len(counts) <= _MAX_PADDING * counts.sum():
            layout, spans, job["slots_per_pair"] = "even", np.arange(len(offsets)) * widest, widest
        else:
            layout, spans = "ragged", np.concatenate([[0], counts.cumsum()])
            job["spans"] = spans
        job["slots"] = alias_slots(offsets, spans, probability, destinations, floats)
    variant = {
        "n_actions": env.n_actions,
        "masked": not env.legal.all(),
        "outcomes": layout,
        "noisy": reward_sd is not None,
    }
    return Problem(variant, job, max(floats.max(), -floats.min()))


def _start_slots(start: NDArray[np.float64]) -> dict[str, Any]:
    states = np.flatnonzero(start)
    ends = np.array([0, len(states)])
    if len(states) == 1:
        slots = states * 2
    else:
        slots = alias_slots(ends, ends, start[states], states * 2, np.zeros((len(states), 1)))
    return {"start_slots": slots, "n_start_slots": len(states)}
