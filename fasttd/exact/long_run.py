"""The gain g and differential values v of a chain that never ends: g = P g, v = r - g τ + P v.

τ is 1 for a state of the problem, and 0 for one that a solver added, such as the restart. v is the
bias of Puterman (1994, section 8.2): its long-run mean is 0 in every recurrent class.

Each recurrent class gets a home state. Its gain is the reward of a round trip from there over the
trip's length, which holds for a periodic class too. The answer is then corrected, by solving for
its own error, until a correction is within the tolerance or stops shrinking.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..kernels.exact.model import Flags, Floats, Indices, Model
from .chain import Chain
from .linear import SingularError
from .model import action_values, advantages, make_model, n_states, paying, transitions

_SETTLING_STEPS = 8
# A home is too rarely visited if a round trip is this many times longer than its class is large.
_LONGEST_TRIP = 1000


class LongRun(NamedTuple):
    """Each state's gain and differential value, and a bound on the error of both."""

    gain: Floats
    v: Floats
    error: float


def restarting(model: Model, start: Floats) -> tuple[Model, Flags]:
    """Lead every end to an added last state, whose one pair draws from `start`, and mark it."""
    ends, starts = np.flatnonzero(model.ending), np.flatnonzero(start)
    if not len(ends):
        return model, np.zeros(n_states(model), bool)
    places = model.offsets[ends + 1]
    offsets = model.offsets + np.append(0, np.cumsum(model.ending > 0))
    return make_model(
        np.append(model.first_pair, len(model.reward) + 1),
        np.append(offsets, offsets[-1] + len(starts)),
        np.append(np.insert(model.next_state, places, n_states(model)), starts.astype(np.uint32)),
        np.append(np.insert(model.probability, places, model.ending[ends]), start[starts]),
        np.append(model.reward, 0),
        np.zeros(len(model.reward) + 1),
        model.gamma,
    ), np.arange(n_states(model) + 1) == n_states(model)


def expected(model: Model, values: Floats) -> Floats:
    """P `values`, for every pair."""
    return action_values(paying(model, np.zeros(len(model.reward))), values)


class RoundTrips:
    """A chain cut at its homes, so that sums along it are finite."""

    def __init__(
        self, chain: Chain, duration: Floats, restart: Flags, method: str = "auto"
    ) -> None:
        self._model, self._duration, self._method = chain.model, duration, method
        self.recurrent = np.flatnonzero(chain.trapped)
        self._class = np.unique(chain.label[self.recurrent], return_inverse=True)[1]
        inward, visits = transitions(chain.model).T, chain.trapped.astype(float)
        for _ in range(_SETTLING_STEPS):
            visits = (visits + inward @ visits) / 2
        with suppress(SingularError):
            trip = self._cut_at_most(np.where(restart, np.inf, visits))
            if (trip <= _LONGEST_TRIP * np.bincount(self._class)).all():
                return
        from .visits import geometric_sum

        self._cut_at_most(geometric_sum((1 - 1e-10) * inward.tocsr())(visits))

    def solve(self, reward: Floats, tolerance: float, guess: Floats | None = None) -> LongRun:
        """Solve for these rewards to within `tolerance`, or as nearly as rounding lets."""
        model, duration = paying(self._model, reward), self._duration
        v = np.zeros(len(reward)) if guess is None else guess
        # Any gain that is the same within a class will do to start from.
        rates, error = advantages(model, v)[0][self._homes], np.inf
        while True:
            residual = advantages(model, v)[0] - self._spread(rates) * duration
            collected = self._until_home(residual, tolerance / 8)
            change = self._per_step(residual, collected)
            if len(self._homes) == 1:
                correction = collected - change * self._time
            else:
                correction = self._until_home(residual - self._spread(change) * duration)
            rates, v, previous = rates + change, v + correction, error
            error = float(max(2 * np.abs(correction).max(), np.abs(change).max()))
            if error <= tolerance or not error < previous / 2:
                break
        timed = v * duration
        mean = self._per_step(timed, self._until_home(timed, tolerance / 8 * self._trip.min()))
        return LongRun(self._spread(rates), v - self._spread(mean), error)

    def _cut_at_most(self, visits: Floats) -> Floats:
        """Make a home of each class's state with the most `visits`; give each round trip's time."""
        visits = visits[self.recurrent]
        most = np.zeros(self._class.max() + 1)
        np.maximum.at(most, self._class, visits)
        best = ~(visits < most[self._class])
        self._homes: Indices = np.empty(len(most), np.int64)
        self._homes[self._class[best]] = self.recurrent[best]
        self._away = np.ones(len(self._duration), bool)
        self._away[self._homes] = False
        self._cut = Chain(self._model, self._away[None].astype(float))
        self._time = self._until_home(self._duration)
        self._trip: Floats = (self._duration + expected(self._model, self._time))[self._homes]
        return self._trip

    def _until_home(self, reward: Floats, tolerance: float = 0.0) -> Floats:
        return self._cut.values(np.where(self._away, reward, 0), self._method, tolerance)

    def _per_step(self, reward: Floats, collected: Floats) -> Floats:
        """Each class's long-run mean of `reward`, given what is `collected` on the way home."""
        total: Floats = (reward + expected(self._model, collected))[self._homes]
        return total / self._trip

    def _spread(self, of_classes: Floats) -> Floats:
        """Give each state the mean of a figure over the classes that it ends up in."""
        if np.ptp(of_classes) == 0:
            return np.full(len(self._away), of_classes[0])
        figure = np.zeros(len(self._away))
        figure[self.recurrent] = of_classes[self._class]
        if len(self.recurrent) == len(figure):
            return figure
        entering = expected(self._model, figure)
        entering[self.recurrent] = 0
        figure += self._until_home(entering)
        return figure
