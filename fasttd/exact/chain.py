"""Policy evaluation: v = r + γ P v, for the chain that a policy makes of a model.

r is each state's mean reward and P its chances of moving on. Groups of states that reach each other
are solved one at a time, each after those that it leads to, so that most systems are small.

At γ = 1, a class of states that is never left is worth 0 if it pays nothing, ±inf by the sign of
its long-run mean reward, and NaN if rewards that are not all zero average zero.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ..kernels.exact import graph
from ..kernels.exact.chain import mix
from ..kernels.exact.linear import System, solve_components
from ..kernels.exact.model import Flags, Floats, Indices, Model, States
from ..mdp.draft import offsets_of
from .linear import Solver
from .model import make_model, n_states, paying

# Batches of chains are built with about this many entries, to bound the memory.
_BATCH_ENTRIES = 2_000_000


class Components(NamedTuple):
    """Component c holds `members[bounds[c]:bounds[c + 1]]`, and leads only to lower labels."""

    label: Indices
    members: Indices
    bounds: Indices


class Chain:
    """Markov chains side by side, one block of states for each of a batch of policies."""

    def __init__(self, model: Model, weights: Floats, roots: Indices | None = None) -> None:
        self.largest_block = n_states(model)
        self.model, self.first_state = following(model, weights, roots)
        label = strong_components(self.model.offsets, self.model.next_state)
        members, bounds = np.argsort(label, kind="stable"), offsets_of(np.bincount(label))
        self._components = Components(label, members, bounds)
        self._closed = np.ones(len(bounds) - 1, bool)
        self._endless = np.zeros_like(self._closed)
        # SciPy numbers components as its search finishes them, but does not promise to.
        if not graph.mark_endless(self.model, label, members, self._closed, self._endless):
            raise RuntimeError(
                "this SciPy numbers strong components in an order that fasttd cannot use"
            )
        self._solvers: defaultdict[int, Solver] = defaultdict(Solver)

    @classmethod
    def of_pairs(cls, model: Model, policy: Indices) -> "Chain":
        weights = np.zeros((1, len(model.reward)))
        weights[0, policy] = 1
        return cls(model, weights)

    def places_of(self, roots: Indices) -> Indices:
        """Where each block has the `roots` that the chain was built from, as (block, root)."""
        return self.first_state[:-1, None] + np.arange(len(roots))

    @property
    def label(self) -> Indices:
        """Each state's strongly connected component."""
        return self._components.label

    @property
    def trapped(self) -> Flags:
        """The states of the classes that are never left."""
        return self._closed[self._components.label]

    @property
    def endless(self) -> Flags:
        """The states with a positive chance of never terminating."""
        return self._endless[self._components.label]

    def values(
        self, reward: Floats | None = None, method: str = "auto", tolerance: float = 0.0
    ) -> Floats:
        """Solve to within `tolerance` or rounding, for the chain's own rewards or for others."""
        model = self.model if reward is None else paying(self.model, reward)
        _, members, bounds = self._components
        sizes = np.diff(bounds)
        if tolerance:  # Errors add up along a path through the components.
            tolerance /= max(1, min(int(np.sum(sizes > 1)), self.largest_block))
        capacity, n_entries = sizes.max(), len(model.next_state)
        system = System(
            np.empty(capacity + 1, np.int64),
            np.empty(n_entries, np.uint32),
            *(np.empty(length) for length in (n_entries, capacity, capacity)),
        )
        v, local = np.empty(len(members)), np.empty_like(members)
        may_iterate, settings = method != "linear_solve", (method != "iteration", tolerance)
        # Sweeps that were too slow for one set of rewards will be for the next.
        sweep = may_iterate and not any(solver.factors for solver in self._solvers.values())
        done = 0
        while done < len(sizes):
            done, hard = solve_components(
                model, *self._components, self._closed, system, local, done, sweep, *settings, v
            )
            if hard:
                part, solver = _trimmed(system, sizes[done]), self._solvers[done]
                solution = (
                    solver(part, may_iterate, *settings) if part.leak.any() else _long_run(part)
                )
                v[members[bounds[done] : bounds[done + 1]]] = solution
                if sizes[done] < len(members) / 4:  # Keep at most a few sets of factors.
                    del self._solvers[done]
                done += 1
        return v


def following(model: Model, weights: Floats, roots: Indices | None = None) -> tuple[Model, Indices]:
    """Follow each row of `weights`, the probability of every pair, from `roots` or everywhere.

    Gives a chain with a block for each row, which lists the roots first, and where blocks begin.
    """
    n, count = n_states(model), len(weights)
    first_state = np.empty(count + 1, np.int64)
    # These have room for the worst case, but memory is taken only as they are written.
    offsets = np.empty(count * n + 1, np.int64)
    next_state = np.empty(count * len(model.next_state), np.uint32)
    probability = np.empty(len(next_state))
    reward, ending = np.empty((2, count * n))
    roots = np.arange(n) if roots is None else roots
    mix(model, weights, roots, first_state, offsets, next_state, probability, reward, ending)
    size = first_state[-1]
    moves = offsets[: size + 1], next_state[: offsets[size]], probability[: offsets[size]]
    chain = make_model(np.arange(size + 1), *moves, reward[:size], ending[:size], model.gamma)
    return chain, first_state


def batch_size(model: Model) -> int:
    """How many policies to put in one chain."""
    return max(1, _BATCH_ENTRIES // (len(model.next_state) + len(model.reward)))


def strong_components(offsets: Indices, next_state: States, repeats: bool = False) -> Indices:
    """Label the states that reach each other, in a graph whose rows may have `repeats`."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    n = len(offsets) - 1
    rows = np.ones(len(next_state)), next_state.astype(np.int32), offsets.astype(np.int32)
    moves = csr_array(rows, shape=(n, n))
    if repeats:  # SciPy's searches are not safe with them.
        moves.sum_duplicates()
    return connected_components(moves, connection="strong")[1].astype(np.int64)


def _trimmed(system: System, size: int) -> System:
    offsets, column, weight, reward, leak = system
    end = offsets[size]
    return System(offsets[: size + 1], column[:end], weight[:end], reward[:size], leak[:size])


def _long_run(system: System) -> float:
    """The value of a closed class, from the mean reward between two visits to one of its states."""
    offsets, column, weight, reward, _ = system
    home = np.bincount(column, weight).argmax()
    goes_on = column != home
    leak = np.add.reduceat(weight * ~goes_on, offsets[:-1])
    trip = System(
        offsets_of(np.add.reduceat(goes_on, offsets[:-1], dtype=np.int64)),
        column[goes_on],
        weight[goes_on],
        reward,
        leak,
    )
    solver = Solver()
    total, magnitude = (solver(trip._replace(reward=r))[home] for r in (reward, abs(reward)))
    return float(np.copysign(np.inf, total)) if abs(total) > 1e-13 * magnitude else np.nan
