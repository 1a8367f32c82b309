"""What a learning kernel is told: a `Variant` when it compiles, and a `Job` when it runs."""

from enum import IntEnum
from typing import Literal, NamedTuple

import numpy as np

from .staging import Arguments, Floats, Ints, Lanes

MAX_LANES = 64
"""The most runs that one call keeps in flight: one for each bit of a word."""

CHUNK = 8
"""Whole tables are read this many entries at a time, so arrays of tables are padded by as much."""

ILLEGAL = -np.inf
"""Marks an illegal action in tables and policies. It never wins a maximum."""

Clock = Literal["constant", "episode", "step", "visit"]


class CustomRule(NamedTuple):
    """A user's next-state rule, as a Numba function."""

    function: object
    n_parameters: int
    needs_policy: bool
    needs_action: bool


class Architecture(NamedTuple):
    """A network that stands in for the table; see network/."""

    hidden: tuple[int, ...]
    n_features: int | None  # None for one-hot features
    loss: str
    optimizer: str
    learns_from: Literal["newest", "replay", "episodes"]
    has_target: bool


class Variant(NamedTuple):
    """Each field chooses code, so that a kernel pays only for the features that it uses."""

    width: int = 1
    # The problem
    n_actions: int = 1
    masked: bool = False
    outcomes: Literal["single", "even", "ragged"] = "single"
    noisy: bool = False
    # The learner
    rule: str | CustomRule = "q_learning"
    exploration: Literal["epsilon_greedy", "boltzmann", "given"] = "epsilon_greedy"
    target: Literal["behaviour", "greedy", "given"] = "behaviour"
    alpha_clock: Clock = "constant"
    exploration_clock: Clock = "constant"
    initial: Literal["fixed", "uniform", "normal"] = "fixed"
    credit: Literal["one_step", "double", "n_step", "tree", "accumulating", "replacing"] = (
        "one_step"
    )
    deferred: bool = False
    planning: bool = False
    state_values: bool = False
    may_diverge: bool = False
    network: Architecture | None = None  # needs a width of 1
    # The experiment
    budget: Literal["episode", "step"] = "episode"
    visits: bool = False
    probes: bool = False
    history: bool = False


SCHEDULE = np.dtype(
    [(name, "f8") for name in ("start", "low", "high", "slope", "decay", "power")]
    + [(name, "i8") for name in ("table", "last", "covered")]
)
"""See `schedules.formula`. A constant uses `start` alone."""

SETTINGS = np.dtype(
    [
        ("alpha", SCHEDULE),
        ("exploration", SCHEDULE),  # ε or the temperature
        ("gamma", "f8"),
        ("trace_decay", "f8"),
        ("initial_value", "f8"),
        ("initial_spread", "f8"),
        ("bound", "f8"),  # A run diverges once a value is this large.
        ("exact", "i8"),  # where this cell's table starts in Job.exact
        ("first_row", "i8"),  # the row of the outputs that this cell's first seed fills
    ]
)
"""One cell of the grid."""


class Status(IntEnum):
    """The entries of `Job.status`."""

    LANE_WORDS = 0  # the memory that one lane needs
    PROGRESS = 1  # episodes or steps done, over all runs
    ENDLESS_ROW = 2  # one more than the row of a run that outlasted the guard


class Job(Arguments):
    """Every cell of `settings` runs with every seed."""

    # The problem; see sampling.py
    n_states: Lanes
    slots: Ints
    slots_per_pair: Lanes
    spans: Ints
    start_slots: Ints
    n_start_slots: Lanes
    # The runs
    settings: Ints
    n_cells: Lanes
    seeds: Ints
    n_seeds: Lanes
    round: Lanes  # picks other streams for the same seeds
    parameters: Floats  # of a custom rule, by cell
    schedules: Floats
    initial: Floats  # a table, with ILLEGAL where due
    behaviour: Floats
    target: Floats
    initial_stride: Lanes  # from one seed's table to the next; 0 when they share one
    behaviour_stride: Lanes
    n_step: Lanes
    planning_steps: Lanes
    budget: Lanes
    window: Lanes
    max_steps: Lanes
    guarded: Lanes  # whether reaching max_steps is an error
    # The work
    n_lanes: Lanes  # with 0, the kernel only reports Status.LANE_WORDS
    prefetch: Lanes  # whether the problem and the tables outgrow the cache
    memory: Floats
    queue: Ints  # the next run to start; threads share it
    stop: Ints  # ends the call once it is not 0
    status: Ints
    # The outputs, with a row for each run
    truncations: Ints
    total_steps: Ints
    diverged: Ints
    returns: Floats
    lengths: Floats
    rewards: Floats
    episodes: Floats
    values: Floats
    visits: Ints
    # See probes.py
    error: Floats
    exact: Floats
    error_weights: Floats
    snapshots: Floats
    snapshot_places: Ints
    snapshot_capacity: Lanes
    read_snapshots: Lanes
    # See network/
    features: Floats  # float32, with each state's row padded to whole cache lines
    batch: Lanes
    replay: Lanes
    target_every: Lanes
    episodes_per_update: Lanes
    weights: Floats  # an output
    weights_per_row: Lanes
    # See history.py
    log: Ints
