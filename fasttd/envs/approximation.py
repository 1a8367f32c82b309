"""The problems on which Sutton and Barto ("S&B") study approximate values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import checks
from ..mdp.mdp import MDP


def long_walk(
    n_states: int = 1000, reach: int = 100, *, gamma: float = 1.0, max_steps: int | None = None
) -> MDP:
    """S&B Example 9.1. From the middle of a row, jump 1 to `reach` states left or right at random.

    Jumping off the left end pays -1, and off the right end 1.
    """
    n_states = checks.whole("n_states", n_states, 1, 2**31 - 1)
    reach = checks.whole("reach", reach, 1, 2**30)
    checks.fits_in_memory("this walk", 150 * n_states * reach, "lower n_states or reach")
    landing = np.arange(n_states)[:, None, None] + np.r_[-reach:0, 1 : reach + 1]
    off_end = np.sign(landing // n_states)
    return MDP(
        landing.clip(0, n_states - 1),
        off_end,
        probability=0.5 / reach,
        terminated=off_end != 0,
        start=(n_states - 1) // 2,
        gamma=gamma,
        max_steps=max_steps,
    )


def baird(*, gamma: float = 0.99, max_steps: int | None = None) -> MDP:
    """Baird's counterexample, S&B Figure 11.1, which starts anywhere, never ends and pays nothing.

    "dashed" goes to one of the first six states at random, and "solid" to the seventh.
    """
    return MDP(
        np.tile([range(6), [6] * 6], (7, 1, 1)),
        0,
        probability=1 / 6,
        start=np.full(7, 1 / 7),
        gamma=gamma,
        max_steps=max_steps,
        action_labels=["dashed", "solid"],
    )


def baird_settings() -> dict[str, NDArray[Any]]:
    """The arguments of `predict` with which off-policy TD diverges on `baird()`."""
    features = np.zeros((7, 8))
    features[:, :7] = np.diag([2, 2, 2, 2, 2, 2, 1])
    features[:, 7] = [1, 1, 1, 1, 1, 1, 2]
    return {
        "policy": np.tile([0.0, 1.0], (7, 1)),
        "behaviour_policy": np.tile([6 / 7, 1 / 7], (7, 1)),
        "features": features,
        "initial_weights": np.array([1.0, 1, 1, 1, 1, 1, 10, 1]),
    }


def mountain_car(resolution: int = 101, *, gamma: float = 1.0, max_steps: int | None = None) -> MDP:
    """S&B Example 10.1, on a grid of `resolution` positions by as many velocities.

    A state's label is its (position, velocity). A step follows the book's equations and costs 1.
    The car then goes to one of the four grid points around it, with the chances that keep its mean.
    """
    resolution = checks.whole("resolution", resolution, 2, 2**14)
    checks.fits_in_memory("this grid", 2000 * resolution**2, "lower the resolution")
    positions, velocities = np.linspace(-1.2, 0.5, resolution), np.linspace(-0.07, 0.07, resolution)
    points = np.stack(np.meshgrid(positions, velocities, indexing="ij"), -1).reshape(-1, 2)

    def corners(position: Any, velocity: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        rows, row_chances = _neighbours(position, positions)
        columns, column_chances = _neighbours(velocity, velocities)
        states = rows[..., :, None] * resolution + columns[..., None, :]
        chances = row_chances[..., :, None] * column_chances[..., None, :]
        return states.reshape(*position.shape, 4), chances.reshape(*position.shape, 4)

    position, velocity = points[:, :1], points[:, 1:]
    velocity = (velocity + 0.001 * np.arange(-1, 2) - 0.0025 * np.cos(3 * position)).clip(
        -0.07, 0.07
    )
    position = (position + velocity).clip(-1.2, 0.5)
    next_state, probability = corners(position, np.where(position == -1.2, 0, velocity))
    # At rest, and anywhere from -0.6 to -0.4.
    starts, chances = corners(-0.6 + 0.2 * (np.arange(1000) + 0.5) / 1000, np.zeros(1000))
    return MDP(
        next_state,
        -1,
        probability=probability,
        terminated=position == 0.5,
        start=np.bincount(starts.ravel(), chances.ravel() / 1000, len(points)),
        gamma=gamma,
        max_steps=max_steps,
        state_labels=points.round(6) + 0.0,  # Adding 0 turns -0 into 0.
        action_labels=["reverse", "coast", "forward"],
    )


def _neighbours(x: NDArray[Any], grid: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The grid's points on each side of `x`, and the weights of linear interpolation."""
    # Rounding makes a place that is on the grid exactly so.
    place = np.interp(x, grid, np.arange(len(grid))).round(9)
    below = np.minimum(place.astype(int), len(grid) - 2)
    return np.stack([below, below + 1], -1), np.stack([1 - (place - below), place - below], -1)
