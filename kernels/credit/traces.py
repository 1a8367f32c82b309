"""Eligibility traces, at a cost that does not depend on λ.

Updates are postponed, after Wiering and Schmidhuber (1998), Fast online Q(λ). All traces decay by
one factor, so a run keeps that `scale`, and stores each trace as z / scale. It also keeps the
`total` of α δ × scale so far. An entry is then owed its stored trace times what the total has grown
by since the entry's `stamp`, and reading it adds that.
"""

from typing import Literal

from ..learning.routines import Routines, Step
from ..recipe import MAIN
from ..runtime.workspace import Workspace
from ..staging import INT, Array, Lanes, Operand, Variable, alone, fma, loop, where
from ..values.protocol import Entries, Index
from ..values.rows import Reader
from .base import Credit

type TraceKind = Literal["accumulating", "replacing", "dutch"]

NEGLIGIBLE = 1e-12
"""Smaller traces are dropped, so the cost of a step does not depend on the number of states."""

_RANGE = 2.0**12
"""What is owed is paid when the scale has moved this far, before rounding can add up."""


class _Owing(Entries):
    """Entries that read as if their postponed updates had been made."""

    def __init__(self, space: Workspace, array: Array, size: Lanes) -> None:
        super().__init__(array)
        self.traces, self.stamps, self.total = (
            space.reserve(size),
            space.reserve(size),
            space.field(),
        )
        self.arrays += [self.traces, self.stamps]

    def read(self, place: Lanes, reader: Reader) -> list[Lanes]:
        parts = [reader(array.at(place)) for array in self.arrays]
        return [
            fma(z, self.total.value - stamp, paid) for paid, z, stamp in zip(*parts, strict=True)
        ]


class Traces(Credit):
    """z ← γλc z + ρ x; w ← w + α δ z, where δ = r + γ v(s′) - Q(s, a).

    x is the pair's features, or 1 at its entry of a table, and ρ is 1 except in prediction off
    policy. Replacing traces set z = ρ x where x is not 0. Dutch traces, which make it true online
    TD(λ), are z ← γλc z + α ρ (1 - γλc z·x) x, with w ← w + (δ + Q - Q_old) z - α ρ (Q - Q_old) x.
    """

    def __init__(self, routines: Routines, kind: TraceKind) -> None:
        super().__init__(routines)
        space, self._kind, self._values = self.space, kind, routines.tables[MAIN]
        size = self._values.n_entries
        self._values.entries = self._owing = _Owing(space, self._values.entries.array, size)
        self._places, self._count = space.reserve(size + 1, INT), space.field(INT)
        self._scale, self._old_estimate = space.field(), space.field()
        self._trace_decay = space.column("setting trace_decay")
        # Where α differs from pair to pair, it has to be a part of the trace.
        self._by_visit = routines.rates["alpha"].clock == "visit"

    def start_run(self) -> None:
        for array in self._owing.traces, self._owing.stamps:
            self.space.fill(array, self._values.n_entries)
        self._count.value, self._scale.value, self._owing.total.value = 0, 1.0, 0.0

    def start_episode(self) -> None:
        self._old_estimate.value = 0.0

    def learn(self, step: Step) -> None:
        routines, values = self.routines, self._values
        target, estimate, carry, ratio, *ahead = routines.run(self.recipe.trace, **step._asdict())
        index = Index(None, step.state, None if self.recipe.predicts else step.action)
        last_alpha = routines.alpha(index, is_update=False) if self._by_visit else 1.0
        alpha = routines.alpha(index, is_update=True)
        holds_alpha = self._by_visit or self._kind == "dutch"
        scale = self._scale.value * (routines.gamma.value * self._trace_decay.value * carry)
        self._scale.value = scale
        with alone(~((abs(scale) > 1 / _RANGE) & (abs(scale) < _RANGE)), likely=False):
            self._pay(NEGLIGIBLE * (alpha if holds_alpha else 1.0))
        kept: Operand = self._scale.value
        gain, change, extra = ratio, alpha * (target - estimate), Lanes.of(-0.0)
        if self._kind == "dutch":
            overlap = values.weighted_sum(Entries(self._owing.traces), index) * kept
            gain, change = alpha * ratio * (1.0 - overlap), target - self._old_estimate.value
            extra = alpha * ratio * (self._old_estimate.value - estimate)
            self._old_estimate.value = ahead[0]
        elif self._by_visit:
            gain, change, kept = alpha * ratio, target - estimate, alpha / last_alpha * kept
        self._update(index, 0.0 if self._kind == "replacing" else kept, gain, change, extra)

    def flush(self) -> None:
        self._scale.value = 0.0
        self._pay(NEGLIGIBLE)

    def _update(
        self, index: Index, kept: Operand, gain: Lanes, change: Lanes, extra: Lanes
    ) -> None:
        """The pair's own entries are brought up to date at once, so that ties stay exact."""
        owing, scale = self._owing, self._scale.value
        total, inverse = owing.total.value + change * scale, 1.0 / scale
        for place, x in self._values.terms(index):
            end = self.space.base + self._count.value
            stored = owing.traces[place]
            trace = stored * kept + gain * x
            value = owing[place] + (change * trace + extra * x)
            # Only an entry that is not listed has all its bits 0.
            self._count.value += (stored.view(INT) == 0).to(INT) & self.space.alive.value
            stored = where(trace == 0.0, -0.0, trace * inverse)
            owing.array[place], owing.traces[place], owing.stamps[place] = value, stored, total
            self._places[end] = place
        owing.total.value = total

    def _pay(self, negligible: Operand) -> None:
        """In one lane, bring every entry up to date, and start again from a scale of 1."""
        owing, places, n_kept = self._owing, self._places.at(self.space.base), Variable(0)
        for position in loop(self._count.value):
            place = places[n_kept.value] = places[position]
            owing.array[place], trace = owing[place], owing.traces[place] * self._scale.value
            is_kept = (~(abs(trace) <= negligible)).to(INT)
            # A choice between floats would become a branch, which is hard to predict here.
            owing.traces.view(INT)[place], owing.stamps[place] = trace.view(INT) * is_kept, 0.0
            n_kept.value += is_kept
        self._count.value, self._scale.value, owing.total.value = n_kept.value, 1.0, 0.0
