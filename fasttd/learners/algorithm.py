"""What `algorithm=` takes: a built-in's name, a `Learner` subclass or a rule function."""

import inspect
import pkgutil
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from .. import checks
from ..kernels.recipe import CORRECTIONS, MAIN, Recipe, TableShape
from ..tracing.mistakes import explained
from ..tracing.scan import own_memory_refused, refuse_own_randomness
from ..tracing.values import Value
from .learner import MAX_COPIES, METHODS, DeclaredTable, Learner, Step, declared, overrides
from .recipes import Credit, RecipeWriter, Request

if TYPE_CHECKING:
    from .user_rule import UserRule

_TYPES = {kind.__name__: kind for kind in (float, int, bool, str)}
_PROVIDED = {"q", "v", "alpha", "gamma", "steps", "episodes", "policy", "target_policy", "random"}
_FREE = {"v", "target", "correction", "online", "ratio"}
"""Names of `Learner`'s that a subclass may take for a table or a helper."""
_CHOICES: dict[Literal["target", "correction"], tuple[str, ...]] = {
    "target": ("greedy",),
    "correction": CORRECTIONS,
}


class OwnSetting(NamedTuple):
    kind: type
    """A float is swept, and takes schedules. An int, a bool or a str shapes the code."""
    default: Any
    """None if it has to be given."""


class Algorithm:
    """A learner under the name that labels it. Make one for each call, as it keeps its traces."""

    def __init__(
        self, name: str, learner: type[Learner], predicts: bool = False, is_built_in: bool = False
    ) -> None:
        self.name, self.learner, self.is_built_in = name, learner, is_built_in
        self.predicts = predicts
        self.settings = _own_settings(learner)
        self.tables: dict[str, DeclaredTable] = dict(
            inspect.getmembers(learner, lambda member: isinstance(member, DeclaredTable))
        )
        """Those that it declares, which `q` and `v` are not."""
        self.overrides_learn = overrides(learner, "learn")
        self.rule: UserRule | None = None
        self._recipes: dict[str, Recipe] = {}
        self.with_network = _stand_in(learner)
        self._refuse_taken_names()

    def _refuse_taken_names(self) -> None:
        learner, free = self.learner, _FREE - ({"v"} if self.predicts else set())
        for name in sorted(self.tables.keys() & vars(Learner).keys() - free):
            raise TypeError(f"algorithm {self} has a table {name}, which fasttd uses; rename it")
        for name in sorted(_PROVIDED - free - self.settings.keys()):
            if overrides(learner, name):
                raise TypeError(
                    f"algorithm {self} defines {name}, which each run provides, so that not all of "
                    f"the run would heed it; rename it. Only {', '.join(METHODS)} can be "
                    "overridden, and settings are arguments of the call"
                )
        for name, options in _CHOICES.items():
            if (value := declared(learner, name)) is not None and name not in self.settings:
                checks.choice(f"{self}.{name}", value, options)

    def __repr__(self) -> str:
        return self.name

    def copies(self, table: str, cell: Mapping[str, Any]) -> int | None:
        """How many copies of one of its tables a run with these settings has."""
        count = self.tables[table].copies
        if not isinstance(count, str):
            return count
        if count not in self.settings or self.settings[count].kind is not int:
            raise TypeError(
                f'the table {table} of {self} has {count!r}, which is neither "state", "action" '
                f"nor an int setting; declare it, as in {count}: int = 2"
            )
        return checks.whole(count, cell[count], high=MAX_COPIES)

    def recipe(
        self,
        cell: Mapping[str, Any],
        predicts: bool,
        follows_given_policy: bool,
        target_policy: object,
    ) -> Recipe:
        """Trace it for a cell's settings, its `env` and its own among them.

        `target_policy` is None, "greedy" or a table. In prediction it is None on policy. A learner
        that overrides `learn` is traced for one step, whatever the cell asks: refuse that first.
        """
        network = cell.get("network") is not None
        learner = (network and self.with_network) or self.learner
        fixed = {name: cell[name] for name, own in self.settings.items() if own.kind is not float}
        request = Request(
            learner,
            tuple(name for name in self.settings if name not in fixed),
            fixed,
            self._shapes(cell, learner, predicts),
            _credit(cell, learner),
            cell.get("correction"),
            target_policy and ("greedy" if isinstance(target_policy, str) else "given"),  # type: ignore[arg-type]
            predicts,
            not cell["env"].legal.all(),
            follows_given_policy,
            backs_up_expectations=self.rule is not None,
        )
        key = repr(request)
        if key not in self._recipes:
            self._recipes[key] = self._traced(request)
        return self._recipes[key]._replace(rule=self.rule and self.rule.compiled())

    def _traced(self, request: Request) -> Recipe:
        try:
            if not (self.is_built_in or self.rule):
                refuse_own_randomness(request.learner)
            with own_memory_refused(request.learner):
                recipe = RecipeWriter(request).recipe()
        except Exception as error:
            raise explained(self.name, error) from None
        if recipe is None:
            raise ValueError(
                f"algorithm={self} looks several steps ahead, so say how much of later errors "
                'flows back past each action: correction="none" for an on-policy method, or '
                '"tree", "importance", "retrace" or "watkins"; or give a target_policy, or define '
                "`carry`"
            )
        return recipe

    def _shapes(
        self, cell: Mapping[str, Any], learner: type[Learner], predicts: bool
    ) -> tuple[TableShape, ...]:
        has_features = cell.get("features") is not None
        dims = ("state",) if predicts else ("state", "action")
        return TableShape(MAIN, None, dims, None, has_features), *(
            TableShape(
                name, self.copies(name, cell), own.dims, own.initial, own.linear and has_features
            )
            for name, own in self.tables.items()
            if hasattr(learner, name)
        )


@cache
def built_in_names(predicts: bool) -> tuple[str, ...]:
    """Each file of `control/` or of `prediction/` is an algorithm."""
    folder = Path(__file__).with_name(_folder(predicts))
    return tuple(module.name for module in pkgutil.iter_modules([str(folder)]))


def read_algorithm(value: object, predicts: bool, name: str = "algorithm") -> Algorithm:
    """`name` stands for the value in messages."""
    if isinstance(value, Learner):
        raise TypeError(f"{name} must be the class {type(value).__name__}, not an instance of it")
    if isinstance(value, type) and issubclass(value, Learner):
        return Algorithm(value.__name__, value, predicts)
    if callable(value) and not predicts:
        return _from_rule(value)
    return _built_in(checks.choice(name, value, built_in_names(predicts)), predicts)


@cache
def _built_in(label: str, predicts: bool) -> Algorithm:
    """Its code cannot change, so its traces serve every call."""
    module = import_module(f".{_folder(predicts)}.{label}", __package__)
    *_, learner = (each for each in vars(module).values() if isinstance(each, type))
    return Algorithm(label, learner, predicts, is_built_in=True)


def _folder(predicts: bool) -> str:
    return "prediction" if predicts else "control"


def _stand_in(learner: type[Learner]) -> type[Learner] | None:
    """An inherited `with_network` knows nothing of the methods that were overridden since."""
    owner = next(base for base in learner.__mro__ if "with_network" in vars(base))
    is_same = all(getattr(learner, name) is getattr(owner, name, None) for name in METHODS)
    return learner.with_network if is_same else None


def _credit(cell: Mapping[str, Any], learner: type[Learner]) -> Credit:
    if overrides(learner, "learn"):
        return "one_step"
    if cell.get("network") is not None:
        return "network"
    if learner.whole_episodes or cell.get("n_step", 1) > 1:
        return "n_step"
    if cell.get("trace_decay"):
        return "dutch" if cell.get("trace") == "dutch" else "traces"
    return "one_step"


def _own_settings(learner: type[Learner]) -> dict[str, OwnSetting]:
    settings = {}
    for base in reversed(learner.__mro__):
        for name, hint in ({} if base is Learner else inspect.get_annotations(base)).items():
            default = getattr(learner, name, None)
            if isinstance(default, DeclaredTable) or "ClassVar" in str(hint):
                continue
            kind = _TYPES.get(getattr(hint, "__name__", str(hint)))
            if kind is None:
                raise TypeError(
                    f"the setting {name} of {learner.__name__} must be a float, an int, a bool or "
                    f"a str, not {hint}; for a constant, leave the annotation out"
                )
            settings[name] = OwnSetting(kind, default)
    return settings


def _from_rule(function: Callable[..., object]) -> Algorithm:
    from .user_rule import UserRule  # It imports Numba, for which --help should not wait.

    rule = UserRule(function)

    class CallsRule(Learner):
        def next_value(self, step: Step) -> Value:
            arguments = (
                self.q[step.next_state],
                self.target_policy(step.next_state) if rule.needs_policy else None,
                step.next_action if rule.needs_action else None,
                step.terminated,
                *(getattr(self, name) for name in rule.parameters),
            )
            nodes = (None if each is None else each.node for each in arguments)
            return Value(self._run.graph, self._run.graph.add("rule", *nodes))

    algorithm = Algorithm(repr(rule), CallsRule)
    algorithm.rule = rule
    algorithm.settings = {name: OwnSetting(float, value) for name, value in rule.parameters.items()}
    return algorithm
