"""Environments in the form that the kernels sample from, made once for each environment."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ...kernels.staging import Several
from ...kernels.world.sampling import WorldKind
from ...kernels.world.slots import alias_slots, can_pack, packed, single_slots
from ...mdp.mdp import MDP

type Ints = NDArray[np.int64]

NEVER = 2**61

_MAX_PADDING = 2
"""Giving every pair as many slots as the widest saves a look-up, and may cost this much memory."""


class _Phase(NamedTuple):
    slots: Ints
    spans: Ints | None
    slots_per_pair: int
    starts: tuple[Ints, int]


class Problem(NamedTuple):
    kind: WorldKind
    phases: list[_Phase]
    largest_reward: float


_problems: WeakKeyDictionary[MDP, dict[bool, Problem]] = WeakKeyDictionary()


def problem_of(env: MDP, names_ends: bool = False) -> Problem:
    """With `names_ends`, a terminal outcome keeps the state that it enters, as a history needs."""
    if names_ends not in (problems := _problems.setdefault(env, {})):
        outcomes = [phase.outcomes for phase in env.phases]
        counts = np.maximum(np.diff([each.offsets for each in outcomes]), 1)
        widest, noisy = int(counts.max()), any(each.reward_sd is not None for each in outcomes)
        is_even = widest * counts.size <= _MAX_PADDING * counts.sum()
        packs = widest > 1 and not (noisy or names_ends)
        packs = packs and all(can_pack(each.reward, env.n_states) for each in outcomes)
        layout: Any = "single" if widest == 1 else "even" if is_even else "ragged"
        kind = WorldKind(layout, noisy, packs, names_ends)
        phases, sizes = zip(*(_lay_out(phase, kind, widest) for phase in env.phases), strict=True)
        problems[names_ends] = Problem(kind, list(phases), max(sizes))
    return problems[names_ends]


def world_inputs(
    envs: list[MDP], kind: WorldKind, of_cells: Ints, exploring_starts: bool
) -> dict[str, Any]:
    """For problems of one kind. `of_cells` says which of them each cell has."""
    phases = [phase for env in envs for phase in problem_of(env, kind.names_ends).phases]
    order, starts = np.arange(len(phases)), [phase.starts for phase in phases]
    if exploring_starts:
        shares = (phase.reachable & env.legal.any(1) for env in envs for phase in env.phases)
        starts = [_starts(share / share.sum()) for share in shares]
    inputs = {
        "first_phases": np.cumsum([0, *(len(env.phases) for env in envs)])[of_cells],
        "phase_ends": np.array([end for env in envs for end in (*env.switch_steps, NEVER)]),
        "slots": Several([phase.slots for phase in phases], order),
        "start_slots": Several([slots for slots, _ in starts], order),
        "n_starts": np.array([count for _, count in starts]),
    }
    if kind.outcomes == "even":
        inputs["slots_per_pair"] = np.array([phase.slots_per_pair for phase in phases])
    if kind.outcomes == "ragged":
        inputs["spans"] = Several([each.spans for each in phases if each.spans is not None], order)
    return inputs


def _lay_out(env: MDP, kind: WorldKind, widest: int) -> tuple[_Phase, float]:
    offsets, next_state, probability, reward, terminated, reward_sd = env.outcomes
    offsets = np.append(offsets, [offsets[-1]] * env.n_actions)  # Idle lanes act at the end too.
    destinations = np.where(
        terminated, next_state * kind.names_ends + np.int64(env.n_states), next_state
    )
    noise = [np.zeros_like(reward) if reward_sd is None else reward_sd] * kind.noisy
    floats, spans = np.column_stack([reward, *noise]), None
    if kind.outcomes == "single":
        slots = single_slots(offsets, destinations, floats)
    else:
        if kind.outcomes == "ragged":
            spans = np.append(0, np.maximum(np.diff(offsets), 1).cumsum())
        firsts = np.arange(len(offsets)) * widest if spans is None else spans
        slots = alias_slots(offsets, firsts, probability, destinations, floats)
        slots = packed(slots) if kind.is_packed else slots
    return _Phase(slots, spans, widest, _starts(env.start)), max(floats.max(), -floats.min())


def _starts(probabilities: NDArray[np.float64]) -> tuple[Ints, int]:
    if len(states := np.flatnonzero(probabilities)) == 1:
        return states, 1
    ends, rewards = np.array([0, len(states)]), np.zeros((len(states), 1))
    return alias_slots(ends, ends, probabilities[states], states, rewards), len(states)
