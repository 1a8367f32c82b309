"""Call a user's rule, which is a scalar Numba function, once for each lane."""

from ..recipe import SHORT_ROW
from ..runtime.workspace import ILLEGAL, Workspace
from ..staging import FLOAT, INT, Array, Lanes, Variable, call, each, loop
from ..values.rows import Row, ShortRow


class RuleCaller:
    """The rule sees the legal actions alone, so that it need not know about masks."""

    def __init__(self, space: Workspace, function: object) -> None:
        self._space, self._function = space, function

    def __call__(
        self,
        values: Row,
        probabilities: Row | None,
        next_action: Lanes | None,
        terminated: Lanes,
        *parameters: Lanes,
    ) -> Lanes:
        def one_lane() -> Lanes:
            copies = self._scratch(), self._scratch()
            chosen = Lanes.of(0) if next_action is None else next_action
            count, position = Variable(0), Variable(chosen)
            for action in range(values.size) if isinstance(values, ShortRow) else loop(values.size):
                value = _entry(values, action)
                copies[0][count.value] = value
                if probabilities:
                    copies[1][count.value] = _entry(probabilities, action)
                legal = value > ILLEGAL if self._space.masked else Lanes.of(True)
                count.value += legal.to(INT)
                position.value -= (~legal & (chosen > action)).to(INT)
            rows = [(copy, count.value) for copy in copies]
            return call(self._function, *rows, position.value, *parameters)

        return each(one_lane, condition=~terminated)

    def _scratch(self) -> Array:
        """On the stack, a short row can stay in registers."""
        space, size = self._space, self._space.n_actions
        return Array.local(FLOAT, size) if size <= SHORT_ROW else space.reserve(size).at(space.base)


def _entry(row: Row, action: Lanes | int) -> Lanes:
    return row.entries[action] if isinstance(row, ShortRow) else row.at(action)  # type: ignore[index, arg-type]
