"""The settings and tables that the algorithms of a call declare for themselves."""

import difflib
import math
from collections.abc import Collection, Iterable
from functools import partial
from typing import Any

from .. import checks
from ..learners.algorithm import Algorithm
from ..learners.learner import METHODS, Learner, overrides
from ..tracing.scan import unread_names
from .measures import MEASURES, OVER_TIME
from .names import DIMENSIONS, RESERVED
from .settings import SETTINGS, Check, scheduled

_NOT_FOR_SETTINGS = vars(Learner).keys() - {"first_visit"}
_NOT_FOR_TABLES = {*MEASURES, *DIMENSIONS, "error"} - {"v", "visits"}
_WAYS_TO_ACT = "act", "choose_action", "select_action"


def _text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, not {value!r:.80}")
    return str(value)


_CHECKS: dict[type, Check] = {
    float: partial(scheduled, low=-math.inf),
    int: partial(checks.whole, low=-(2**62)),
    bool: checks.switch,
    str: _text,
}


class SharedSetting:
    """A setting that one or more algorithms declare. They may differ in its default."""

    def __init__(self, name: str, owners: list[Algorithm]) -> None:
        self._name, self._owners = name, owners
        kind = owners[0].settings[name].kind
        for owner in owners:
            if name in RESERVED or (name in _NOT_FOR_SETTINGS and not owner.rule):
                raise ValueError(
                    f"{owner} has a setting {name}, a name that fasttd uses; rename it"
                )
            if (other := owner.settings[name].kind) is not kind:
                raise TypeError(
                    f"{name} has the type {kind.__name__} in {owners[0]} and {other.__name__} in "
                    f"{owner}; rename one"
                )
        self.check = _CHECKS[kind]
        self.always_shown = not all(owner.is_built_in for owner in owners)
        """A built-in algorithm can gain a setting, and its older stores must still resume."""

    def default_for(self, algorithm: Algorithm, may_borrow: bool) -> Any:
        """One that lacks the setting may borrow a default, so that one label serves them all."""
        name = self._name
        if name not in algorithm.settings:
            lenders = (each for each in self._owners if each.settings[name].default is not None)
            lender = next(lenders, None) if may_borrow else None
            return lender and self.default_for(lender, may_borrow)
        if (default := algorithm.settings[name].default) is None:
            raise TypeError(f"{algorithm} has a setting {name}; give it a value with {name}=")
        return self.check(f"the default {name} of {algorithm}", default)


def own_settings(algorithms: Iterable[Algorithm]) -> dict[str, SharedSetting]:
    owners: dict[str, list[Algorithm]] = {}
    named: dict[str, Algorithm] = {}
    for algorithm in dict.fromkeys(algorithms):
        if named.setdefault(algorithm.name, algorithm) is not algorithm:
            raise ValueError(f"trials has two algorithms called {algorithm}; rename one")
        _refuse_idle_attributes(algorithm)
        for name in algorithm.settings:
            owners.setdefault(name, []).append(algorithm)
    return {name: SharedSetting(name, each) for name, each in owners.items()}


def _refuse_idle_attributes(algorithm: Algorithm) -> None:
    """`epsilon = 0.2` in a class, or a misspelt method, looks as if it would take effect."""
    if algorithm.is_built_in or algorithm.rule:
        return
    learner = algorithm.learner
    left_alone = [name for name in METHODS if not overrides(learner, name)]
    own = {*vars(Learner), *algorithm.settings, *algorithm.tables}
    for name in sorted(unread_names(learner) - own):
        is_method = callable(getattr(learner, name))
        is_misspelt = is_method and difflib.get_close_matches(name, left_alone, cutoff=0.8)
        if name in SETTINGS or name in _WAYS_TO_ACT or is_misspelt:
            advice = (
                f"the methods to override are {', '.join(METHODS)}"
                if is_method
                else f"give {name}= to the call"
            )
            raise TypeError(f"{algorithm}.{name} would have no effect; {advice}")


def own_tables(algorithms: Collection[Algorithm]) -> list[str]:
    """The names that `record` takes beside the measures."""
    owners = {name: each for each in algorithms for name in each.tables}
    for name, owner in owners.items():
        if name in _NOT_FOR_TABLES or name.endswith(OVER_TIME):
            raise ValueError(f"{owner} has a table {name}, a name that fasttd uses; rename it")
    return list(owners)


def refuse_ambiguous(record: Iterable[str], algorithms: Collection[Algorithm]) -> None:
    """A table may be called `trace`, say, until it has to stand beside that setting in a result."""
    taken = RESERVED.union(*(each.settings for each in algorithms))
    tables = own_tables(algorithms)
    for name in taken.intersection(record, [*tables, *(each + OVER_TIME for each in tables)]):
        raise ValueError(f"record={name!r} has a name that results use already; rename the table")
