"""The log of a single run, with a record for each step."""

import numpy as np

from .block import Block
from .sampling import Outcome
from .staging import INT, Lanes, Operand, when
from .workspace import Workspace

RECORD = np.dtype(
    [
        ("episode", "i8"),
        ("state", "i8"),
        ("action", "i8"),
        ("reward", "f8"),
        ("next_state", "i8"),
        ("next_action", "i8"),  # -1 where there is none
        ("terminated", "i8"),
        ("truncated", "i8"),
    ]
)
COLUMNS = {name: position for position, name in enumerate(RECORD.names or ())}


class History:
    """Fills `Job.log`, which has room for the whole run. The width is 1."""

    def __init__(self, space: Workspace) -> None:
        self._space = space

    def stepped(self, lane: Block, pair: Lanes, outcome: Outcome) -> None:
        n_actions = self._space.variant.n_actions
        self._write(
            episode=self._space.episode[lane] + 1,
            state=pair // n_actions,
            action=pair % n_actions,
            reward=outcome.reward.view(INT),
            next_state=outcome.next_state,
            next_action=-1,
            terminated=outcome.terminated.to(INT),
            truncated=0,
        )

    def continued(self, lanes: Block, action: Lanes) -> None:
        for _ in lanes.one_by_one():
            self._write(next_action=action)

    def cut(self) -> None:
        self._write(truncated=1)

    def _write(self, **columns: Operand) -> None:
        """Set columns of the latest step."""
        log = self._space.job.log
        with when(log.exists()):
            for name, value in columns.items():
                log[(self._space.tick.value - 1) * len(COLUMNS) + COLUMNS[name]] = value
