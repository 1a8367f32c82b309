"""Emit a recipe's routines. Each operation that tracing can write has its meaning here."""

import operator
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any, NamedTuple

from ..recipe import Op, Recipe, Routine
from ..runtime.elementary import any_exp, any_log, power
from ..runtime.given import Given
from ..runtime.random import Purpose, Stream, below, uniform
from ..runtime.schedules import Clock, Rate
from ..runtime.workspace import Workspace, times
from ..staging import FLOAT, Lanes, cut, maximum, minimum, only, remembered, where
from ..values import policies
from ..values.protocol import Index, Marks, Values, marked
from ..values.rows import Row, entrywise
from .rule import RuleCaller

_ENTRYWISE: dict[object, Callable[..., Lanes]] = {
    **dict.fromkeys(("add", "whole_add"), operator.add),
    **dict.fromkeys(("subtract", "whole_subtract"), operator.sub),
    "multiply": operator.mul,
    "divide": operator.truediv,
    "remainder": lambda x, y: x - y * (x / y).floor(),
    "whole_remainder": operator.mod,
    "negative": operator.neg,
    "absolute": abs,
    "floor": Lanes.floor,
    "sqrt": Lanes.sqrt,
    "exp": any_exp,
    "log": any_log,
    "power": power,
    "larger": maximum,
    "smaller": minimum,
    "less": operator.lt,
    "less_equal": operator.le,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "not": operator.invert,
    "where": where,
    "to_number": lambda value: value.to(FLOAT),
    "spread": lambda _, value: value,
}
_SLOW = ("sqrt", "exp", "log", "power")
"""Each of these ends a stage, so that it can overlap with its like in other blocks."""
_ON_TABLES = ("read", "row", "kept_row", "write", "add")
_INDICES = ("input", "whole", "draw", "pick", "whole_add", "whole_subtract", "whole_remainder")
"""The operations that can give a state, an action or a copy without reading a table."""


class Step(NamedTuple):
    state: Lanes
    action: Lanes
    reward: Lanes
    next_state: Lanes
    terminated: Lanes
    next_action: Lanes
    """Meaningful only to a learner that chooses ahead."""


class Acting(NamedTuple):
    """How a run explores, and the clock of each setting that can follow a schedule."""

    exploration: str
    """Either "epsilon" or "temperature"."""
    clocks: tuple[tuple[str, Clock], ...]


class Routines:
    """Runs the routines of a recipe, and holds what they read: tables, settings and chance."""

    def __init__(
        self,
        space: Workspace,
        recipe: Recipe,
        acting: Acting,
        tables: Mapping[str, Values],
        marks: Marks,
    ) -> None:
        self.space, self.recipe, self.tables, self.marks = space, recipe, tables, marks
        self.exploration = acting.exploration
        self._stream = Stream(space, Purpose.LEARNING) if recipe.has("draw") else None
        self._rule = RuleCaller(space, recipe.rule)
        self._policies = {
            name: Given(space, f"{name} policy", by_seed=True)
            for name in sorted(map(str, recipe.details("given_policy")))
        }
        self._numbers = {name: space.column(f"setting {name}") for name in ("gamma", "bound")}
        self.gamma = self._numbers["gamma"]
        self._n_columns = max([1, *(table.n_columns for table in tables.values())])
        self._n_pairs = (space.n_states + 1) * self._n_columns
        n_updated = self._n_pairs * max([1, *(table.n_copies for table in tables.values())])
        self.rates = {
            name: Rate(space, name, clock, n_updated if name == "alpha" else space.n_states + 1)
            for name, clock in acting.clocks
        }

    def count_step(self) -> None:
        for rate in self.rates.values():
            rate.count_step()

    def arrive(self, state: Lanes) -> None:
        for name, rate in self.rates.items():
            if name != "alpha":
                rate.count(lambda: self.space.place(state, 1))

    def exploration_at(self, state: Lanes) -> Lanes:
        return self.rates[self.exploration].at(lambda: self.space.place(state, 1))

    def boltzmann(self, row: Row, state: Lanes) -> policies.Policy:
        temperature = self.exploration_at(state)
        return policies.Boltzmann(self.space, row, temperature, self.recipe.learns_from_its_choice)

    def alpha(self, index: Index, is_update: bool) -> Lanes:
        """By the clock of visits, α counts the updates of each pair in each copy."""

        def place() -> Lanes:
            assert index.state is not None
            action = index.action if self._n_columns > 1 else None
            pair = self.space.place(index.state, self._n_columns, action)
            return pair if index.copy is None else remembered(self._in_copy, pair, index.copy)

        if is_update:
            self.rates["alpha"].count(place)
        return self.rates["alpha"].at(place, lags=True)

    def _in_copy(self, pair: Lanes, copy: Lanes) -> Lanes:
        return pair + times(copy, self._n_pairs)

    def run(
        self,
        routine: Routine | None,
        tables: Mapping[str, Any] = {},
        draw: Callable[[int], Lanes] | None = None,
        **inputs: Lanes,
    ) -> list[Any]:
        """`tables` stand in for the learner's own, and `draw` for its stream."""
        assert routine
        stream = self._stream
        call = _Call(self, routine, {**self.tables, **tables}, inputs)
        words = sorted(int(str(word)) for word in routine.details("draw"))
        call.words = {word: draw(word) if draw else stream and stream.bits() for word in words}
        return call.results()


class _Call:
    """One emission of a routine. Its methods are the operations, by name."""

    def __init__(
        self,
        owner: Routines,
        routine: Routine,
        tables: Mapping[str, Values],
        inputs: Mapping[str, Lanes],
    ) -> None:
        self._owner, self._space, self._routine = owner, owner.space, routine
        self._tables, self._inputs = tables, inputs
        self._values: dict[int | None, Any] = {None: None}
        self.words: dict[int, Any] = {}
        self._is_learning = (
            routine is not owner.recipe.choose and routine is not owner.recipe.values
        )

    def results(self) -> list[Any]:
        ops, values = self._routine.ops, self._values
        # Work out every address first. Using a new one ends a stage, so this way one does for all.
        for node, op in enumerate(ops):
            known = all(argument in values for argument in op.arguments)
            if known and (op.detail if op.name == "each" else op.name) in _INDICES:
                values[node] = self._apply(op)
            elif op.name in _ON_TABLES and all(each in values for each in op.arguments[:3]):
                self._tables[str(op.detail)].locate(Index(*map(values.get, op.arguments[:3])))
            elif op.name == "given_policy" and known:
                self._given_row(str(op.detail), values[op.arguments[0]])
        for node, op in enumerate(ops):
            if node not in values:
                values[node] = self._apply(op)
        return [values[node] for node in self._routine.results]

    def _apply(self, op: Op) -> Any:
        details = () if op.detail is None else (op.detail,)
        return getattr(self, op.name)(*details, *(self._values[node] for node in op.arguments))

    def input(self, name: str) -> Lanes:
        return self._inputs[name]

    def number(self, text: str) -> Lanes:
        return Lanes.of(float.fromhex(text))

    truth = whole = staticmethod(Lanes.of)

    def n_actions(self) -> Lanes:
        return Lanes.of(float(self._space.n_actions))

    def steps(self) -> Lanes:
        return self._space.steps.count_to_float()

    def episodes(self) -> Lanes:
        return self._space.episode.value.count_to_float()

    def setting(self, name: str) -> Lanes:
        owner, state = self._owner, self._inputs["state"]
        if name in owner._numbers:
            return owner._numbers[name].value
        if name != "alpha":
            # A step is learned once it has been counted, at the rates that it was taken at.
            return owner.rates[name].at(lambda: self._space.place(state, 1), self._is_learning)
        writes = [op.arguments[0] for op in self._routine.ops if op.name in ("write", "add")]
        drawn = [node for node in writes if node and self._routine.ops[node].name != "whole"]
        copy = self._values.get(drawn[0]) if drawn else None
        return owner.alpha(Index(copy, state, self._inputs.get("action")), is_update=bool(writes))

    def each(self, name: str, *operands: Any) -> Lanes | Row:
        on_rows = any(isinstance(operand, Row) for operand in operands)
        result = entrywise(_ENTRYWISE[name], *operands) if on_rows else _ENTRYWISE[name](*operands)
        if name in _SLOW:
            cut()
        return result

    def draw(self, word: int) -> Any:
        return self.words[word]

    def uniform(self, bits: Lanes) -> Lanes:
        return uniform(bits)

    def pick(self, count: int, bits: Lanes) -> Lanes:
        return below(bits.shifted_down(32), count)

    def read(self, table: str, *index: Lanes) -> Lanes:
        return self._tables[table].read(Index(*index))

    def row(self, table: str, *index: Lanes) -> Row:
        return self._tables[table].row(Index(*index))

    def kept_row(self, table: str, *index: Lanes) -> Row:
        return self.row(table, *index).kept(self._space)

    def write(self, table: str, *arguments: Any) -> None:
        *index, value, marks, has_ended = arguments
        with nullcontext() if has_ended is None else only(~has_ended):
            value = value if marks is None else entrywise(marked, value, marks)
            self._tables[table].change(Index(*index), value)

    add = write

    def is_end(self, state: Lanes) -> Lanes:
        return state == self._space.end

    def require(self, holds: Lanes) -> None:
        if not (self._is_learning and self._owner.recipe.is_bounded):
            self._space.require(holds)

    def marks(self, state: Lanes) -> Row:
        return self._owner.marks.row(state)

    def entry(self, row: Row, action: Lanes) -> Lanes:
        return row.at(action)

    def largest(self, row: Row) -> Lanes:
        return policies.largest(row)

    def any(self, row: Row) -> Lanes:
        return row.any()

    def total(self, row: Row) -> Lanes:
        return row.total()

    def argmax(self, row: Row, bits: Lanes) -> Lanes:
        return self.greedy(row).draw(bits)

    def greedy(self, row: Row) -> policies.Policy:
        return policies.Greedy(self._space, row)

    def exploring(self, state: Lanes, row: Row) -> policies.Policy:
        owner = self._owner
        if owner.exploration == "temperature":
            is_steady = owner.rates["temperature"].clock in ("constant", "episode")
            return (
                remembered(owner.boltzmann, row, state)
                if is_steady
                else owner.boltzmann(row, state)
            )
        return policies.EpsilonGreedy(self._space, row, self._owner.exploration_at(state))

    def given_policy(self, name: str, state: Lanes) -> policies.Policy:
        space = self._space
        given = Row.read(self._given_row(name, state), space.n_actions)
        if name == "behaviour":
            return policies.Weighted(
                space, policies.softened(space, given, given, self._owner.exploration_at(state))
            )
        return policies.Weighted(space, entrywise(policies.zero_if_illegal, given))

    def _given_row(self, name: str, state: Lanes) -> Any:
        return self._owner._policies[name].record(state, self._space.n_actions)

    def probabilities(self, policy: policies.Policy) -> Row:
        return policy.probabilities()

    def expect(self, policy: policies.Policy, row: Row) -> Lanes:
        return policy.mean(row)

    def rule(self, *arguments: Any) -> Lanes:
        return self._owner._rule(*arguments)
