"""The loop that takes every run through its episodes."""

from contextlib import nullcontext
from typing import NamedTuple

from ..learning.agent import Agent, AgentKind
from ..learning.routines import Step
from ..record.history import History
from ..record.recording import RecordKind, recorder_for
from ..runtime.random import Purpose, Stream
from ..runtime.workspace import Part, Shape, Status, Workspace
from ..staging import (
    INT,
    Inputs,
    Lanes,
    alone,
    cut,
    each,
    either,
    in_prologue,
    only,
    when,
)
from ..world.sampling import World, WorldKind


class EpisodesKernel(NamedTuple):
    """Each field chooses code, so that a kernel pays only for what it uses."""

    shape: Shape
    agent: AgentKind
    world: WorldKind
    record: RecordKind

    def emit(self, inputs: Inputs) -> None:
        with in_prologue():
            space = Workspace(inputs, self.shape)
            episodes = Episodes(space, self)
        space.run(episodes.tick)


class Episodes(Part):
    """In each tick every run takes one step. What is rare is then seen to a lane at a time."""

    def __init__(self, space: Workspace, kernel: EpisodesKernel) -> None:
        self._stream = Stream(space, Purpose.ACTING)
        self._world, self._agent = (
            World(space, kernel.world, self._stream),
            Agent(space, kernel.agent),
        )
        self._recorder = recorder_for(space, self._agent, kernel.record)
        self._history = History(space) if kernel.record.history else None
        super().__init__(space)
        # Only a learner that chooses ahead has this: its latest random bits, which go unused at
        # the end of an episode and so serve the start of the next.
        self._spare = space.field(INT) if self._agent.recipe.chooses_ahead else None
        self._state, self._row, self._action, self._began = (space.field(INT) for _ in range(4))
        self._max_steps = space.inputs.integer("max_steps")

    def tick(self) -> None:
        space, world, agent = self.space, self._world, self._agent
        with space.fleet.together():
            state = self._state.value
            space.assume_place(state, space.n_actions, self._row.value)
            action = self._action.value if self._spare else self._choose(state, self._stream.bits())
            aim = world.aim(state, action)
            if space.shape.prefetches:
                world.prefetch(aim)
        space.tick.value += 1
        with space.fleet.together():
            reward, next_state, terminated, _ = outcome = world.move(aim)
            is_due = terminated | (space.deadline.value <= space.tick.value)
            agent.routines.count_step()
            self._recorder.earn(reward)
            self._recorder.probes.count(state, action)
            if self._history:
                self._history.stepped(state, action, outcome)
            self._enter(next_state)
            if space.shape.prefetches:
                agent.prefetch(next_state)
            agent.routines.arrive(next_state)
            next_action = self._choose_ahead(next_state, terminated)
            if self._spare:
                self._action.value = next_action
            agent.credit.learn(Step(state, action, reward, next_state, terminated, next_action))
            with alone(is_due):
                self._attend()
        self._recorder.report_progress()

    def start_run(self) -> None:
        if self._spare:
            self._spare.value = self._stream.bits()

    def start_episode(self) -> None:
        """A learner that chooses ahead has drawn at the end state, and those bits are used here."""
        spare, stream = self._spare, self._stream

        def bits() -> Lanes:
            if spare is None:
                return stream.bits()
            drawn, spare.value = spare.value, stream.bits()
            return drawn

        self._enter(state := self._world.start(bits))
        self._began.value = self.space.tick.value
        self._set_deadline()
        self._agent.routines.arrive(state)
        if spare:
            self._action.value = self._choose(state, spare.value)

    def _enter(self, state: Lanes) -> None:
        self._state.value, self._row.value = state, self.space.place(state, self.space.n_actions)

    def _choose(self, state: Lanes, bits: Lanes) -> Lanes:
        cut()
        is_first = self._began.value == self.space.tick.value
        action = self._agent.choose(state, bits, is_first)
        if self._history:
            with when(~is_first):
                self._history.amend(next_action=action)
        return action

    def _choose_ahead(self, state: Lanes, terminated: Lanes) -> Lanes:
        if not self._spare:
            return Lanes.of(0)
        self._spare.value = bits = self._stream.bits()
        if self._history or self._agent.has_network:
            return each(lambda: self._choose(state, bits), INT, ~terminated)
        has_effects = self._agent.recipe.choose.details("draw", "require")
        with only(~terminated) if has_effects else nullcontext():
            return self._choose(state, bits)

    def _attend(self) -> None:
        """The episode, the window, the world's phase or the run has ended."""
        space, recorder = self.space, self._recorder
        length = space.tick.value - self._began.value
        terminated = self._state.value == space.end
        ended = terminated | (length == self._max_steps)
        with when((ended | recorder.is_out_of_steps()) & ~space.has_diverged, likely=True):
            with when(~terminated, likely=False):
                self._draw_unused_action()
            self._agent.credit.flush()
        with when(~space.has_diverged, likely=True):
            with when(ended & ~terminated, likely=False):
                self._cut()
            recorder.attend(ended, length)
        self._world.change_if_due()
        with either(recorder.is_complete() | space.has_diverged, likely=False) as (done, going_on):
            with done:
                space.end_run()
            with going_on, either(ended) as (next_episode, same_episode):
                with next_episode:
                    space.start_episode(space.episode.value + 1)
                with same_episode:
                    self._set_deadline()

    def _draw_unused_action(self) -> None:
        """An interrupted episode draws one more action, so that learners use the stream alike."""
        bits = self._stream.bits()
        if self._spare:  # It has drawn that one already.
            self._spare.value = bits
        elif self._history or self._agent.recipe.choose.details("draw"):
            self._choose(self._state.value, bits)

    def _cut(self) -> None:
        """Count an episode that reached its limit. If that was only the guard, stop the sweep."""
        space = self.space
        space.inputs.array("output truncations", INT)[space.row.value] += 1
        if self._history:
            self._history.amend(truncated=1)
        with when(space.inputs.integer("guarded") != 0):
            space.status[Status.ENDLESS_ROW.value] = space.row.value + 1
            space.stop[0] = 1

    def _set_deadline(self) -> None:
        """Ask for attention at the next step limit, end of a window or change of phase."""
        limit = self._began.value + self._max_steps
        self.space.deadline.value = self._world.sooner_of(self._recorder.sooner_of(limit))
