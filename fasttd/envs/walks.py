"""Problems whose states lie along a line, or in rows that follow one another."""

from collections.abc import Iterator

import numpy as np

from .. import checks
from ..mdp.grid import COMPASS, Grid
from ..mdp.mdp import MDP


def slippery_corridor(
    length: int = 5, slip: float = 0.2, *, gamma: float = 1.0, max_steps: int | None = None
) -> MDP:
    """Walk from the left end of a row to the goal at its right end, at a cost of 1 a move.

    A move is reversed with probability `slip`.
    """
    length, slip = checks.whole("length", length, 2, 2**30 - 1), checks.number("slip", slip, 0, 1)
    checks.fits_in_memory("this corridor", 250 * length, "make it shorter")
    goal, cell = length - 1, np.arange(length)[:, None, None]
    next_state = np.where(cell == goal, goal, np.maximum(cell + np.array([[-1, 1], [1, -1]]), 0))
    return MDP(
        next_state,
        np.where(cell == goal, 0, -1),
        probability=[1 - slip, slip],
        terminated=next_state == goal,
        gamma=gamma,
        max_steps=max_steps,
        action_labels=["left", "right"],
        grid=Grid(("S" + "." * (length - 2) + "G",), (COMPASS["left"], COMPASS["right"])),
    )


def random_walk(
    n_states: int = 5,
    left_reward: float = 0,
    right_reward: float = 1,
    *,
    gamma: float = 1.0,
    max_steps: int | None = None,
) -> MDP:
    """S&B Example 6.2. From the middle of a row, the one action steps left or right at random.

    Stepping off an end finishes the walk with that end's reward. `random_walk(19, -1)` is
    Example 7.1.
    """
    n_states = checks.whole("n_states", n_states, 1, 2**31 - 1)
    checks.fits_in_memory("this walk", 150 * n_states, "lower n_states")
    pay = [checks.number("left_reward", left_reward), checks.number("right_reward", right_reward)]
    step = np.arange(n_states)[:, None, None] + np.array([-1, 1])
    off_end = (step < 0) | (step == n_states)
    return MDP(
        step.clip(0, n_states - 1),
        np.where(off_end, pay, 0),
        probability=0.5,
        terminated=off_end,
        start=n_states // 2,
        gamma=gamma,
        max_steps=max_steps,
    )


def river_swim(n_states: int = 6, *, gamma: float = 0.95, max_steps: int | None = None) -> MDP:
    """RiverSwim: a small sure reward at the left end, and a large one far upstream. It never ends.

    Going left always works, and pays 0.005 in the first state, which is the start. Going right
    gains a state with probability 0.35 and loses one with 0.05. It leaves the first state with
    probability 0.6, and in the last it pays 1 and is swept back with 0.4.
    """
    n_states = checks.whole("n_states", n_states, 2, 2**30 - 1)
    checks.fits_in_memory("this river", 300 * n_states, "lower n_states")
    back_stay_on = np.arange(n_states)[:, None, None] + np.array([[-1, 0, 1]] * 2)
    probability = np.tile([[1, 0, 0], [0.05, 0.6, 0.35]], (n_states, 1, 1))
    probability[0, 1], probability[-1, 1] = [0, 0.4, 0.6], [0.4, 0.6, 0]
    reward = np.zeros((n_states, 2))
    reward[0, 0], reward[-1, 1] = 0.005, 1
    return MDP(
        back_stay_on.clip(0),
        reward,
        probability=probability,
        gamma=gamma,
        max_steps=max_steps,
        action_labels=["left", "right"],
    )


def deep_sea(
    size: int = 10, seed: int | None = 0, *, gamma: float = 1.0, max_steps: int | None = None
) -> MDP:
    """DeepSea: sink through `size` rows, from the left edge, going left or right at each step.

    Going right costs 0.01 / `size`, and doing so every time pays 1, so the optimum is 0.99. A state
    is (row, column). `seed` draws which action goes right in each; with None, it is always 1.
    """
    size = checks.whole("size", size, 1, 1400)
    right = np.ones((size, size), int)
    if seed is not None:
        right = np.random.default_rng(checks.whole("seed", seed, 0)).integers(2, size=(size, size))

    def sink(cell: tuple[int, int], action: int) -> Iterator[tuple[float, object, float, bool]]:
        (row, column), goes_right = cell, bool(action == right[cell])
        reward = goes_right * ((column == size - 1) - 0.01 / size)
        below = row + 1, column + 1 if goes_right else max(column - 1, 0)
        yield (1, cell, reward, True) if row == size - 1 else (1, below, reward, False)

    return MDP.from_function(sink, (0, 0), [0, 1], gamma=gamma, max_steps=max_steps)
