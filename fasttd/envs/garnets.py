"""Random MDPs."""

import numpy as np
from numpy.typing import NDArray

from .. import checks
from ..mdp.draft import check_size
from ..mdp.mdp import MDP


def garnet(
    n_states: int = 100,
    n_actions: int = 4,
    branching: int = 5,
    seed: int = 0,
    *,
    gamma: float = 0.99,
    max_steps: int | None = None,
) -> MDP:
    """A random MDP, which starts anywhere and never ends.

    Each state and action has `branching` distinct successors, whose probabilities are a uniformly
    random partition of 1, and a reward drawn once from N(0, 1).
    """
    shape = checks.whole("n_states", n_states), checks.whole("n_actions", n_actions)
    check_size(*shape)
    branching = checks.whole("branching", branching, 1, shape[0])
    checks.fits_in_memory("this Garnet", 40 * shape[0] * shape[1] * branching, "make it smaller")
    rng = np.random.default_rng(checks.whole("seed", seed, 0))
    return MDP(
        _subsets(rng, shape[0], shape[0] * shape[1], branching).reshape(*shape, branching),
        rng.standard_normal(shape),
        probability=rng.dirichlet(np.ones(branching), shape),
        start=np.full(shape[0], 1 / shape[0]),
        gamma=gamma,
        max_steps=max_steps,
    )


def _subsets(rng: np.random.Generator, n_items: int, n_rows: int, size: int) -> NDArray[np.int32]:
    """Draw `size` distinct items for each row, every subset being equally likely."""
    if 4 * size > n_items:
        items = np.tile(np.arange(n_items, dtype=np.int32), (n_rows, 1))
        return np.sort(rng.permuted(items, axis=1, out=items)[:, :size])
    # Shuffling would cost states x states here, and repeats are rare enough to draw again.
    rows = rng.integers(n_items, size=(n_rows, size), dtype=np.int32)
    pending = np.arange(n_rows)
    while len(pending):
        drawn = np.sort(rows[pending])
        row, column = np.nonzero(drawn[:, 1:] == drawn[:, :-1])
        drawn[row, column] = rng.integers(n_items, size=len(row))
        rows[pending] = drawn
        pending = pending[np.unique(row)]
    return rows
