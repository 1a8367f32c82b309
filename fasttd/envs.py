"""Textbook problems. "S&B" is Sutton and Barto, Reinforcement Learning: An Introduction, 2nd ed.

>>> cliff_walking()
<MDP: 48 states on a 4 x 12 grid, 4 actions, 192 outcomes, gamma=1>
"""

import numpy as np
from numpy.typing import NDArray

from . import checks
from .mdp.draft import check_size
from .mdp.grid import COMPASS, Grid
from .mdp.grid_world import read_grid
from .mdp.mdp import MDP, from_draft

__all__ = [
    "cliff_walking",
    "dyna_maze",
    "gambler",
    "garnet",
    "gridworld_4x4",
    "gridworld_5x5",
    "maximisation_bias",
    "random_walk",
    "slippery_corridor",
    "windy_gridworld",
]

_DIAGONALS = {"up-right": (-1, 1), "down-right": (1, 1), "down-left": (1, -1), "up-left": (-1, -1)}


def cliff_walking(*, gamma: float = 1.0, max_steps: int | None = None) -> MDP:
    """S&B Example 6.6. A move costs 1; a fall costs 100 and returns to the start."""
    rows = """
        ............
        ............
        ............
        SCCCCCCCCCCG
    """
    return from_draft(read_grid(rows), gamma, max_steps)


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


def windy_gridworld(
    king_moves: bool = False,
    stochastic_wind: bool = False,
    *,
    gamma: float = 1.0,
    max_steps: int | None = None,
) -> MDP:
    """S&B Example 6.5. A move costs 1, and the wind of the column that it leaves blows it upward.

    `king_moves` adds the diagonals (Exercise 6.9). With `stochastic_wind`, a wind is one cell
    weaker a third of the time and one stronger another third; calm stays calm (Exercise 6.10).
    """
    moves = COMPASS | _DIAGONALS if checks.switch("king_moves", king_moves) else COMPASS
    gusts = [-1, 0, 1] if checks.switch("stochastic_wind", stochastic_wind) else [0]
    calm = ("." * 10,) * 3
    grid = Grid((*calm, "S......G..", *calm), tuple(moves.values()))
    start, goal = 30, 37
    wind = np.array([0, 0, 0, 1, 1, 1, 2, 2, 1, 0])
    winds = [wind + gust * (wind > 0) for gust in gusts]
    next_state = np.transpose(
        [[grid.shifted(down - lift, right) for down, right in grid.moves] for lift in winds]
    )
    next_state[goal] = goal
    return MDP(
        next_state,
        np.where(grid.letters == "G", 0, -1)[:, None],
        probability=1 / len(gusts),
        terminated=next_state == goal,
        start=start,
        gamma=gamma,
        max_steps=max_steps,
        action_labels=list(moves),
        grid=grid,
    )


def gridworld_5x5(*, gamma: float = 0.9, max_steps: int | None = None) -> MDP:
    """S&B Example 3.5, which starts anywhere and never ends.

    Any move from A pays 10 and jumps to the foot of its column; one from B pays 5 and jumps two
    cells down. Walking into an edge costs 1.
    """
    grid = Grid((".A.B.", ".....", ".....", ".....", "....."))
    next_state = np.transpose([grid.shifted(*move) for move in grid.moves])
    reward = np.where(next_state == np.arange(25)[:, None], -1, 0)
    next_state[1], reward[1] = 21, 10
    next_state[3], reward[3] = 13, 5
    return MDP(
        next_state,
        reward,
        start=np.full(25, 1 / 25),
        gamma=gamma,
        max_steps=max_steps,
        action_labels=list(COMPASS),
        grid=grid,
    )


def gridworld_4x4(*, gamma: float = 1.0, max_steps: int | None = None) -> MDP:
    """S&B Example 4.1. Start anywhere and reach one of two corners, at a cost of 1 a move."""
    return from_draft(read_grid(["GSSS", "SSSS", "SSSS", "SSSG"]), gamma, max_steps)


def gambler(
    heads: float = 0.4, goal: int = 100, *, gamma: float = 1.0, max_steps: int | None = None
) -> MDP:
    """S&B Example 4.3. The state is the capital, which starts at half the goal.

    The action is a stake, from 0 to what the gambler has or still lacks, won with probability
    `heads`. Reaching `goal` pays 1, and ruin pays 0.
    """
    heads, goal = checks.number("heads", heads, 0, 1), checks.whole("goal", goal, 2)
    check_size(goal + 1, goal // 2 + 1)
    checks.fits_in_memory("this gambler", 30 * goal**2, "lower the goal")
    capital, stake = np.ogrid[: goal + 1, : goal // 2 + 1]
    next_state = np.stack([capital + stake, capital - stake], axis=2)
    return MDP(
        next_state,
        (next_state == goal) & (stake > 0)[:, :, None],
        probability=[heads, 1 - heads],
        terminated=(next_state == 0) | (next_state == goal),
        legal=stake <= np.minimum(capital, goal - capital),
        start=goal // 2,
        gamma=gamma,
        max_steps=max_steps,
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


def maximisation_bias(
    n_actions: int = 10, *, gamma: float = 1.0, max_steps: int | None = None
) -> MDP:
    """S&B Example 6.7. In A, action 0 goes left to B and action 1 goes right and ends; both pay 0.

    Each of B's `n_actions` ends the episode, with a reward drawn from N(-0.1, 1).
    """
    n_actions = checks.whole("n_actions", n_actions, 1, 2**20)
    action = np.arange(max(n_actions, 2))
    return MDP(
        [action == 0, np.ones_like(action)],
        [[0.0], [-0.1]],
        reward_sd=[[0], [1]],
        terminated=[action > 0, action >= 0],
        legal=[action < 2, action < n_actions],
        gamma=gamma,
        max_steps=max_steps,
        state_labels=["A", "B"],
    )


def dyna_maze(*, gamma: float = 0.95, max_steps: int | None = None) -> MDP:
    """S&B Example 8.1. Reaching the goal pays 1, and other moves pay 0."""
    rows = """
        .......#G
        ..#....#.
        S.#....#.
        ..#......
        .....#...
        .........
    """
    return from_draft(read_grid(rows, rewards={".": 0, "G": 1}), gamma, max_steps)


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
