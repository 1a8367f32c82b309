"""What the two kinds of n-step return share: a ring of the latest steps, and the update."""

from contextlib import nullcontext

from ..learning.routines import Routines, Step
from ..recipe import MAIN
from ..runtime.workspace import pack, unpack
from ..staging import INT, Array, Lanes, only
from .base import Credit

PAIR, REWARD, DISCOUNT, WORDS = range(4)
"""The columns of a step's record in the ring, and their number."""


class Returns(Credit):
    """`ahead` is v(s′) of the newest step."""

    def __init__(self, routines: Routines) -> None:
        super().__init__(routines)
        space = self.space
        self.n, self.ahead = space.inputs.integer("n_step"), space.field()
        self._ring = space.reserve(self.n * WORDS)
        if self.recipe.first_visit:
            self._table = routines.tables[MAIN]
            self._last_episode = space.reserve(self._table.size, INT)

    def start_run(self) -> None:
        if self.recipe.first_visit:
            self.space.fill(self._last_episode, self._table.size, -1)

    def record(self, position: Lanes) -> Array:
        return self._ring.at(self.space.place(position, WORDS))

    def keep(self, position: Lanes, step: Step) -> None:
        """Put a step in the ring, and value the state that it led to."""
        record, pair = self.record(position), pack(step.state, step.action)
        (self.ahead.value,) = self.routines.run(self.recipe.next_value, **step._asdict())
        record.put([pair, step.reward])

    def update(self, pair: Lanes, target: Lanes) -> None:
        state, action = unpack(pair)
        is_due = Lanes.of(True)
        if self.recipe.first_visit:
            n_columns, episode = self._table.n_columns, self.space.episode.value
            place = self.space.place(state, n_columns, action if n_columns > 1 else None)
            is_due = self._last_episode[place] != episode
            self._last_episode[place] = episode
        with only(is_due) if self.recipe.first_visit else nullcontext():
            self.routines.run(self.recipe.move_toward, state=state, action=action, target=target)
