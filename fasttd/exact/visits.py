"""The on-policy distribution: the long-run share of a run's steps that leave each state.

A run starts again whenever an episode ends or is cut. If every episode ends, the shares are those
of one episode's expected visits, undiscounted. If a run can enter a class of states that it never
leaves, then in time it does, and the shares are the stationary distributions of such classes,
each weighted by the chance of entering it.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import bicgstab

from ..kernels.exact.model import Floats
from ..mdp.mdp import MDP, reach
from .factors import ALWAYS_QUICK, factorised
from .model import model_of, transitions

type Sparse = Any  # SciPy's stubs cannot tell that a product with an array is an array.

NEGLIGIBLE = 1e-15

_KRYLOV_STEPS = 200


class Moves(NamedTuple):
    """One step of a policy: the chances of going on to each state, of ending, and the reward."""

    onward: Sparse
    ending: Floats
    reward: Floats


def moves_of(env: MDP, policy: Floats) -> Moves:
    model, places = model_of(env, env.gamma)
    rows = policy.ravel()[places], np.arange(len(places)), model.first_pair
    choice: Sparse = sparse.csr_array(rows, shape=(env.n_states, len(places)), copy=True)
    onward = choice @ transitions(model)
    onward.eliminate_zeros()
    return Moves(onward, choice @ model.ending, choice @ model.reward)


def on_policy_distribution(env: MDP, policy: Floats, max_steps: int | None) -> Floats:
    """Give the shares for (state, action) probabilities. They total one."""
    onward, ending, _ = moves_of(env, policy)
    if max_steps is None:
        reached = np.flatnonzero(reach(env, policy > 0)[0])
        visits = np.zeros(env.n_states)
        visits[reached] = _long_run(
            onward[reached][:, reached], ending[reached], env.start[reached]
        )
    else:
        visits = visits_within(onward, env.start, max_steps)[0]
    shares: Floats = visits / visits.sum()
    return shares


def visits_within(onward: Sparse, start: Floats, n_steps: int) -> tuple[Floats, Floats]:
    """Give the expected visits in `n_steps`, and the chance of being in each state after them."""
    inward, total, now, done = onward.T.tocsr(), np.zeros(len(start)), start, 0
    # Once the chances repeat, whole periods are skipped. Brent's method notices the repeat.
    earlier, since, period = now, np.zeros(len(start)), 0
    while done < n_steps and now.sum() * (n_steps - done) > NEGLIGIBLE:
        total, since, now = total + now, since + now, inward @ now
        done, period = done + 1, period + 1
        if np.abs(now - earlier).sum() <= NEGLIGIBLE * now.sum():
            repeats = (n_steps - done) // period
            total, done = total + repeats * since, done + repeats * period
        if done & (done - 1) == 0:
            earlier, since, period = now, np.zeros(len(start)), 0
    return total, now


def geometric_sum(matrix: Sparse) -> Callable[[Floats], Floats]:
    """Give a function from y, a vector or columns, to y + M y + M² y + ..., which must converge.

    A Krylov method suits a chain that mixes fast, whose factors would be dense. Sparse LU takes
    over for good if that fails, as it does on a chain that mixes slowly.
    """
    system = (sparse.eye_array(matrix.shape[0]) - matrix).tocsr()
    factors = cache(lambda: factorised(system))
    iterate = matrix.shape[0] > ALWAYS_QUICK

    def of_vector(y: Floats) -> Floats:
        nonlocal iterate
        if iterate and y.any():
            with np.errstate(all="ignore"):
                # A start at zero breaks down where y is sparse.
                guess = np.full(len(y), np.abs(y).mean())
                x = bicgstab(system, y, guess, rtol=1e-13, maxiter=_KRYLOV_STEPS)[0]
                if np.abs(system @ x - y).sum() <= 1e-13 * np.abs(x).sum() < np.inf:
                    return np.asarray(x, float)
            iterate = False
        return np.asarray(factors()(y), float) if y.any() else y

    return lambda y: np.apply_along_axis(of_vector, 0, y)


def _long_run(onward: Sparse, ending: Floats, start: Floats) -> Floats:
    """The shares, up to a factor, for a chain all of whose states are reached."""
    n_classes, label = connected_components(onward, connection="strong")
    source, destination = (label[states] for states in onward.nonzero())
    closed = np.ones(n_classes, bool)
    closed[source[source != destination]] = closed[label[ending > 0]] = False
    passing, kept = np.flatnonzero(~closed[label]), np.flatnonzero(closed[label])
    inward, visits = onward.T.tocsr(), np.zeros(len(start))
    if len(passing):
        visits[passing] = geometric_sum(inward[passing][:, passing])(start[passing]).clip(0)
    if not len(kept):
        return visits
    entering = np.bincount(label[kept], (start + inward @ visits)[kept])
    visits[passing] = 0
    visits[kept] = entering[label[kept]] * _stationary(inward[kept][:, kept], label[kept])
    return visits


def _stationary(inward: Sparse, label: np.typing.NDArray[np.integer]) -> Floats:
    """Each closed class's distribution, from the visits between two returns to a home state."""
    # The home must be visited often, or the other states' visits could overflow.
    guess = np.ones(len(label))
    for _ in range(100):
        guess = (guess + inward @ guess) / 2
    order = np.argsort(-guess)
    home = np.zeros(len(label))
    home[order[np.unique(label[order], return_index=True)[1]]] = 1
    visits = geometric_sum((sparse.diags_array(1 - home) @ inward).tocsr())(home).clip(0)
    shares: Floats = visits / np.bincount(label, visits)[label]
    return shares
