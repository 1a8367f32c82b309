"""What the episode loop asks of a table, or of whatever stands in for one."""

from typing import NamedTuple, Protocol

from .block import Block
from .row import Row
from .staging import Array, Lanes


class Write(NamedTuple):
    """The one entry that an update changed, in the lanes of `mask`."""

    cell: Lanes
    value: Lanes
    mask: Lanes | None


class Estimates(Protocol):
    size: Lanes
    """The number of entries in `as_table`."""

    def cell(self, lanes: Block, state: Lanes, action: Lanes) -> Lanes:
        """A handle on the value of a state and action."""

    def row(self, lanes: Block, state: Lanes) -> Row:
        """The values of a state's actions, with ILLEGAL where due."""

    def prefetch(self, lanes: Block, state: Lanes) -> None:
        """Start fetching what `row` will read."""

    def reread(self, lanes: Block, state: Lanes, row: Row, write: Write | None) -> Row:
        """`row` after learning. Without a `write`, any value may have changed."""

    def as_table(self, lane: Block) -> Array:
        """All of one run's values, padded to whole chunks."""
