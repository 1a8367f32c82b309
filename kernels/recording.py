"""Learning curves, averaged over windows as they grow, and each run's final tables."""

import math
from abc import ABC, abstractmethod

from .block import Block
from .estimates import Estimates
from .job import Status
from .probes import Probes, export
from .staging import FLOAT, INT, Array, Lanes, Operand, Variable, loop, minimum, repeat, when
from .workspace import Part, Workspace


class Curves(Part):
    """Outputs that take a weighted mean for each window. One that does not exist is skipped."""

    def __init__(self, space: Workspace, *outputs: Array) -> None:
        super().__init__(space)
        self._outputs = outputs
        self._sums = [space.field() for _ in outputs]
        self._n_windows = self.job.budget // self.job.window
        self.place, self._end = space.field(INT), space.field(INT)  # in the outputs
        self.room = space.field(INT)  # the weight that the open window can still take

    def start_run(self, lane: Block) -> None:
        self.place[lane] = self.space.row[lane] * self._n_windows
        self._end[lane] = self.place[lane] + self._n_windows
        self._open(lane)

    def add(self, lane: Block, weight: Operand, *values: Lanes) -> Lanes:
        """Add a weight that fits in the open window, and say whether that fills it."""
        for total, value in zip(self._sums, values, strict=True):
            total[lane] += value * Lanes.of(weight).to(FLOAT)
        self.room[lane] -= weight
        full = self.room[lane] == 0
        with when(full):
            self.close(lane)
        return full

    def close(self, lane: Block) -> None:
        weight = (self.job.window - self.room[lane]).to(FLOAT)
        for output, total in zip(self._outputs, self._sums, strict=True):
            output.store(self.place[lane], total[lane] / weight, output.exists())
        self.place[lane] += 1
        self._open(lane)

    def is_complete(self, lane: Block) -> Lanes:
        return self.place[lane] == self._end[lane]

    def blank_rest(self, lane: Block) -> None:
        for place in loop(self._end[lane], start=self.place[lane]):
            for output in self._outputs:
                output.store(place, Lanes.of(math.nan), output.exists())

    def _open(self, lane: Block) -> None:
        self.room[lane] = self.job.window
        for total in self._sums:
            total[lane] = 0.0


class Recorder(Part, ABC):
    """What is kept of a run, whichever way its budget is counted."""

    def __init__(self, space: Workspace, estimates: Estimates) -> None:
        super().__init__(space)
        self._estimates = estimates
        self._probes = Probes(space, estimates) if self.variant.probes else None
        self._return, self._progress = space.field(), Variable(0)

    def start_episode(self, lane: Block) -> None:
        self._return[lane] = 0.0

    def step(self, lanes: Block, pair: Lanes, reward: Lanes) -> None:
        self._return[lanes] += reward
        if self.variant.visits:
            place = self.space.row[lanes] * (self.job.n_states * self.variant.n_actions) + pair
            self.job.visits.scatter(place, self.job.visits[place] + 1, self.space.alive[lanes] != 0)

    def end_run(self, lane: Block) -> None:
        row, size = self.space.row[lane], self._estimates.size
        self.job.total_steps[row] = self.space.steps(lane)
        with when(self.job.values.exists()):
            export(self._estimates.as_table(lane), self.job.values.at(row * size), size)

    def report_progress(self) -> None:
        self.job.status[Status.PROGRESS.value] = self._progress.value

    def after_learning(self, lanes: Block) -> None:
        """Every step taken so far has been learned."""

    def out_of_steps(self, lane: Block) -> Lanes:
        return Lanes.of(False)

    def sooner_of(self, lane: Block, tick: Lanes) -> Lanes:
        """`tick`, or an earlier one at which there is something to record."""
        return tick

    @abstractmethod
    def attend(self, lane: Block, ended: Lanes, length: Lanes) -> None:
        """Record an episode if it has `ended`, and a window if it is full."""

    @abstractmethod
    def is_complete(self, lane: Block) -> Lanes: ...


class ByEpisode(Recorder):
    def __init__(self, space: Workspace, estimates: Estimates) -> None:
        super().__init__(space, estimates)
        # Prediction averages its error over the window, where control takes it at the end.
        self._averages_error = self.variant.probes and self.variant.state_values
        errors = [self.job.error] * self._averages_error
        self._curves = Curves(space, self.job.returns, self.job.lengths, *errors)

    def attend(self, lane: Block, ended: Lanes, length: Lanes) -> None:
        probes, place = self._probes, self._curves.place[lane]
        errors = [probes.error(lane)] if probes and self._averages_error else []
        full = self._curves.add(lane, 1, self._return[lane], length.to(FLOAT), *errors)
        if probes and not errors:
            with when(full):
                probes.measure(lane, place)
        self._progress.value += 1

    def is_complete(self, lane: Block) -> Lanes:
        return self._curves.is_complete(lane)

    def end_run(self, lane: Block) -> None:
        super().end_run(lane)
        self._curves.blank_rest(lane)


class ByStep(Recorder):
    """A step's return and length are those of its episode, so they are known only at its end."""

    def __init__(self, space: Workspace, estimates: Estimates) -> None:
        super().__init__(space, estimates)
        self._by_episode = Curves(space, self.job.returns, self.job.lengths)
        self._n_windows = self.job.budget // self.job.window
        self._rewards, self._window_ends = space.field(), space.field(INT)
        self._place, self._unprobed = space.field(INT), space.field(INT)

    def start_run(self, lane: Block) -> None:
        self._place[lane], self._unprobed[lane] = self.space.row[lane] * self._n_windows, 0
        self._open_window(lane)

    def step(self, lanes: Block, pair: Lanes, reward: Lanes) -> None:
        super().step(lanes, pair, reward)
        self._rewards[lanes] += reward

    def report_progress(self) -> None:
        self._progress.value += self.space.n_live.value
        super().report_progress()

    def after_learning(self, lanes: Block) -> None:
        if self._probes:
            waiting = (self._unprobed[lanes] & self.space.alive[lanes]) != 0
            for lane in lanes.where(waiting).one_by_one():
                self._probes.measure(lane, self._place[lane] - 1)
                self._unprobed[lane] = 0

    def out_of_steps(self, lane: Block) -> Lanes:
        return self.space.steps(lane) == self.job.budget

    def sooner_of(self, lane: Block, tick: Lanes) -> Lanes:
        return minimum(tick, self._window_ends[lane])

    def attend(self, lane: Block, ended: Lanes, length: Lanes) -> None:
        with when(ended):
            left = Variable(length)
            with repeat(lambda: left.value > 0):
                weight = minimum(left.value, self._by_episode.room[lane])
                self._by_episode.add(lane, weight, self._return[lane], length.to(FLOAT))
                left.value -= weight
        with when(self.space.tick.value == self._window_ends[lane]):
            job, place = self.job, self._place[lane]
            episodes = (self.space.episode[lane] + ended.to(INT)).to(FLOAT)
            job.rewards.store(
                place, self._rewards[lane] / job.window.to(FLOAT), job.rewards.exists()
            )
            job.episodes.store(place, episodes, job.episodes.exists())
            self._place[lane], self._unprobed[lane] = place + 1, 1
            self._open_window(lane)

    def is_complete(self, lane: Block) -> Lanes:
        return self.out_of_steps(lane)

    def end_run(self, lane: Block) -> None:
        super().end_run(lane)
        self.after_learning(lane)
        with when(self._by_episode.room[lane] < self.job.window):
            self._by_episode.close(lane)
        self._by_episode.blank_rest(lane)
        for place in loop((self.space.row[lane] + 1) * self._n_windows, start=self._place[lane]):
            for output in (self.job.rewards, self.job.episodes):
                output.store(place, Lanes.of(math.nan), output.exists())

    def _open_window(self, lane: Block) -> None:
        self._rewards[lane] = 0.0
        self._window_ends[lane] = self.space.tick.value + self.job.window


def recorder_for(space: Workspace, estimates: Estimates) -> Recorder:
    return (ByStep if space.variant.budget == "step" else ByEpisode)(space, estimates)
