"""What a run records as it goes, by a budget of episodes or of steps."""

from abc import ABC, abstractmethod
from typing import Literal, NamedTuple

from ..learning.agent import Agent
from ..runtime.workspace import Part, Status, Workspace
from ..staging import FLOAT, INT, Lanes, Variable, minimum, repeat, when
from .curves import Curves
from .probes import ProbeKind, Probes


class RecordKind(NamedTuple):
    unit: Literal["episode", "step"]
    probes: ProbeKind
    discounted: bool = False
    history: bool = False


class Recorder(Part, ABC):
    def __init__(self, space: Workspace, agent: Agent, kind: RecordKind) -> None:
        super().__init__(space)
        self.probes, self._gamma = Probes(space, agent, kind.probes), agent.routines.gamma
        self._return, self._progress = space.field(), Variable(0)
        self._names = ["returns", "lengths", *["discounted_returns"] * kind.discounted]
        self._discounting = (space.field(), space.field()) if kind.discounted else None

    def start_episode(self) -> None:
        self._return.value = 0.0
        if self._discounting:
            total, discount = self._discounting
            total.value, discount.value = 0.0, 1.0

    def earn(self, reward: Lanes) -> None:
        self._return.value += reward
        if self._discounting:
            total, discount = self._discounting
            total.value += discount.value * reward
            discount.value *= self._gamma.value

    def _of_episode(self, length: Lanes) -> list[Lanes]:
        discounted = [self._discounting[0].value] if self._discounting else []
        return [self._return.value, length.to(FLOAT), *discounted]

    def end_run(self) -> None:
        self.space.inputs.array("output total_steps", INT)[self.space.row.value] = self.space.steps

    def report_progress(self) -> None:
        self.space.status[Status.PROGRESS.value] = self._progress.value

    def is_out_of_steps(self) -> Lanes:
        return Lanes.of(False)

    def sooner_of(self, tick: Lanes) -> Lanes:
        """`tick`, or an earlier one at which there is something to record."""
        return tick

    @abstractmethod
    def attend(self, ended: Lanes, length: Lanes) -> None:
        """Record an episode if it has `ended`, and a window if it is full."""

    @abstractmethod
    def is_complete(self) -> Lanes: ...


class ByEpisode(Recorder):
    def __init__(self, space: Workspace, agent: Agent, kind: RecordKind) -> None:
        super().__init__(space, agent, kind)
        self._averages_error = kind.probes.error == "averaged"
        self._curves = Curves(space, *self._names, *["error"] * self._averages_error)

    def attend(self, ended: Lanes, length: Lanes) -> None:
        with when(ended, likely=True):
            place, errors = (
                self._curves.place.value,
                [self.probes.error()] if self._averages_error else [],
            )
            with when(self._curves.add(1, *self._of_episode(length), *errors)):
                self.probes.end_window(place)
            self._progress.value += 1

    def is_complete(self) -> Lanes:
        return self._curves.is_complete

    def end_run(self) -> None:
        super().end_run()
        self._curves.finish()


class ByStep(Recorder):
    """A step's return and length are those of its episode, so they are known only at its end."""

    def __init__(self, space: Workspace, agent: Agent, kind: RecordKind) -> None:
        super().__init__(space, agent, kind)
        self._by_episode = Curves(space, *self._names)
        sums = ["rewards", *["discounted_rewards"] * kind.discounted]
        self._by_step = Curves(space, "episodes", *sums)
        self._sums, self._window_ends = [space.field() for _ in sums], space.field(INT)

    def start_run(self) -> None:
        self._open_window()

    def earn(self, reward: Lanes) -> None:
        self._sums[0].value += reward
        if self._discounting:
            self._sums[1].value += self._discounting[1].value * reward
        super().earn(reward)

    def report_progress(self) -> None:
        self._progress.value += self.space.fleet.count.value
        super().report_progress()

    def is_out_of_steps(self) -> Lanes:
        return self.space.steps == self.space.inputs.integer("budget")

    is_complete = is_out_of_steps

    def sooner_of(self, tick: Lanes) -> Lanes:
        return minimum(tick, self._window_ends.value)

    def attend(self, ended: Lanes, length: Lanes) -> None:
        with when(ended):
            left = Variable(length)
            with repeat(lambda: left.value > 0):
                weight = minimum(left.value, self._by_episode.room.value)
                self._by_episode.add(weight, *self._of_episode(length))
                left.value -= weight
        with when(self.space.tick.value == self._window_ends.value):
            place, n_episodes = self._by_step.place.value, self.space.episode.value + ended.to(INT)
            means = [total.value / self._by_step.window.to(FLOAT) for total in self._sums]
            self._by_step.write(n_episodes.to(FLOAT), *means)
            self.probes.end_window(place)
            self._open_window()

    def end_run(self) -> None:
        super().end_run()
        self._by_episode.finish(keeps_part=True)
        self._by_step.finish()

    def _open_window(self) -> None:
        for total in self._sums:
            total.value = 0.0
        self._window_ends.value = self.space.tick.value + self._by_step.window


def recorder_for(space: Workspace, agent: Agent, kind: RecordKind) -> Recorder:
    return (ByStep if kind.unit == "step" else ByEpisode)(space, agent, kind)
