"""Number the labels of a log, so that one label is one number in whatever form it is written."""

import difflib
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..matching import find, flat, labels_in, spelling
from ..mdp.mdp import MDP
from .columns import Codes, Columns, Rows

_EXACT_IN_FLOAT = 2**53
_MOST_TO_COMPARE = 2000
_AS_TEXT = "read the log with dtype=str"


class Encoded(NamedTuple):
    """A column and its `next_` column, as positions among `labels`."""

    labels: NDArray[Any]
    now: Codes
    ahead: Codes
    """-1 for an empty cell. A value that is none of the labels has a number past theirs."""


def encode(columns: Columns, name: str, terminated: Rows, env: MDP | None) -> Encoded:
    """Number the "state" or "action" columns, by the labels of `env` if there is one."""
    codes, values = columns.codes(name)
    next_codes, next_values = columns.codes(f"next_{name}", unread=terminated)
    if env is None:
        _refuse_confusable(columns, name, (codes, values), (next_codes, next_values), terminated)
        labels, places = distinct(values)
    else:
        labels = labels_in(env, name, values)
        places = find(labels, values)
        if (places < 0).any():
            columns.refuse(name, places[codes] < 0, f"env has no such {name}")
    next_places = find(labels, next_values)
    others, other_places = distinct(next_values[next_places < 0])
    next_places[next_places < 0] = len(labels) + other_places
    if env is None:
        # A result lists the states that are only ever reached, but no stray mark on a last row.
        listed = _alike(labels, others) if name == "state" else np.zeros(len(others), bool)
        labels, moved = _sorted(labels, others, listed)
        places, next_places = moved[places], moved[next_places]
    return Encoded(labels, places[codes], np.append(next_places, -1)[next_codes])


def distinct(values: NDArray[Any]) -> tuple[NDArray[Any], Codes]:
    """The labels that unequal `values` stand for, and which of them each value is."""
    if values.dtype != object:
        return _whole_if_possible(values), np.arange(len(values))
    is_text = _is_text(values)
    plain, texts = values[~is_text], values[is_text]
    places = np.empty(len(values), np.int64)
    places[~is_text], found = np.arange(len(plain)), find(plain, texts)
    names = texts[found < 0]
    codes = pd.factorize(flat(map(spelling, names)))[0]
    found[found < 0] = len(plain) + codes
    places[is_text] = found
    firsts = names[np.unique(codes, return_index=True)[1]]
    stripped = (each.strip() if isinstance(each, str) else spelling(each) for each in firsts)
    return flat([*_whole_if_possible(plain), *stripped]), places


def nearest(labels: NDArray[Any], label: object) -> object:
    """The one of `labels` that is most like `label`."""
    if labels.dtype.kind in "iuf" and isinstance(label, Real):
        return labels.item(abs(labels.astype(float) - float(label)).argmin())
    text, options = (
        spelling(label).lower(),
        {spelling(each).lower(): each for each in labels.tolist()},
    )
    # Comparing is slow, so it is kept to the neighbours in order of beginnings and of endings.
    near = set()
    for way in (1, -1):
        ordered = sorted([text[::way], *(each[::way] for each in options)])
        first = max(0, ordered.index(text[::way]) - _MOST_TO_COMPARE // 2)
        near |= {each[::way] for each in ordered[first : first + _MOST_TO_COMPARE]}
    return options[difflib.get_close_matches(text, near & options.keys(), n=1, cutoff=0)[0]]


def _refuse_confusable(
    columns: Columns,
    name: str,
    now: tuple[Codes, NDArray[Any]],
    ahead: tuple[Codes, NDArray[Any]],
    terminated: Rows,
) -> None:
    """Refuse labels that their types, or the spaces around them, no longer tell apart."""
    sides = {name: now, f"next_{name}": ahead}

    def refuse(column: str, bad: NDArray[np.bool_], rule: str) -> None:
        if bad.any():
            rows = np.append(bad, False)[sides[column][0]]
            columns.refuse(column, rows if column == name else rows & ~terminated, rule)

    kinds = {values.dtype.kind for _, values in sides.values() if len(values)}
    texts = flat(each for _, values in sides.values() for each in values[_is_text(values)])
    for column, (_, values) in sides.items():
        if values.dtype.kind == "f" and len(kinds) > 1:
            refuse(column, abs(values) >= _EXACT_IN_FLOAT, f"a float has lost digits; {_AS_TEXT}")
        if values.dtype.kind in "Mm" and len(kinds) > 1:
            refuse(column, np.ones(len(values), bool), f"the other is no time; {_AS_TEXT}")
        if len(texts) and (numbers := np.flatnonzero(_are_numbers(values))).size:
            forms: dict[int, str] = {}
            for text, place in zip(texts, find(values[numbers], texts).tolist(), strict=True):
                if place >= 0 and forms.setdefault(place, form := spelling(text)) != form:
                    rule = f"it may be {forms[place]!r} or {form!r}; {_AS_TEXT}"
                    refuse(column, np.arange(len(values)) == numbers[place], rule)
    if name == "state" and _are_boards(now[1]):
        twins = pd.Index([each.strip() for each in now[1]]).duplicated()
        rule = "its spaces seem to be blank cells, but spaces around a label do not count"
        refuse(name, twins, f"{rule}; replace them with dots")


def _are_boards(values: NDArray[Any]) -> bool:
    """Whether all are text of one width, and some have spaces inside and some around."""
    return (
        pd.api.types.infer_dtype(values) == "string"
        and len({*map(len, values)}) == 1
        and any(each != each.strip() for each in values)
        and any(" " in each.strip() for each in values)
    )


def _is_text(values: NDArray[Any]) -> NDArray[np.bool_]:
    if values.dtype != object:
        return np.zeros(len(values), bool)
    return np.array([isinstance(each, str | bytes) for each in values], bool)


def _are_numbers(values: NDArray[Any]) -> NDArray[np.bool_]:
    if values.dtype != object:
        return np.full(len(values), values.dtype.kind in "iuf")
    return np.array([_kind(each) in (int, float) for each in values], bool)


def _whole_if_possible(values: NDArray[Any]) -> NDArray[Any]:
    """An empty cell turns a column of integers into floats; turn them back."""
    numbers = pd.Series(values).infer_objects().to_numpy()
    if numbers.dtype.kind != "f" or not (abs(numbers) < _EXACT_IN_FLOAT).all():
        return values
    return numbers.astype(np.int64) if (numbers % 1 == 0).all() else values


def _alike(labels: NDArray[Any], others: NDArray[Any]) -> NDArray[np.bool_]:
    """Which of `others` are of a type that `labels` have."""
    examples = labels if labels.dtype == object else labels[:1]
    kinds = {_kind(each) for each in examples.tolist()}
    kinds |= {int} if float in kinds else set()
    return np.array([_kind(each) in kinds for each in others.tolist()], bool)


def _kind(label: object) -> type:
    return type(label.item() if isinstance(label, np.generic) else label)


def _sorted(
    labels: NDArray[Any], others: NDArray[Any], listed: NDArray[np.bool_]
) -> tuple[NDArray[Any], Codes]:
    """Sort `labels` and the `listed` others, and give the new position of all of both."""
    kept = np.flatnonzero(np.concatenate([np.ones(len(labels), bool), listed]))
    if listed.any():
        same = labels.dtype == others.dtype
        labels = np.concatenate([labels, others[listed]], dtype=None if same else object)
    try:
        order = labels.argsort(kind="stable")
    except TypeError:
        order = flat(map(str, labels)).argsort()
    moved = np.arange(len(labels) + np.count_nonzero(~listed)) + len(labels)
    moved[kept[order]] = np.arange(len(labels))
    return labels[order], moved
