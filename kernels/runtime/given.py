"""Tables that the caller gives: policies, masks, initial values and features."""

from ..staging import FLOAT, Array, Code, Lanes, remembered
from .workspace import Workspace, times


class Given:
    """An input with an array for each cell and, if `by_seed`, a part of that for each seed."""

    def __init__(
        self, space: Workspace, name: str, dtype: Code = FLOAT, by_seed: bool = False
    ) -> None:
        self._memory, starts = space.inputs.arrays(name, dtype)
        stride = space.inputs.integer(f"{name} stride") if by_seed else 0
        self._start = space.address(
            lambda: starts[space.cell.value] + space.seed_index.value * stride
        )

    def whole(self) -> Array:
        return self._memory.at(self._start.value)

    def record(self, index: Lanes, words: int) -> Array:
        return self._memory.at(remembered(self._place, index, words))

    def _place(self, index: Lanes, words: int) -> Lanes:
        return self._start.value + times(index, words)
