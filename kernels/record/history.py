"""The log of a single run, with a record for each step."""

import numpy as np

from ..runtime.workspace import Workspace
from ..staging import INT, Lanes, Operand, when
from ..world.sampling import Outcome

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
    """Fills the input "log", which has room for the whole run. The width is 1."""

    def __init__(self, space: Workspace) -> None:
        self._space, self._log = space, space.inputs.array("log", INT, optional=True)

    def stepped(self, state: Lanes, action: Lanes, outcome: Outcome) -> None:
        self.amend(
            episode=self._space.episode.value + 1,
            state=state,
            action=action,
            reward=outcome.reward.view(INT),
            next_state=outcome.destination % self._space.n_states,
            next_action=-1,
            terminated=outcome.terminated.to(INT),
            truncated=0,
        )

    def amend(self, **columns: Operand) -> None:
        """Set columns of the latest step."""
        with when(self._log.exists()):
            for name, value in columns.items():
                self._log[(self._space.tick.value - 1) * len(COLUMNS) + COLUMNS[name]] = value
