"""What a learner may ask of the run that it is in, while one routine is traced."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any, Literal, NamedTuple

from ..kernels.recipe import MAIN, ONLINE, TableShape
from .functions import any_, made_plain, minimum, where
from .graph import Graph
from .mistakes import Mistake
from .operands import Collection
from .tables import StateValuesAsQ, TableView, as_state, marks_of
from .values import Kind, TracedRow, Value, numbers, traced

type Target = Literal["behaviour", "greedy", "given"]


class Situation(NamedTuple):
    """All about a run's settings that decides what its learner's methods do."""

    predicts: bool
    masked: bool
    follows_given_policy: bool
    has_network: bool
    target: Target
    correction: str | None
    tables: Mapping[str, TableShape]


class TracedStep:
    """One transition. After a terminal outcome, every table reads 0 at `next_state`."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self.state: Any = run.input("state", "state")
        self.action: Any = run.input("action", "action", self.state)
        self.reward: Any = run.input("reward")
        self.next_state: Any = run.input("next_state", "state")
        self.next_action: Any = run.input("next_action", "action", self.next_state)
        self.terminated: Any = run.input("terminated", "truth")

    @property
    def ratio(self) -> Any:
        """ρ = π(a | s) / μ(a | s)."""
        return self._run.ratio(self.state, self.action)


class Run:
    """`values` and `preferences` are the learner's methods, on which policies act."""

    def __init__(
        self,
        graph: Graph,
        situation: Situation,
        values: Callable[[Value], object],
        preferences: Callable[[Value], object],
    ) -> None:
        self.graph, self._situation = graph, situation
        self.predicts, self.target = situation.predicts, situation.target
        self._values, self._preferences = values, preferences
        self.uses: set[str] = set()
        self.bootstraps_from_average = False

    def input(self, name: str, kind: Kind = "number", state: Value | None = None) -> Value:
        node = self.graph.add("input", detail=name)
        return Value(self.graph, node, kind, None if state is None else state.node)

    def setting(self, name: str) -> Value:
        return Value(self.graph, self.graph.add("setting", detail=name))

    def count(self, name: str) -> Value:
        return Value(self.graph, self.graph.add(name))

    def table(self, name: str) -> TableView:
        return TableView(self.graph, self._situation.tables[name])

    def action_values(self, name: str) -> TableView | StateValuesAsQ:
        if self.predicts:
            return StateValuesAsQ(self.graph, self.table(MAIN))
        shape = self._situation.tables[MAIN]
        is_other = name == ONLINE and self._situation.has_network
        return TableView(self.graph, shape._replace(name=ONLINE) if is_other else shape)

    def number(self, method: str, given: object) -> Value:
        """Check what `method` returned."""
        if given is None or isinstance(given, TracedRow | Collection):
            raise Mistake(f"`{method}` must return one number, such as row.max(), not {given!r}")
        return numbers(traced(self.graph, given))[0]

    def row(self, method: str, given: object, state: Value) -> TracedRow:
        if not isinstance(given, TracedRow) or (self.graph.masked and given.state != state.node):
            raise Mistake(f"`{method}` must return a row of its state, such as self.q[state]")
        return numbers(traced(self.graph, given))[0]  # type: ignore[return-value]

    def is_average(self, value: Value, state: Value) -> bool:
        """Whether it lies between the least and the largest of a state's entries in `q`."""
        op = self.graph.ops[value.node]
        if op.name in ("largest", "expect"):
            op = self.graph.ops[op.arguments[-1] or 0]
        is_entry = op.name in ("read", "row") and op.detail == MAIN
        return is_entry and op.arguments[1] == state.node and not self._situation.has_network

    def random(self, count: object) -> Value:
        graph = self.graph
        if not graph.may_draw:
            raise Mistake("`values` must not be random; draw in `learn` or in `preferences`")
        if count is None:
            return Value(graph, graph.add("uniform", graph.draw(0, 1)))
        if not isinstance(count, Integral) or not 0 < int(count) < 2**31:
            raise Mistake(f"self.random(n) needs a count, such as an int setting, not {count!r}")
        copy = Value(graph, graph.add("pick", graph.draw(1), detail=int(count)), "copy")
        copy.span = range(int(count))
        return copy

    def policy(self, which: Target, state: Value, is_acting: bool = False) -> tuple[int, int]:
        """The nodes of a policy, and of a row that marks its illegal actions."""
        graph = self.graph
        if which == "given" or (which == "behaviour" and self._situation.follows_given_policy):
            node = graph.add("given_policy", state.node, detail=which, is_row=True)
            return node, marks_of(state).node
        if which == "greedy":
            row = made_plain(self.row("values", self._values(state), state))
            return graph.add("greedy", row.node, is_row=True), row.node
        row = self.row("preferences", self._preferences(state), state)
        if is_acting and not row.is_plain:
            graph.add("require", (~any_(row != row)).node)
        row = made_plain(row)
        return graph.add("exploring", state.node, row.node, is_row=True), row.node

    def probabilities(self, which: Target, given: object) -> TracedRow:
        state = as_state(self.graph, given)
        policy, marks = self.policy(which, state)
        node = self.graph.add("probabilities", policy, is_row=True)
        return TracedRow(self.graph, node, state.node, marks)

    def ratio(self, state: object, action: object) -> Any:
        self.uses.add("target_policy")
        if self.target == "behaviour":
            return traced(self.graph, 1)
        acting = self.probabilities("behaviour", state)[action]
        return where(acting > 0, self.probabilities(self.target, state)[action] / acting, 0)

    def correction(self, state: Value, action: Value) -> Any:
        self.uses.add("correction")
        match self._situation.correction:
            case "tree":
                self.uses.add("target_policy")
                return self.probabilities(self.target, state)[action]
            case "importance":
                return self.ratio(state, action)
            case "retrace":
                return minimum(self.ratio(state, action), 1)
            case "watkins":
                row = self.row("values", self._values(state), state)
                return where(row[action] == row.max(), 1, 0)
        return traced(self.graph, 1)
