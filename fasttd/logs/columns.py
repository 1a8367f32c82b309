"""The user's table, by our names for its columns and with errors in theirs."""

import difflib
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .. import checks
from ..matching import flat, spelling

REQUIRED = ("state", "action", "reward", "next_state")
OPTIONAL = ("terminated", "truncated", "episode", "next_action")
_LIKE_TERMINATED = ("terminated", "terminal", "termination", "done", "isdone", "ended", "gameover")
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}

Codes = NDArray[np.int64]
Rows = NDArray[np.bool_]


class Columns:
    def __init__(self, log: object, names: Mapping[str, Any]) -> None:
        if not isinstance(log, pd.DataFrame | Mapping):
            raise TypeError(
                f"log must be a DataFrame, such as pandas.read_csv gives, not {log!r:.80}"
            )
        if not isinstance(names, Mapping):
            raise TypeError(f"columns must map fasttd's names to the log's, not {names!r:.80}")
        frame = pd.DataFrame(log, copy=False)
        headings = _headings(frame.columns.tolist(), names)
        if frame[headings["reward"]].hasnans:
            frame = frame.dropna(how="all")  # Spreadsheets save their blank rows.
        self._columns = {name: frame[heading] for name, heading in headings.items()}
        self.n_rows = len(frame)
        if not self.n_rows:
            raise ValueError("log has no rows")

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    def codes(self, name: str, unread: Rows | None = None) -> tuple[Codes, NDArray[Any]]:
        """Number a column's values, and give them.

        With `unread`, the rows that may hold anything, any cell may be empty and then has -1.
        """
        if name not in self:
            return np.full(self.n_rows, -1), flat([])
        codes, values = self._factorized(name, unread)
        if values.dtype == object:
            blank = np.array([isinstance(each, str) and not each.strip() for each in values], bool)
            if blank.any():
                codes = np.append(np.where(blank, -1, (~blank).cumsum() - 1), -1)[codes]
                values = values[~blank]
        if unread is None:
            self.refuse(name, codes < 0, "every row needs one")
        return codes.astype(np.int64, copy=False), values

    def flag(self, name: str) -> Rows:
        if name not in self:
            return np.zeros(self.n_rows, bool)
        if self._columns[name].dtype == bool:
            return np.asarray(self._columns[name])
        codes, values = self.codes(name)
        truths = [_TRUTHS.get(spelling(value).lower()) for value in values]
        unclear = np.array([truth is None for truth in truths])
        self.refuse(name, unclear[codes], "it must be true or false, or 1 or 0")
        return np.asarray(truths, bool)[codes].astype(bool, copy=False)

    def rewards(self) -> NDArray[np.float64]:
        rewards = pd.to_numeric(self._columns["reward"], errors="coerce").to_numpy(
            float, na_value=np.nan
        )
        self.refuse("reward", ~np.isfinite(rewards), "it must be a finite number")
        return np.ascontiguousarray(rewards)

    def refuse(self, name: str, bad: Rows, rule: str) -> None:
        if bad.any():
            raise ValueError(f"{self.describe(name, int(bad.argmax()))}; {rule}")

    def value(self, name: str, row: int) -> object:
        return self._columns[name].iloc[row]

    def describe(self, name: str, row: int) -> str:
        cell = self._columns[name].iloc[[row]]
        (value,), (label,) = cell.tolist(), cell.index.tolist()
        empty = cell.isna().item() or not str(value).strip()
        place = f"row {row}" + (f" (index {label!r})" if label != row else "")
        return f"the log's {cell.name} is {'empty' if empty else repr(value)} at {place}"

    def _factorized(self, name: str, unread: Rows | None) -> tuple[NDArray[Any], NDArray[Any]]:
        column = self._columns[name]
        try:
            codes, values = pd.factorize(column)
        except TypeError:
            cells = flat(map(_as_tuple, column if unread is None else column.mask(unread)))
            hashable = np.array([*map(pd.api.types.is_hashable, cells)])
            self.refuse(name, ~hashable, "it must be a label, such as a number, text or a tuple")
            return pd.factorize(cells)
        return codes, flat(values)


def _as_tuple(cell: object) -> object:
    """An observation is often logged as a list or an array."""
    cell = cell.tolist() if isinstance(cell, np.ndarray) else cell
    return tuple(map(_as_tuple, cell)) if isinstance(cell, list | tuple) else cell


def _headings(present: list[Any], names: Mapping[str, Any]) -> dict[str, Any]:
    """The log's own name for each column that it has."""
    for name in names:
        checks.choice("each key of columns", name, REQUIRED + OPTIONAL)
    headings = {}
    for name in REQUIRED + OPTIONAL:
        wanted = names.get(name, name)
        found = [each for each in present if each == wanted]
        found = found or [each for each in present if _plain(each) == _plain(wanted)]
        if len(found) == 1:
            headings[name] = found[0]
        elif found or name in REQUIRED or name in names:
            advice = f"name the one to use with columns={{{name!r}: ...}}"
            if len(present) < len(REQUIRED):
                advice = "check the separator and the header row with which it was read"
            raise ValueError(
                f"log has {len(found) or 'no'} columns called {wanted!r} among {present}; {advice}"
            )
    for other in () if "terminated" in headings else set(present) - {*headings.values()}:
        if difflib.get_close_matches(_plain(other), _LIKE_TERMINATED, cutoff=0.85):
            raise ValueError(
                f"log has no column called 'terminated', but has {other!r}; give "
                f"columns={{'terminated': {other!r}}} if that marks the ends, or else drop it"
            )
    return headings


def _plain(heading: object) -> str:
    return re.sub(r"[\s_.-]", "", str(heading)).lower()
