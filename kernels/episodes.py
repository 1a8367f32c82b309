"""The loop that takes every run through its episodes."""

from functools import lru_cache

from .agent import Agent
from .block import Block
from .history import History
from .job import Job, Status, Variant
from .random import Purpose, Stream
from .recording import recorder_for
from .sampling import World
from .staging import INT, Lanes, Program, Variable, either, repeat, when
from .workspace import Part, Workspace


@lru_cache(maxsize=256)
def learner(variant: Variant) -> Program[Job]:
    """The kernel that does a `Job`. A user's rule may change unseen, so is not cached on disk."""
    return Program(
        lambda job: Episodes(Workspace(variant, job)).run(),
        Job,
        repr(variant),
        cache=isinstance(variant.rule, str),
    )


class Episodes(Part):
    """In each tick all runs act, then all move, a vector at a time.

    Each stage is a short loop over the blocks, so that the processor overlaps their latencies.
    Whatever is rare, such as the end of an episode, is then seen to one lane at a time.
    """

    def __init__(self, space: Workspace) -> None:
        stream = Stream(space, Purpose.ACTING)
        self._world, self._agent = World(space, stream), Agent(space, stream)
        self._recorder = recorder_for(space, self._agent.estimates)
        self._history = History(space) if space.variant.history else None
        super().__init__(space)
        self._state, self._pair, self._reward = space.field(INT), space.field(INT), space.field()
        self._stepped, self._terminated = space.field(INT), space.field(INT)
        self._episode_began = space.field(INT)

    def run(self) -> None:
        space = self.space
        vacant = space.open()
        with repeat(space.has_work):
            space.refill(vacant)
            with repeat(lambda: space.has_work() & (vacant.value == 0)):
                self._tick(vacant)
        for part in space.parts:
            part.end_job()

    def start_episode(self, lane: Block) -> None:
        self._state[lane], self._stepped[lane] = self._world.start(lane), 0
        self._episode_began[lane] = self.space.tick.value
        self._set_deadline(lane)

    def _tick(self, vacant: Variable) -> None:
        space = self.space
        # A lone run would gain nothing: it has no other work to do meanwhile.
        prefetches = (self.job.prefetch != 0) & (self.variant.width > 1)
        for lanes in space.blocks():
            self._act(lanes)
            with when(prefetches, likely=False):
                self._world.prefetch(lanes, self._pair[lanes])
        space.tick.value += 1
        due = Variable(0)
        for lanes in space.blocks():
            due.value |= self._move(lanes).bits() << lanes.first
            with when(prefetches, likely=False):
                self._agent.estimates.prefetch(lanes, self._state[lanes])
        for lane in space.among(due.value):
            self._attend(lane, vacant)
        self._recorder.report_progress()

    def _act(self, lanes: Block) -> None:
        state, stepped = self._state[lanes], self._stepped[lanes] != 0
        action = self._agent.act(lanes, self._reward[lanes], state, stepped)
        self._pair[lanes] = state * self.variant.n_actions + action
        self._recorder.after_learning(lanes)
        if self._history:
            self._history.continued(lanes.where(stepped), action)

    def _move(self, lanes: Block) -> Lanes:
        """Take the chosen actions, and say which lanes need attention."""
        outcome = self._world.step(lanes, self._pair[lanes])
        self._reward[lanes], self._state[lanes] = outcome.reward, outcome.next_state
        self._terminated[lanes] = outcome.terminated.to(INT)
        self._stepped[lanes] = self.space.alive[lanes]
        self._recorder.step(lanes, self._pair[lanes], outcome.reward)
        if self._history:
            self._history.stepped(lanes, self._pair[lanes], outcome)
        return outcome.terminated | (self.space.deadline[lanes] <= self.space.tick.value)

    def _attend(self, lane: Block, vacant: Variable) -> None:
        """The episode, the window or the run has ended."""
        space, recorder = self.space, self._recorder
        length = space.tick.value - self._episode_began[lane]
        terminated = self._terminated[lane] != 0
        ended = terminated | (length == self.job.max_steps)
        with when((ended | recorder.out_of_steps(lane)) & ~space.has_diverged(lane), likely=True):
            self._learn_last_step(lane, terminated)
        with when(~space.has_diverged(lane)):
            with when(ended & ~terminated, likely=False):
                self._cut(lane)
            recorder.attend(lane, ended, length)
        with either(recorder.is_complete(lane) | space.has_diverged(lane)) as (done, going_on):
            with done:
                space.end_run(lane)
                vacant.value |= 1 << lane.first
            with going_on, either(ended) as (next_episode, same_episode):
                with next_episode:
                    space.start_episode(lane, space.episode[lane] + 1)
                with same_episode:
                    self._set_deadline(lane)

    def _learn_last_step(self, lane: Block, terminated: Lanes) -> None:
        with either(terminated) as (terminal, interrupted):
            with terminal:
                self._agent.terminate(lane, self._reward[lane], self._state[lane])
            with interrupted:
                self._act(lane)  # The step bootstraps as any other does; the action is not taken.
        self._agent.credit.flush(lane)

    def _cut(self, lane: Block) -> None:
        self.job.truncations[self.space.row[lane]] += 1
        if self._history:
            self._history.cut()
        with when(self.job.guarded != 0):
            self.job.status[Status.ENDLESS_ROW.value] = self.space.row[lane] + 1
            self.job.stop[0] = 1

    def _set_deadline(self, lane: Block) -> None:
        limit = self._episode_began[lane] + self.job.max_steps
        self.space.deadline[lane] = self._recorder.sooner_of(lane, limit)
