"""Read a table of transitions into the integer arrays that the kernel replays."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import checks
from ..kernels.loops.log_links import link_rows
from ..kernels.loops.replay import Flag
from ..mdp.mdp import MDP
from .columns import Codes, Columns, Rows
from .labels import Encoded, distinct, encode, nearest


class Log(NamedTuple):
    env: MDP
    """The given environment, or a stand-in with the log's labels and legal actions."""
    n_inferred_ends: int
    n_episodes: int
    states: Codes
    actions: Codes
    rewards: NDArray[np.float64]
    next_states: Codes
    next_actions: Codes
    episodes: Codes
    flags: Codes

    def inputs(self) -> dict[str, Any]:
        """What the kernel that goes through a log asks for."""
        columns = {f"log_{name}": getattr(self, name) for name in self._fields[3:]}
        return columns | {"n_rows": len(self.states), "n_episodes": self.n_episodes}

    def visits(self, needs_action: bool) -> Codes:
        """How many rows give an update of each state and action."""
        skipped = self.flags >= Flag.UNUSABLE.value
        if needs_action:
            skipped |= (self.next_actions < 0) & (self.flags & Flag.TERMINATED.value == 0)
        pairs, legal = self.states * self.env.n_actions + self.actions, self.env.legal
        pairs[skipped] = legal.size
        return np.bincount(pairs, minlength=legal.size + 1)[:-1].reshape(legal.shape)


def read_log(
    log: object, names: Mapping[str, Any] | None, env: MDP | None, unknown_states: str | None
) -> Log:
    """`unknown_states` is what to do with a row that leads where no row leaves, if it is given."""
    columns = Columns(log, names or {})
    flagged, truncated, rewards = (
        columns.flag("terminated"),
        columns.flag("truncated"),
        columns.rewards(),
    )
    states, actions = (encode(columns, name, flagged, env) for name in ("state", "action"))
    is_left = np.zeros(max(len(states.labels), int(states.ahead.max()) + 1) + 1, bool)
    is_left[states.now] = True  # The last entry stays False, for an empty cell's -1.
    unknown = ~(is_left[states.ahead] | flagged)

    terminated = flagged | _inferred_ends(
        columns, states, actions, unknown, truncated, env, unknown_states
    )
    unknown &= ~terminated
    if unknown_states is None and unknown.any():
        lacking = unknown & (states.ahead < 0) & ~truncated
        columns.refuse("next_state", lacking, "only a terminal row may lack one")
    continues, episodes, n_episodes, last_rows = _link(
        columns, states, actions, terminated | truncated
    )
    skipped = unknown
    if unknown_states is None and env is None:
        strays = unknown & ~truncated
        strays[last_rows] = False
        _refuse_strays(columns, states, strays, is_left)
    elif unknown_states is None:  # The environment has a value for every state.
        skipped = unknown & (states.ahead < 0)

    # The kernel checks no bounds, and reads the next state of a row that does not need it.
    unread = np.flatnonzero(terminated | skipped)
    states.ahead[unread], actions.ahead[unread] = states.now[unread], -1
    if env is None:
        legal = _learnable(states, actions, skipped)
        env = _stand_in(legal, max(rewards.max(), -rewards.min()), states, actions)
        actions.ahead[_illegal_ahead(env, states, actions)] = -1
    else:
        _refuse_misfits(columns, env, states, actions)
    flags = continues * np.int8(Flag.CONTINUES.value) + terminated * np.int8(Flag.TERMINATED.value)
    flags += skipped * np.int8(Flag.UNUSABLE.value)
    n_inferred = np.count_nonzero(terminated) - np.count_nonzero(flagged)
    steps = states.now, actions.now, rewards, states.ahead, actions.ahead
    return Log(env, int(n_inferred), n_episodes, *steps, episodes, flags.astype(np.int64))


def _inferred_ends(
    columns: Columns,
    states: Encoded,
    actions: Encoded,
    unknown: Rows,
    truncated: Rows,
    env: MDP | None,
    unknown_states: str | None,
) -> Rows:
    """The rows that end an episode though no `terminated` says so."""
    ends = np.zeros(columns.n_rows, bool)
    must_infer = "terminated" not in columns
    if unknown_states == "end" or (unknown_states is None and must_infer):
        # A cut episode stops anywhere, so it is no evidence that its last state is an end.
        ends[unknown] = np.isin(states.ahead[unknown], states.ahead[unknown & ~truncated])
    if env is not None and must_infer:
        ending, going_on = _outcomes_in(env, states, actions)
        rule = "env can end there or go on, so the log needs a column called terminated"
        columns.refuse("next_state", ending & going_on, rule)
        ends = ending | (ends if unknown_states else ends & ~going_on)
    return ends


def _outcomes_in(env: MDP, states: Encoded, actions: Encoded) -> tuple[Rows, Rows]:
    """Whether `env` has each row as an outcome that ends the episode, and as one that does not.

    A next state that `env` lacks counts as going on where the action cannot end an episode.
    """
    offsets, next_state, _, _, terminated, _ = env.outcomes
    sources, pairs = (
        np.repeat(np.arange(env.legal.size), np.diff(offsets)),
        states.now * env.n_actions + actions.now,
    )
    foreign = (states.ahead < 0) | (states.ahead >= env.n_states)
    outcomes, rows = sources * env.n_states + next_state, pairs * env.n_states + states.ahead
    ending, going_on = (
        np.isin(rows, outcomes[kind]) & ~foreign for kind in (terminated, ~terminated)
    )
    going_on[foreign] = ~np.isin(pairs[foreign], sources[terminated])
    return ending, going_on


def _link(
    columns: Columns, states: Encoded, actions: Encoded, ends: Rows
) -> tuple[Rows, Codes, int, Codes]:
    """Find the missing next actions.

    Give which rows continue another, their episodes' numbers, the count of those, and the last row
    of each label in the `episode` column or else of the log.
    """
    labels, n_labels, labelled = np.zeros(columns.n_rows, np.int64), 1, "episode" in columns
    if labelled:
        labels, values = columns.codes("episode")
        names, places = distinct(values)
        labels, n_labels = labels if len(names) == len(values) else places[labels], len(names)
    continues, episodes = np.empty(columns.n_rows, bool), np.empty(columns.n_rows, np.int64)
    latest = np.full(n_labels, -1)
    steps = labels, states.now, actions.now, states.ahead, ends
    n_episodes = link_rows(*steps, labelled, actions.ahead, continues, episodes, latest)
    return continues, episodes, n_episodes, latest


def _refuse_strays(columns: Columns, states: Encoded, strays: Rows, is_left: Rows) -> None:
    if count := np.count_nonzero(strays):
        row = int(strays.argmax())
        near = nearest(
            states.labels[is_left[: len(states.labels)]], columns.value("next_state", row)
        )
        raise ValueError(
            f"{count:,} row{' leads' if count == 1 else 's lead'} to a state that no row leaves, "
            f"without ending the episode. First, {columns.describe('next_state', row)}, and the "
            f"nearest state is {near!r}. Correct the labels, or give unknown_states='end' if such "
            "states end an episode, or 'skip' to leave those rows out"
        )


def _refuse_misfits(columns: Columns, env: MDP, states: Encoded, actions: Encoded) -> None:
    columns.refuse("next_state", states.ahead >= env.n_states, "env has no such state")
    columns.refuse("next_action", actions.ahead >= env.n_actions, "env has no such action")
    if not env.legal.all():
        columns.refuse("action", ~env.legal[states.now, actions.now], "it is illegal in that state")
        stuck = ~np.any(env.legal, 1)[states.ahead]
        columns.refuse("next_state", stuck, "it has no legal action, yet the row is not terminal")
        illegal = _illegal_ahead(env, states, actions)
        columns.refuse("next_action", illegal, "it is illegal in the next state")


def _illegal_ahead(env: MDP, states: Encoded, actions: Encoded) -> Rows:
    illegal = actions.ahead >= env.n_actions
    if not env.legal.all():
        pairs = states.ahead * env.n_actions + actions.ahead
        illegal |= (actions.ahead >= 0) & ~env.legal.take(pairs, mode="clip")
    return illegal


def _learnable(states: Encoded, actions: Encoded, skipped: Rows) -> NDArray[np.bool_]:
    """The logged pairs, less those with only skipped rows in a state that has better ones."""
    shape = len(states.labels), len(actions.labels)
    checks.fits_in_memory(
        f"a table of {shape[0]:,} states and {shape[1]:,} actions",
        40 * shape[0] * shape[1],
        "check that states and actions are labels and not measurements",
    )
    pairs, size = states.now * shape[1] + actions.now, shape[0] * shape[1]
    logged = np.bincount(pairs, minlength=size).reshape(shape)
    grounded = logged > np.bincount(pairs[skipped], minlength=size).reshape(shape)
    return np.where(grounded.any(1, keepdims=True), grounded, logged > 0)


def _stand_in(legal: NDArray[np.bool_], reward: float, states: Encoded, actions: Encoded) -> MDP:
    return MDP(
        np.zeros(legal.shape, int),
        reward,
        terminated=True,
        legal=legal,
        start=int(legal.any(1).argmax()),
        state_labels=states.labels,
        action_labels=actions.labels,
    )
