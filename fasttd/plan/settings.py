"""Check the settings of a learning call, and lay them out as a grid."""

import hashlib
import math
from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import checks
from ..distributions import Distribution
from ..kernels.targets import RULES
from ..learners.user_rule import UserRule
from ..mdp.mdp import MDP
from ..policies import as_probabilities
from ..schedules import Schedule
from .design import Axis, Grid, Reader, read_axis
from .initial import read_initial_table
from .unused import refuse_unknown

ALGORITHMS = (*RULES, "double_q", "monte_carlo")
MAX_PLANNING_STEPS = 10**6


class Table:
    """Numbers by state, or by state and action, that stand where a setting would."""

    def __init__(self, entries: NDArray[np.float64]) -> None:
        self.entries = entries

    def __repr__(self) -> str:
        return f"table #{hashlib.sha256(self.entries.tobytes()).hexdigest()[:12]}"


def _number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    if isinstance(value, np.floating):
        value = float(str(value))  # A float32 means the decimal that it prints as.
    return checks.number(name, checks.rounded(checks.number(name, value)), low, high)


def _rate(name: str, value: object, high: float = 1) -> float | Schedule:
    if not isinstance(value, Schedule):
        return _number(name, value, 0, high)
    if value.high > high:
        raise ValueError(f"{name} must be from 0 to {high:g}, and {value} reaches {value.high:g}")
    return value


def _initial(name: str, value: object) -> float | Distribution:
    return value if isinstance(value, Distribution) else _number(name, value)


def _algorithm(name: str, value: object) -> str | UserRule:
    return UserRule(value) if callable(value) else checks.choice(name, value, ALGORITHMS)


def _network(name: str, value: object) -> object:
    if value is None:
        return None
    from .networks import read_network

    return read_network(name, value)


READERS: dict[str, Reader] = {
    "algorithm": _algorithm,
    "alpha": _rate,
    "epsilon": _rate,
    "temperature": partial(_rate, high=math.inf),
    "gamma": partial(_number, low=0, high=1),
    "initial_q": _initial,
    "initial_v": _initial,
    "update": partial(checks.choice, options=("step", "episode")),
    "n_step": checks.whole,
    "trace_decay": partial(_number, low=0, high=1),
    "trace": partial(checks.choice, options=("accumulating", "replacing")),
    "planning_steps": partial(checks.whole, low=0, high=MAX_PLANNING_STEPS),
    "network": _network,
}
"""The settings that can be swept, in the order of a result's dimensions."""


def read_grid(
    env: MDP,
    given: Mapping[str, Any],
    parameters: Mapping[str, Any],
    readers: Mapping[str, Reader] = READERS,
    arguments: Collection[str] = (),
) -> Grid:
    """`given` holds settings of READERS, and `parameters` those of users' rules.

    `arguments` are all that the call takes, of which one may be suggested for an unknown name.
    """
    given = {**given, "gamma": env.gamma if given["gamma"] is None else given["gamma"]}
    if "network" in given and all(read_axis("network", given["network"], _network).values):
        readers = {**readers, "alpha": partial(_rate, high=math.inf)}  # a learning rate
    axes = {
        name: _initial_table(env, name, given[name]) or read_axis(name, given[name], read)
        for name, read in readers.items()
        if name in given
    }
    return Grid(axes | _rule_parameters(axes["algorithm"].values, parameters, arguments))


def read_policy(env: MDP, name: str, policy: object) -> Table:
    probabilities = as_probabilities(env, policy, name)
    if probabilities.ndim != 2:
        raise ValueError(f"{name} must be one policy, not a batch of shape {probabilities.shape}")
    return Table(probabilities)


def read_seeds(seeds: Any) -> NDArray[np.int64]:
    if isinstance(seeds, list | tuple) and any(isinstance(seed, list | tuple) for seed in seeds):
        raise ValueError(f"seeds must be a count or a flat list, not {seeds!r:.80}")
    if np.ndim(seeds if not isinstance(seeds, range) else []) == 0:
        seeds = range(checks.whole("seeds", seeds))
    if isinstance(seeds, range) and seeds and 0 <= seeds.start < seeds.stop < 2**63:
        checks.fits_in_memory(f"seeds={len(seeds)}", 40 * len(seeds), "use fewer seeds")
        return np.arange(seeds.start, seeds.stop, seeds.step, dtype=np.int64)
    array = np.asarray(seeds)
    if array.ndim != 1 or not array.size:
        raise ValueError(
            f"seeds must be a count or a flat list that is not empty, not {seeds!r:.80}"
        )
    if array.dtype.kind not in "iu" or array.min() < 0 or array.max() >= 2**63:
        array = np.array(
            [checks.whole(f"seeds[{i}]", s, 0, 2**63 - 1) for i, s in enumerate(seeds)]
        )
    ordered = np.sort(array)
    if (repeated := ordered[1:][ordered[1:] == ordered[:-1]]).size:
        raise ValueError(f"seeds has {repeated[0]} more than once; the runs would be identical")
    return array.astype(np.int64)


def _initial_table(env: MDP, name: str, given: Any) -> Axis | None:
    table = read_initial_table(env, name, given) if name in ("initial_q", "initial_v") else None
    return None if table is None else Axis([Table(table)], swept=False)


def _rule_parameters(
    algorithms: list[Any], given: Mapping[str, Any], arguments: Collection[str]
) -> dict[str, Axis]:
    defaults: dict[str, Any] = {}
    for rule in (algorithm for algorithm in algorithms if isinstance(algorithm, UserRule)):
        for name, default in rule.parameters.items():
            if name in RESERVED:
                raise ValueError(
                    f"{rule} has a parameter {name}, a name that fasttd uses; rename it"
                )
            if name not in given and (default is None or defaults.get(name, default) != default):
                raise TypeError(f"{rule} has a parameter {name}; give it a value with {name}=")
            defaults[name] = default
    refuse_unknown(given.keys() - defaults.keys(), [*arguments, *defaults])
    return {
        name: read_axis(name, given.get(name, default), _number)
        for name, default in defaults.items()
    }


RESERVED = {
    *READERS,
    *("episodes", "steps", "seeds", "max_steps", "record", "window", "threads", "progress"),
    *("target_policy", "behaviour_policy", "store", "executor"),
    *("env", "seed", "episode", "step", "state", "action", "returns", "lengths", "rewards", "q"),
    *("regret", "never_ends", "q_error", "visits", "truncations", "total_steps", "diverged"),
    *("finished", "weights", "weight_index", "measure", "confidence", "mean", "win_rate"),
    *("held_out", "ci_low", "ci_high", "on_edge", "runs", "failed"),
    *("passes", "columns", "unknown_states", "skipped", "inferred_ends"),
}
"""Names that a rule's parameter cannot have, as calls or results already use them."""
