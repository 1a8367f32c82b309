"""The class that an algorithm extends."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from .. import checks
from ..kernels.recipe import MAIN, ONLINE
from ..tracing.functions import where
from ..tracing.mistakes import Mistake
from ..tracing.run import Run, TracedStep

type Step = TracedStep
"""One transition: `state`, `action`, `reward`, `next_state`, `next_action` and `terminated`."""

type Value = Any
"""A number, a row, a state or an action, which only a run will know."""

MAX_COPIES = 256
METHODS = "values", "preferences", "next_value", "carry", "learn"
"""Those that a learner may override."""
_DIMS = (), ("state",), ("state", "action")


@dataclass(eq=False)
class DeclaredTable:
    """See `table`."""

    copies: int | str | None
    dims: tuple[str, ...]
    initial: float | None
    linear: bool
    name: str = ""

    def __set_name__(self, owner: type, name: str) -> None:
        if self.name not in ("", name):
            raise TypeError(f"{self.name} and {name} are one table; call td.table for each")
        self.name = name

    def __get__(self, learner: Learner | None, owner: type) -> Any:
        if learner is None:
            return self
        return learner._run.table(self.name)[()]

    def __set__(self, learner: Learner, value: object) -> None:
        learner._run.table(self.name)[()] = value


def table(
    *dims: int | str, initial: float | Literal["initial_q"] = 0, linear: bool = False
) -> Value:
    """Declare numbers that each run of a `Learner` keeps, and that `record=` takes by their name.

    `dims` are none, "state", or "state", "action", after an optional count of copies: a number, or
    the name of an `int` setting. With `initial="initial_q"` it is an estimate like `q`: it starts
    where `q` would, and is linear in any `features`. `linear=True` gives the last alone.
    """
    copies = dims[0] if dims and dims[0] not in ("state", "action") else None
    named = tuple(map(str, dims[copies is not None :]))
    if named not in _DIMS:
        raise ValueError(
            f'a table has no dimension, "state", or "state", "action", after an optional count of '
            f"copies; not {dims}"
        )
    if copies is not None and not isinstance(copies, str):
        copies = checks.whole("a table's count of copies", copies, high=MAX_COPIES)
    is_estimate = isinstance(initial, str) and initial == "initial_q"
    if (checks.switch("linear", linear) or is_estimate) and not named:
        raise ValueError('a table that is linear, or starts from initial_q, needs "state"')
    start = None if is_estimate else checks.number("a table's initial value", initial)
    if linear and start:
        raise ValueError(f"a linear table starts from weights of 0, so not from {initial=}")
    return DeclaredTable(copies, named, start, linear or is_estimate)


class Learner:
    """An algorithm. Override any of the first five methods; as it stands it is Q-learning.

    Methods are traced, not run: see docs/learners.md for what they may use. An annotated attribute
    is a setting of the sweep, and `td.table` declares what a run remembers.

    >>> import fasttd as td
    >>> class Optimist(td.Learner):
    ...     bonus: float = 1.0
    ...     count = td.table("state", "action")
    ...
    ...     def preferences(self, state):
    ...         return self.q[state] + self.bonus / (self.count[state] + 1)
    ...
    ...     def learn(self, step):
    ...         self.count[step.state, step.action] += 1
    ...         super().learn(step)
    """

    target: ClassVar[Literal["greedy"] | None] = None
    """"greedy" if the policy learned about is always that one, whatever `target_policy` is."""
    correction: ClassVar[str | None] = None
    """The default for `correction=` when there is no target policy."""
    default_temperature: ClassVar[float | None] = None
    """Makes Boltzmann exploration the default."""
    whole_episodes: ClassVar[bool] = False
    """Each return runs to the end of its episode, as in Monte Carlo."""
    first_visit = False
    """With `whole_episodes`, a pair is updated only at its first visit in each."""
    with_network: ClassVar[type[Learner] | None] = None
    """What stands in for this learner when a network stands in for its tables."""

    _run: Run

    def values(self, state: Value) -> Value:
        """The row that results report as `q`, or in prediction the number reported as `v`."""
        return self.v[state] if self._run.predicts else self.q[state]

    def preferences(self, state: Value) -> Value:
        """The row on which ε-greedy or Boltzmann exploration acts."""
        return self.values(state)

    def next_value(self, step: Step) -> Value:
        """v(s′)."""
        ahead = self.values(step.next_state)
        return ahead if self._run.predicts else ahead.max()

    def carry(self, state: Value, action: Value) -> Value:
        """c: the share of later errors that flows back past this action."""
        return self._run.correction(state, action)

    def learn(self, step: Step) -> None:
        """Q(s, a) ← Q(s, a) + α (r + γ v(s′) − Q(s, a))."""
        move_toward(self, step, step.reward + self.gamma * value_ahead(self, step))

    @property
    def q(self) -> Value:
        return self._run.action_values(MAIN)

    @property
    def online(self) -> Value:
        """`q`, except that in a network's `next_value`, `q` is the target network and this not."""
        return self._run.action_values(ONLINE)

    @property
    def v(self) -> Value:
        if not self._run.predicts:
            raise Mistake('only td.predict has self.v; use self.q, or declare a td.table("state")')
        return self._run.table(MAIN)

    @property
    def alpha(self) -> Value:
        return self._run.setting("alpha")

    @property
    def gamma(self) -> Value:
        return self._run.setting("gamma")

    @property
    def steps(self) -> Value:
        """How many steps have been taken, the one being learned included."""
        return self._run.count("steps")

    @property
    def episodes(self) -> Value:
        """How many episodes came before this one."""
        return self._run.count("episodes")

    def policy(self, state: Value) -> Value:
        """The probabilities of the policy that acts."""
        return self._run.probabilities("behaviour", state)

    def target_policy(self, state: Value) -> Value:
        """The probabilities of the policy being learned about."""
        self._run.uses.add("target_policy")
        return self._run.probabilities(self._run.target, state)

    def ratio(self, state: Value, action: Value) -> Value:
        """ρ = π(a | s) / μ(a | s), the target policy's probability over the acting one's."""
        return self._run.ratio(state, action)

    def random(self, n: int | None = None) -> Value:
        """Uniform on [0, 1), or one of `n` copies."""
        return self._run.random(n)

    def __setattr__(self, name: str, value: object) -> None:
        if not isinstance(table := getattr(type(self), name, None), DeclaredTable):
            raise Mistake(
                f"self.{name} is not a table, so a run would not remember it; "
                "declare it in the class: total = td.table() if it changes, or eta: float = 0.5"
            )
        table.__set__(self, value)


def overrides(learner: type[Learner], method: str) -> bool:
    return getattr(learner, method) is not getattr(Learner, method)


def declared(learner: type[Learner], name: Literal["target", "correction"]) -> Any:
    """That class attribute, passing over a table, a method or a number that has taken its name."""
    found = (vars(base).get(name, ...) for base in learner.__mro__)
    return next(each for each in found if isinstance(each, str | None))


def value_ahead(learner: Learner, step: Step) -> Value:
    """v(s′), which is 0 after a terminal outcome whatever `next_value` makes of rows of zeros."""
    run = learner._run
    value = run.number("next_value", learner.next_value(step))
    run.bootstraps_from_average = run.is_average(value, step.next_state)
    return value if run.bootstraps_from_average else where(step.terminated, 0, value)


def move_toward(learner: Learner, step: Step, target: Value) -> None:
    """Q(s, a) ← Q(s, a) + α (target − Q(s, a)), with ρ beside α in prediction off policy."""
    error = target - learner.q[step.state, step.action]
    if learner._run.predicts and learner._run.target != "behaviour":
        error *= step.ratio
    learner.q[step.state, step.action] += learner.alpha * error
