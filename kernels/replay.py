"""Learn from logged transitions, with a lane for each cell of the grid."""

from enum import IntFlag
from functools import lru_cache

from .block import Block
from .bootstrap import Bootstrap, Step
from .credit import credit_for
from .exploration import Exploration
from .job import Job, Status, Variant
from .probes import export
from .staging import Floats, Ints, Lanes, Program, Variable, loop, maximum, repeat, when
from .table import Table
from .workspace import Workspace


class Flag(IntFlag):
    CONTINUES = 1  # from the state that the last row of its episode led to
    TERMINATED = 2
    UNUSABLE = 4  # since nothing is known of the next state


class LogJob(Job):
    """The log is gone through in order, again and again, until `budget` rows have been read."""

    n_rows: Lanes
    n_episodes: Lanes
    log_states: Ints
    log_actions: Ints
    log_rewards: Floats
    log_next_states: Ints
    log_next_actions: Ints  # -1 where it is not known
    log_episodes: Ints  # numbered as they begin; several may be under way at once
    log_flags: Ints


@lru_cache(maxsize=64)
def replayer(variant: Variant) -> Program[LogJob]:
    return Program(
        lambda job: Replay(Workspace(variant, job), job).run(),
        LogJob,
        f"replay {variant}",
        cache=isinstance(variant.rule, str),
    )


class Replay:
    """Keeps the clocks of schedules as the run that wrote the log would have."""

    def __init__(self, space: Workspace, job: LogJob) -> None:
        self._space, self._job = space, job
        self._table, self._exploration = Table(space), Exploration(space)
        self._bootstrap = Bootstrap(space, self._table, self._exploration)
        self._credit = credit_for(self._table, self._bootstrap)

    def run(self) -> None:
        space, job = self._space, self._job
        vacant, progress = space.open(), Variable(0)
        with repeat(space.has_work):
            space.refill(vacant)
            row, left = Variable(0), Variable(job.budget)
            episode, earlier_passes = Variable(0), Variable(0)
            with repeat(lambda: (left.value > 0) & space.has_work()):
                self._enter(episode, earlier_passes.value + job.log_episodes[row.value])
                self._learn(row.value)
                row.value, left.value = row.value + 1, left.value - 1
                with when(row.value == job.n_rows, likely=False):
                    row.value, earlier_passes.value = 0, earlier_passes.value + job.n_episodes
                job.status[Status.PROGRESS.value] = progress.value = (
                    progress.value + space.n_live.value
                )
            for position in loop(space.n_live.value):
                self._end_run(space.lane(position))
            vacant.value = space.live_bits()

    def _enter(self, episode: Variable, number: Lanes) -> None:
        with when(episode.value != number):
            episode.value = number
            for position in loop(self._space.n_live.value):
                self._space.start_episode(self._space.lane(position), number)

    def _learn(self, row: Lanes) -> None:
        space, job = self._space, self._job
        state, next_state = job.log_states[row], job.log_next_states[row]
        continues, terminated, unusable = ((job.log_flags[row] & flag.value) != 0 for flag in Flag)
        with when(~continues):
            for position in loop(space.n_live.value):
                self._exploration.arrive(space.lane(position), state)
        space.tick.value += 1
        next_action = job.log_next_actions[row]
        if self._bootstrap.needs_action:
            unusable |= (next_action < 0) & ~terminated
        with when(~unusable, likely=True):
            for block in space.blocks():
                lanes = block.where(space.alive[block] != 0)
                self._exploration.arrive(lanes.where(~terminated), next_state)
                cell = self._table.cell(lanes, state, job.log_actions[row])
                reward, ahead = job.log_rewards[row], maximum(next_action, 0)
                self._credit.learn(lanes, Step(cell, reward, next_state, terminated, ahead))

    def _end_run(self, lane: Block) -> None:
        size = self._table.size
        export(self._table.as_table(lane), self._job.values.at(self._space.row[lane] * size), size)
        self._space.end_run(lane)
