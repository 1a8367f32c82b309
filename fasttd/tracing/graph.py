"""The operations of one routine, as they are traced."""

from collections import Counter
from collections.abc import Hashable, Iterable

from ..kernels.recipe import Op, Routine
from .mistakes import Mistake, Place, users_place

_EFFECTS = ("write", "add", "require")
_READS = ("read", "row")


class Graph:
    """A node is the position of an operation. One that repeats an earlier one is that one."""

    def __init__(self, masked: bool, may_write: bool = False, may_draw: bool = True) -> None:
        self.masked, self.may_write, self.may_draw = masked, may_write, may_draw
        self.ops: list[Op] = []
        self.places: list[Place | None] = []
        self.rows: set[int] = set()
        """The nodes that stand for a whole row, or for a policy over one."""
        self.plain: set[int] = set()
        """See `values.TracedRow`."""
        self.unstored: dict[int, tuple[object, Place | None]] = {}
        """What `+=` and its like made of a table's rows and no table has taken, by `id`."""
        self.halves_drawn = [0, 0]
        """How many random words have had their low half used, and how many their high half."""
        self._nodes: dict[tuple[Op, int], int] = {}
        self._n_writes: Counter[Hashable] = Counter()

    def add(
        self, name: str, *arguments: int | None, detail: Hashable = None, is_row: bool = False
    ) -> int:
        op = Op(name, arguments, detail)
        if name in ("write", "add"):
            self._n_writes[detail] += 1
        if self._key(op) not in self._nodes:
            self._nodes[self._key(op)] = len(self.ops)
            self.rows.update([len(self.ops)] * is_row)
            self.ops.append(op)
            self.places.append(users_place())
        return self._nodes[self._key(op)]

    def is_current(self, node: int | None) -> bool:
        """Whether a read would still give what it gave."""
        return node is not None and self._nodes.get(self._key(self.ops[node])) == node

    def draw(self, *halves: int) -> int:
        """A random word of which these halves (0 low, 1 high) are unused so far."""
        word = max(self.halves_drawn[half] for half in halves)
        for half in halves:
            self.halves_drawn[half] = word + 1
        return self.add("draw", detail=word)

    def routine(self, results: Iterable[int]) -> Routine:
        """Keep what the results and the effects depend on."""
        results = tuple(results)
        for _, place in self.unstored.values():
            raise Mistake(
                "in NumPy this would change the table that the row came from; write "
                "table[state] += x to do so, or row = row + x to leave the table as it is",
                place,
            )
        live = {*results, *(i for i, op in enumerate(self.ops) if op.name in _EFFECTS)}
        for node in reversed(range(len(self.ops))):
            if node in live:
                live.update(each for each in self.ops[node].arguments if each is not None)
        overwritten = self._overwritten(order := sorted(live))
        moved: dict[int | None, int] = {node: position for position, node in enumerate(order)}
        ops = [
            Op("kept_row" if node in overwritten else name, tuple(map(moved.get, arguments)), more)
            for node in order
            for name, arguments, more in [self.ops[node]]
        ]
        return Routine(tuple(ops), tuple(moved[node] for node in results))

    def _overwritten(self, order: list[int]) -> set[int]:
        """The rows that are used after a write to their table: a long row is otherwise a view."""
        views: dict[int | None, set[int]] = {}
        stale: set[int] = set()
        used_stale: set[int] = set()
        for node in order:
            name, arguments, table = self.ops[node]
            used = {row for argument in arguments for row in views.get(argument, ())}
            used_stale |= used & stale
            if node in self.rows:
                views[node] = {node} if name == "row" else used
            if name in ("write", "add"):
                stale |= {
                    row for row in order if row < node and self.ops[row][::2] == ("row", table)
                }
        return used_stale

    def _key(self, op: Op) -> tuple[Op, int]:
        """Operations on a table are the same only if no write to it lies between them."""
        return op, self._n_writes[op.detail] if op.name in (*_READS, "write", "add") else 0
