"""A learner as plain data: `fasttd/tracing` writes it, and `learning/routines.py` runs it.

Equal recipes give equal code, so a recipe is the key of its kernel and of its store.
"""

import hashlib
from collections.abc import Hashable, Iterator
from typing import NamedTuple

MAIN = "q"
"""The table that a learner has without declaring it: Q or, in prediction, V."""

ONLINE = "online q"
"""With a target network, `MAIN` is that one while a target is worked out, and this the other."""

CORRECTIONS = "none", "tree", "importance", "retrace", "watkins"
"""The ways to say how much of later errors flows back past an action."""

SHORT_ROW = 24
"""A row of up to this many actions is summed from first to last, and a longer one in chunks."""


class Op(NamedTuple):
    """One operation. Each argument is the position of an earlier one, or None."""

    name: str
    arguments: tuple[int | None, ...] = ()
    detail: Hashable = None


class Routine(NamedTuple):
    ops: tuple[Op, ...]
    results: tuple[int, ...]

    def details(self, *names: str) -> set[Hashable]:
        return {op.detail for op in self.ops if op.name in names}

    @property
    def plain_table(self) -> Hashable:
        """The table, if all that this does is to read a state's entries in it."""
        only_reads = [op.name for op in self.ops] in (["input", "row"], ["input", "read"])
        return self.ops[1].detail if only_reads else None


class TableShape(NamedTuple):
    name: str
    copies: int | None
    dims: tuple[str, ...]
    initial: float | None
    """None stands for the run's `initial_q`, `initial_v` or `initial_weights`."""
    linear: bool
    """It is worked out from weights on the run's features."""


class Recipe(NamedTuple):
    """The routines that one way of assigning credit does not need are None."""

    tables: tuple[TableShape, ...]
    values: Routine
    """state → the row, or in prediction the number, that results report."""
    choose: Routine
    """state → the policy that acts."""
    learn: Routine | None = None
    """step → nothing; it changes tables."""
    next_value: Routine | None = None
    """step → v(s′)."""
    back_up: Routine | None = None
    """step, and the return from its next pair as `target` → the corrected return from this one."""
    move_toward: Routine | None = None
    """state, action, target → nothing; it updates that pair."""
    trace: Routine | None = None
    """step → r + γ v(s′), Q(s, a), c, ρ and, for dutch traces, Q(s′, a′)."""
    uses: tuple[str, ...] = ()
    """Which of these make a difference: "correction", "target_policy", "policy" (the one that acts,
    in what is learned), "initial" (values or weights), "features", and each `float` setting."""
    is_bounded: bool = False
    """An update is a weighted mean of entries, plus rewards, so that values cannot run away."""
    predicts: bool = False
    whole_episodes: bool = False
    first_visit: bool = False
    rule: object = None
    """The Numba function that the operation "rule" calls."""

    def routines(self) -> Iterator[Routine]:
        return (part for part in self if isinstance(part, Routine))

    def details(self, *names: str) -> set[Hashable]:
        return {detail for routine in self.routines() for detail in routine.details(*names)}

    def has(self, *names: str) -> bool:
        return bool(self.details(*names))

    @property
    def chooses_ahead(self) -> bool:
        """Whether the next action is chosen before the update, as SARSA's is."""
        learning = filter(None, (self.learn, self.next_value, self.trace))
        return any("next_action" in routine.details("input") for routine in learning)

    @property
    def learns_from_its_choice(self) -> bool:
        """Whether `learn` reads the policy in the state where an action was last chosen."""
        chosen_in = Op("input", (), "next_state" if self.chooses_ahead else "state")
        ops = self.learn.ops if self.learn else ()
        return any(op.name == "exploring" and ops[op.arguments[0] or 0] == chosen_in for op in ops)

    def maximises(self, table: str) -> bool:
        """Whether the largest entry of one of the table's own rows is ever asked for."""
        return any(
            routine.ops[op.arguments[-1] or 0][::2] == ("row", table)
            for routine in self.routines()
            for op in routine.ops
            if op.name in ("largest", "greedy", "exploring")
        )

    @property
    def sums_rows(self) -> bool:
        """Whether rounding depends on the order in which a row's entries are added."""
        return self.has("total", "expect", "given_policy")

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(self._replace(rule=None)).encode()).hexdigest()[:12]
