"""Find labels among others, whatever type a file, pandas or NumPy has given them on the way."""

import ast
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

if TYPE_CHECKING:
    from .mdp.mdp import MDP

_WHOLE_FLOAT = re.compile(r"-?\d+\.0")
_NUMPY_SCALAR = re.compile(r"np\.(?:\w+\(([^()]*)\)|(True|False)_)")
_TRUTHS = {"true": True, "false": False}


def find(known: NDArray[Any], labels: NDArray[Any]) -> NDArray[np.int64]:
    """The position of each of `labels` among the distinct `known` ones, or -1.

    >>> find(flat([7, "B", (1, True)]), flat(["07", "B ", "(1,1)", "b"])).tolist()
    [0, 1, 2, -1]
    """
    places = _index(known).get_indexer(_index(labels)).astype(np.int64)
    if not len(known) or {known.dtype.kind, labels.dtype.kind} <= {"i", "u"}:
        return places

    def look_up(lost: NDArray[np.bool_], among: NDArray[np.bool_], key: Callable[..., Any]) -> None:
        if (lost := lost & (places < 0)).any():
            positions: dict[object, int] = {}
            for position in np.flatnonzero(among).tolist():
                found = key(known[position])
                positions[found] = -1 if found in positions else position
            places[lost] = [positions.get(key(label), -1) for label in labels[lost]]

    if (lost := places < 0).any():
        everything = np.ones(len(known), bool)
        look_up(lost, everything, spelling)
        # Two texts that read as one number, such as "010" and "0010", are still two labels.
        is_name, known_names = _are_names(labels), _are_names(known)
        look_up(is_name, ~known_names, spelled)
        look_up(~is_name, everything, spelled)
    return places


def labels_in(env: "MDP", dim: str, used: NDArray[Any]) -> NDArray[Any]:
    """The labels of `env`'s states or actions, or their numbers if `used` numbers what it names."""
    own = env.state_labels if dim == "state" else env.action_labels
    if own is None or env.coords[dim].dtype.kind != "U":
        return env.coords[dim]
    names, numbers = flat(own), np.arange(len(own))
    numbered = (find(numbers, used[:1]) >= 0).all() and (find(names, used) < 0).all()
    return numbers if numbered else names


def flat(labels: Iterable[object]) -> NDArray[Any]:
    """An array with an entry for each label, even if it is a tuple."""
    if isinstance(labels, pd.Index):
        return labels.to_flat_index().to_numpy()
    return np.fromiter(labels, object)


def spelling(label: object) -> str:
    """As text, without spaces around it or the ".0" that pandas adds to a column with a gap."""
    text = (label.decode(errors="replace") if isinstance(label, bytes) else str(label)).strip()
    if text.startswith("("):
        return text.replace(", ", ",")
    return text[:-2] if text.endswith(".0") and _WHOLE_FLOAT.fullmatch(text) else text


def _index(labels: NDArray[Any]) -> "pd.Index[Any]":
    dtype = object if labels.dtype.kind in "OU" else None
    return cast("pd.Index[Any]", pd.Index(labels, dtype=dtype))


def _are_names(labels: NDArray[Any]) -> NDArray[np.bool_]:
    """Which are text, apart from the text of a tuple."""
    if labels.dtype.kind not in "OU":
        return np.zeros(len(labels), bool)
    return np.array([isinstance(each, str) and "(" not in each for each in labels.tolist()], bool)


def spelled(label: object) -> object:
    """The number, truth or tuple that text spells, or else the label as it is."""
    if not isinstance(label, str):
        return label
    text = label.strip()
    if text.startswith(("(", "[")):
        with suppress(ValueError, SyntaxError, TypeError):
            value = ast.literal_eval(_NUMPY_SCALAR.sub(r"\1\2", text))
            hash(value := tuple(value) if isinstance(value, list) else value)
            return value
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return _TRUTHS.get(text.lower(), text)
