"""Read a table of transitions into the integer arrays that the kernel replays."""

from collections.abc import Mapping
from typing import Any, NamedTuple, NoReturn, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .. import checks
from ..environment.mdp import MDP
from ..kernels.replay import Flag

REQUIRED = ("state", "action", "reward", "next_state", "terminated")
OPTIONAL = ("episode", "truncated", "next_action")
_TRUTHS = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False}

Codes = NDArray[np.int64]


class Log(NamedTuple):
    env: MDP
    """The given environment, or a stand-in with the log's labels and legal actions."""
    states: Codes
    actions: Codes
    rewards: NDArray[np.float64]
    next_states: Codes
    next_actions: Codes
    flags: Codes

    def arguments(self) -> dict[str, Any]:
        """Those of the kernel's `LogJob`."""
        columns = {f"log_{name}": getattr(self, name) for name in self._fields[1:]}
        return columns | {"n_rows": len(self.states)}

    def tally(self, rows: NDArray[np.bool_] | slice = slice(None)) -> Codes:
        """How many of `rows` each state and action has."""
        pairs = (self.states * self.env.n_actions + self.actions)[rows]
        return np.bincount(pairs, minlength=self.env.legal.size).reshape(self.env.legal.shape)

    def usable(self, needs_action: bool) -> NDArray[np.bool_]:
        """The rows that give an update."""
        known = (self.next_actions >= 0) | (self.flags & Flag.TERMINATED.value > 0)
        return np.where(self.flags & Flag.UNUSABLE.value, False, known | (not needs_action))


def read_log(log: object, columns: Mapping[str, Any] | None, env: MDP | None) -> Log:
    frame = _Frame(log, columns or {})
    terminated, rewards = frame.flag("terminated"), frame.rewards()
    coords = env.coords if env else {}
    state_labels, states, next_states = frame.encode("state", coords.get("state"))
    action_labels, actions, next_actions = frame.encode("action", coords.get("action"))
    frame.refuse("next_state", (next_states < 0) & ~terminated, "only a terminal row may lack one")

    goes_on = ~(terminated | frame.flag("truncated"))[:-1] & (next_states[:-1] == states[1:])
    if "episode" in frame.columns:
        episodes = frame.codes("episode")[0]
        goes_on &= episodes[:-1] == episodes[1:]
    np.copyto(next_actions[:-1], actions[1:], where=goes_on & (next_actions[:-1] < 0))
    next_states[terminated], next_actions[terminated] = states[terminated], -1

    if env is None:
        legal = _learnable(states, actions, next_states, (len(state_labels), len(action_labels)))
    else:
        legal = env.legal
    flags = terminated * Flag.TERMINATED.value
    flags[1:] += goes_on * Flag.CONTINUES.value
    if not legal.all():
        illegal, stuck = ~legal[states, actions], ~np.any(legal, 1)[next_states]
        illegal_next = (next_actions >= 0) & ~legal[next_states, next_actions]
        if env is not None:
            frame.refuse("action", illegal, "it is illegal in that state")
            frame.refuse("next_state", stuck, "it has no legal action, yet the row is not terminal")
            frame.refuse("next_action", illegal_next, "it is illegal in the next state")
        flags[illegal | stuck] += Flag.UNUSABLE.value
        next_actions[illegal_next] = -1
    env = env or _stand_in(legal, max(rewards.max(), -rewards.min()), state_labels, action_labels)
    return Log(env, states, actions, rewards, next_states, next_actions, flags)


def _learnable(
    states: Codes, actions: Codes, next_states: Codes, shape: tuple[int, int]
) -> NDArray[np.bool_]:
    """The logged pairs, less those that lead only to unknown states where there are better ones."""
    checks.fits_in_memory(
        f"a table of {shape[0]:,} states and {shape[1]:,} actions",
        40 * shape[0] * shape[1],
        "check that states and actions are labels and not measurements",
    )
    logged, grounded = np.zeros((2, *shape), bool)
    pairs = states * shape[1] + actions
    logged.ravel()[pairs] = True
    grounded.ravel()[pairs[np.any(logged, 1)[next_states]]] = True
    return np.where(grounded.any(1, keepdims=True), grounded, logged)


def _stand_in(
    legal: NDArray[np.bool_], reward: float, states: "pd.Index[Any]", actions: "pd.Index[Any]"
) -> MDP:
    return MDP(
        np.zeros(legal.shape, int),
        reward,
        terminated=True,
        legal=legal,
        start=int(legal.any(1).argmax()),
        state_labels=states.tolist(),
        action_labels=actions.tolist(),
    )


class _Frame:
    """The user's table, by our names for its columns and with errors in theirs."""

    def __init__(self, log: object, names: Mapping[str, Any]) -> None:
        if not isinstance(log, pd.DataFrame | Mapping):
            raise TypeError(
                f"log must be a DataFrame, such as pandas.read_csv gives, not {log!r:.80}"
            )
        if not isinstance(names, Mapping):
            raise TypeError(f"columns must map fasttd's names to the log's, not {names!r:.80}")
        frame = pd.DataFrame(log, copy=False)
        for name in names:
            checks.choice("each key of columns", name, REQUIRED + OPTIONAL)
        self.columns: dict[str, pd.Series[Any]] = {}
        for name in REQUIRED + OPTIONAL:
            found = [c for c in frame.columns if _plain(c) == _plain(names.get(name, name))]
            if len(found) == 1:
                self.columns[name] = frame[found[0]]
            elif found or name in REQUIRED or name in names:
                raise ValueError(
                    f"log has {len(found) or 'no'} columns called {names.get(name, name)!r} among "
                    f"{list(frame.columns)}; name the one to use with columns={{{name!r}: ...}}"
                )
        self._n_rows = len(frame)
        if not self._n_rows:
            raise ValueError("log has no rows")

    def codes(self, name: str, may_be_empty: bool = False) -> tuple[Codes, "pd.Index[Any]"]:
        """Number a column's values, with -1 for an empty cell."""
        if name not in self.columns:
            return np.full(self._n_rows, -1), pd.Index([])
        try:
            codes, values = pd.factorize(self.columns[name])
        except TypeError as error:
            raise TypeError(f"the log's {name} must hold labels, such as tuples: {error}") from None
        values = pd.Index(values.tolist(), tupleize_cols=False)
        if values.dtype.kind == "O":
            blank = [
                i for i, value in enumerate(values) if isinstance(value, str) and not value.strip()
            ]
            if blank:
                codes[np.isin(codes, blank)] = -1
                codes, kept = pd.factorize(np.where(codes < 0, np.nan, codes))
                values = values.take(kept.astype(int))
        if not may_be_empty:
            self.refuse(name, codes < 0, "every row needs one")
        return codes.astype(np.int64, copy=False), values

    def encode(self, name: str, known: NDArray[Any] | None) -> tuple["pd.Index[Any]", Codes, Codes]:
        """Number `name` and its `next_` column alike, by the `known` labels if there are any."""
        columns = {name: self.codes(name), f"next_{name}": self.codes(f"next_{name}", True)}
        values = [_whole_if_possible(found) for _, found in columns.values()]
        labels = _in_order(values) if known is None else pd.Index(known)
        encoded = []
        for (column, (codes, _)), found in zip(columns.items(), values, strict=True):
            positions = _positions(labels, found, by_number=known is not None)
            encoded.append(np.append(positions, -1)[codes])
            if (positions < 0).any():
                self.refuse(column, (encoded[-1] < 0) & (codes >= 0), f"env has no such {name}")
        return labels, encoded[0], encoded[1]

    def flag(self, name: str) -> NDArray[np.bool_]:
        if name not in self.columns:
            return np.zeros(self._n_rows, bool)
        if self.columns[name].dtype == bool:
            return self.columns[name].to_numpy()
        codes, values = self.codes(name)
        truths = [_TRUTHS.get(_plain(value)) for value in values]
        unclear = np.array([truth is None for truth in truths])
        self.refuse(name, unclear[codes], "it must be true or false, or 1 or 0")
        return np.array(truths, bool)[codes]

    def rewards(self) -> NDArray[np.float64]:
        rewards = pd.to_numeric(self.columns["reward"], errors="coerce").to_numpy(
            float, na_value=np.nan
        )
        self.refuse("reward", ~np.isfinite(rewards), "it must be a finite number")
        return np.ascontiguousarray(rewards)

    def refuse(self, name: str, bad: NDArray[np.bool_], rule: str) -> None:
        if bad.any():
            position = int(bad.argmax())
            self._fail(self.columns[name].iloc[[position]], position, rule)

    def _fail(self, cell: "pd.Series[Any]", position: int, rule: str) -> NoReturn:
        (value,), (label,) = cell.tolist(), cell.index.tolist()
        empty = cell.isna().item() or not str(value).strip()
        place = f"row {position}" + (f" (index {label!r})" if label != position else "")
        raise ValueError(
            f"the log's {cell.name} is {'empty' if empty else repr(value)} at {place}; {rule}"
        )


def _plain(text: object) -> str:
    return str(text).strip().lower()


def _whole_if_possible(values: "pd.Index[Any]") -> "pd.Index[Any]":
    """An empty cell turns a column of integers into floats; turn them back."""
    numbers = values.to_numpy()
    whole = values.dtype.kind == "f" and ((numbers % 1 == 0) & (abs(numbers) < 2**53)).all()
    return values.astype(np.int64) if whole else values


def _in_order(columns: list["pd.Index[Any]"]) -> "pd.Index[Any]":
    labels = list(dict.fromkeys(label for column in columns for label in column.tolist()))
    try:
        labels.sort()
    except TypeError:
        labels.sort(key=str)
    return cast("pd.Index[Any]", pd.Index(labels, tupleize_cols=False))


def _positions(labels: "pd.Index[Any]", found: "pd.Index[Any]", by_number: bool) -> Codes:
    """Match as results label things. A log may also number what an environment names."""
    positions = labels.get_indexer(found)
    if by_number and labels.dtype.kind == "O" and (positions < 0).any():
        positions = labels.get_indexer(pd.Index([str(label) for label in found]))
        if (positions < 0).all() and found.dtype.kind in "iu":
            positions = np.where(found < len(labels), found, -1)
    return positions.astype(np.int64)
