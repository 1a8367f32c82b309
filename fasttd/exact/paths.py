"""Where a policy can go: the loops that it can keep to, and the ways to an end."""

from functools import cached_property

import numpy as np

from ..kernels.exact.graph import spread_backwards
from ..kernels.exact.model import Flags, Indices, Model, States
from .chain import strong_components
from .model import best_pairs, n_states, owners


class Paths:
    """The graph of a model. Sets of pairs are masks, and so are sets of states."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.owner = owners(model.first_pair)

    def states_with(self, pairs: Flags) -> Flags:
        return np.logical_or.reduceat(pairs, self.model.first_pair[:-1])

    def only(self, policy: Indices) -> Flags:
        return np.equal(np.arange(len(self.owner)), policy[self.owner])

    def loops(self, allowed: Flags) -> tuple[Flags, Indices]:
        """The allowed pairs that a policy can repeat for ever, and the component of each state.

        These are the maximal end components of de Alfaro (1997).
        """
        model = self.model
        pairs = allowed & (model.ending == 0)
        while pairs.any() and (pairs := self._without_dead_ends(pairs)).any():
            targets = np.where(pairs[self._mover], model.next_state, self._source)
            label = strong_components(model.offsets[model.first_pair], targets, repeats=True)
            leaving = self._pairs_with(label[targets] != label[self._source])
            if not leaving.any():
                return pairs, label
            pairs &= ~leaving
        return pairs, np.arange(n_states(model))

    def sure_to_end(self, allowed: Flags) -> Flags:
        """The allowed pairs after which allowed pairs can end the episode with probability one."""
        while True:
            hopeless = self.hopeless(allowed)
            if not hopeless.any():
                return allowed
            if not (risky := allowed & self._pairs_with(hopeless[self.model.next_state])).any():
                return allowed
            allowed = self._without_dead_ends(allowed & ~risky)

    def avoiding(self, banned: Flags) -> Flags:
        """The pairs after which a policy can keep clear of the `banned` ones for ever."""
        pairs = ~banned
        self._spread(pairs, np.add.reduceat(pairs, self.model.first_pair[:-1], dtype=np.int64))
        return pairs

    def hopeless(self, allowed: Flags) -> Flags:
        """The states from which allowed pairs cannot end the episode."""
        return self.distance(allowed) < 0

    def distance(self, allowed: Flags) -> Indices:
        """The fewest allowed moves to a state that may end the episode, or -1."""
        need = 1 - self.states_with(allowed & (self.model.ending > 0))
        return self._spread(allowed.copy(), need)

    def toward_end(self, allowed: Flags) -> Indices:
        """A policy that may get nearer an end at each step, and on average gets nearest."""
        model, distance = self.model, self.distance(allowed)
        ahead = distance[model.next_state]
        nearer = self._pairs_with((ahead >= 0) & (ahead < distance[self._source]))
        expected = np.bincount(self._mover, model.probability * (ahead + 1), len(allowed))
        useful = allowed & (nearer | (model.ending > 0))
        return best_pairs(model, np.where(useful, -expected, -np.inf))

    def _pairs_with(self, moves: Flags) -> Flags:
        pairs = np.zeros(len(self.owner), bool)
        pairs[self._mover[moves]] = True
        return pairs

    def _without_dead_ends(self, pairs: Flags) -> Flags:
        """Drop each pair that may lead to another state which can at most stay put, and so on."""
        moving = pairs & self._moving
        staying = pairs & ~moving
        self._spread(moving, np.add.reduceat(moving, self.model.first_pair[:-1], dtype=np.int64))
        return moving | staying

    def _spread(self, unhit: Flags, need: Indices) -> Indices:
        depth = np.empty_like(need)
        spread_backwards(self.model, self.owner, unhit, need, depth)
        return depth

    @cached_property
    def _mover(self) -> Indices:
        """The pair of each move."""
        return owners(self.model.offsets)

    @cached_property
    def _source(self) -> States:
        """The state that each move leaves."""
        return owners(self.model.offsets[self.model.first_pair]).astype(np.uint32)

    @cached_property
    def _moving(self) -> Flags:
        return self._pairs_with(self.model.next_state != self._source) | (self.model.ending > 0)
