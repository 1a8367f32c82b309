"""Dyna: learning from remembered steps as well as from real ones."""

from ..learning.routines import Step
from ..runtime.random import Purpose, Stream, below
from ..runtime.workspace import ILLEGAL, pack, times, unpack
from ..staging import INT, Array, Lanes, alone, loop, rounds, when
from .base import Credit


class Planning(Credit):
    """After each real step, learns from "planning_steps" more, drawn from a model.

    The model keeps each pair's latest outcome. A planned step draws a state that has been left
    before, then an action that has been taken there. With a bonus it is Dyna-Q+: any action can be
    drawn, one never tried stays put and pays 0, and each pays κ √(steps since it was tried) more.
    """

    def __init__(self, credit: Credit, has_bonus: bool) -> None:
        super().__init__(credit.routines)
        space, self._credit = self.space, credit
        self._stream = Stream(space, Purpose.PLANNING)
        self._bonus = space.column("setting planning_bonus") if has_bonus else None
        self._words, self._n_pairs = 2 + has_bonus, (space.n_states + 1) * space.n_actions
        # States, and each state's actions, are ranked in the order in which they were first seen.
        self._states, self._n_states = space.reserve(space.n_states + 1), space.field(INT)
        self._outcomes = space.reserve(self._n_pairs * self._words)
        self._state_ranks = space.reserve(space.n_states, INT)  # from 1, with 0 for unseen
        self._action_ranks = space.reserve(self._n_pairs, INT)  # likewise

    def start_run(self) -> None:
        self._n_states.value = 0
        self.space.fill(self._state_ranks, self.space.n_states)
        self.space.fill(self._action_ranks, self._n_pairs)

    def learn(self, step: Step) -> None:
        space = self.space
        pair = space.place(step.state, space.n_actions, step.action)
        self._credit.learn(step)
        with alone(self._action_ranks[pair] == 0, likely=False):
            self._admit(step.state, step.action)
        rank = self._action_ranks[pair] - self.space.alive.value
        self._remember(step.state, rank, step.action, step.next_state, step.reward, space.steps)
        count = space.inputs.integer("planning_steps")
        for _ in rounds(count, unless=lambda: ~space.may_go_on()):
            self._credit.learn(self._recall())

    def _admit(self, state: Lanes, action: Lanes) -> None:
        """Add a new pair to the model or, with a bonus, every legal action of its state."""
        space = self.space
        with when(self._state_ranks[space.place(state, 1)] == 0):
            self._states[space.place(self._n_states.value, 1)] = pack(state, Lanes.of(0))
            self._n_states.value += 1
            self._state_ranks[space.place(state, 1)] = self._n_states.value
        if not self._bonus:
            self._rank(state, action)
            return
        for untried in loop(space.n_actions):
            with when(self.routines.marks.row(state).at(untried) > ILLEGAL):
                rank = self._rank(state, untried)
                self._remember(state, rank, untried, state, Lanes.of(0.0), Lanes.of(0))

    def _rank(self, state: Lanes, action: Lanes) -> Lanes:
        """List one more action of a state."""
        space = self.space
        entry = space.place(self._state_ranks[space.place(state, 1)] - 1, 1)
        rank = unpack(self._states[entry])[1]
        self._states[entry] = pack(state, rank + 1)
        self._action_ranks[space.place(state, space.n_actions, action)] = rank + 1
        return rank

    def _outcome(self, state: Lanes, rank: Lanes) -> Array:
        pair = times(state, self.space.n_actions) + rank
        return self._outcomes.at(self.space.place(pair, self._words))

    def _remember(
        self, state: Lanes, rank: Lanes, action: Lanes, reached: Lanes, reward: Lanes, time: Lanes
    ) -> None:
        when_tried = [time.count_to_float()] if self._bonus else []
        self._outcome(state, rank).put([pack(action, reached), reward, *when_tried])

    def _recall(self) -> Step:
        space, bits = self.space, self._stream.bits()
        state, n_tried = unpack(self._states[space.place(below(bits, self._n_states.value), 1)])
        outcome = self._outcome(state, below(bits.shifted_down(32), n_tried))
        ends, reward, *time = outcome.columns(self._words)
        if self._bonus:
            reward += self._bonus.value * (space.steps.count_to_float() - time[0]).sqrt()
        action, next_state = unpack(ends)
        return Step(state, action, reward, next_state, next_state == space.end, Lanes.of(0))
