"""Learn from logged transitions, with a lane for each cell of the design."""

from collections.abc import Iterator
from enum import IntFlag
from typing import NamedTuple

from ..learning.agent import Agent, AgentKind
from ..learning.routines import Step
from ..record.probes import ProbeKind, Probes
from ..runtime.workspace import Shape, Status, Workspace
from ..staging import INT, Inputs, Lanes, Variable, in_prologue, loop, maximum, repeat, when, where


class Flag(IntFlag):
    """What is known of a row of the log."""

    CONTINUES = 1  # from the state that the last row of its episode led to
    TERMINATED = 2
    UNUSABLE = 4  # since nothing is known of the next state


class ReplayKernel(NamedTuple):
    shape: Shape
    agent: AgentKind
    probes: ProbeKind

    def emit(self, inputs: Inputs) -> None:
        with in_prologue():
            space = Workspace(inputs, self.shape)
            replay = Replay(space, self)
        space.run(replay.go_through_log)


class Replay:
    """Goes through the log in order, again and again, until "budget" rows have been read.

    It keeps the clocks of schedules as the run that wrote the log would have. Episodes are numbered
    as they begin, and several may be under way at once. An unknown next action is -1.
    """

    def __init__(self, space: Workspace, kernel: ReplayKernel) -> None:
        self._space, self._agent = space, Agent(space, kernel.agent)
        Probes(space, self._agent, kernel.probes)
        self._progress = Variable(0)

    def go_through_log(self) -> None:
        space, inputs = self._space, self._space.inputs
        row, left = Variable(0), Variable(inputs.integer("budget"))
        episode, earlier_passes = Variable(0), Variable(0)
        with repeat(lambda: (left.value > 0) & space.may_go_on()):
            number = earlier_passes.value + self._column("episodes", row.value)
            with when(episode.value != number):
                episode.value = number
                for _ in self._lanes():
                    space.start_episode(number)
            self._learn(row.value)
            row.value, left.value = row.value + 1, left.value - 1
            with when(row.value == inputs.integer("n_rows"), likely=False):
                row.value = 0
                earlier_passes.value += inputs.integer("n_episodes")
            self._progress.value += space.fleet.count.value
            space.status[Status.PROGRESS.value] = self._progress.value
        for _ in self._lanes():
            space.end_run()

    def _lanes(self) -> Iterator[None]:
        for position in loop(self._space.fleet.count.value):
            with self._space.fleet.lane(position):
                yield

    def _column(self, name: str, row: Lanes) -> Lanes:
        return self._space.inputs.array(f"log_{name}", INT)[row]

    def _learn(self, row: Lanes) -> None:
        space, agent = self._space, self._agent
        state, action, next_state, next_action, flags = (
            self._column(name, row)
            for name in ("states", "actions", "next_states", "next_actions", "flags")
        )
        continues, terminated, unusable = ((flags & flag.value) != 0 for flag in Flag)
        with when(~continues), space.fleet.together():
            agent.routines.arrive(state)
        space.tick.value += 1
        with space.fleet.together():
            agent.routines.count_step()
        if agent.recipe.chooses_ahead:
            unusable |= (next_action < 0) & ~terminated
        reward, next_state = (
            space.inputs.array("log_rewards")[row],
            where(terminated, space.end, next_state),
        )
        next_action = where(terminated, 0, maximum(next_action, 0))
        step = Step(state, action, reward, next_state, terminated, next_action)
        with when(~unusable, likely=True), space.fleet.together():
            agent.routines.arrive(next_state)
            agent.credit.learn(step)
