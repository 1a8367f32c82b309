"""Grid worlds."""

import numpy as np

from .. import checks
from ..mdp.grid import COMPASS, Grid
from ..mdp.grid_world import read_grid
from ..mdp.mdp import MDP, from_draft

_DIAGONALS = {"up-right": (-1, 1), "down-right": (1, 1), "down-left": (1, -1), "up-left": (-1, -1)}


def cliff_walking(slip: float = 0, *, gamma: float = 1.0, max_steps: int | None = None) -> MDP:
    """S&B Example 6.6. A move costs 1; a fall costs 100 and returns to the start.

    With probability `slip` a move turns left or right instead. Gymnasium's slippery cliff has 2/3.
    """
    rows = """
        ............
        ............
        ............
        SCCCCCCCCCCG
    """
    return from_draft(read_grid(rows, slip), gamma, max_steps)


def windy_gridworld(
    king_moves: bool = False,
    stochastic_wind: bool = False,
    slip: float = 0,
    *,
    gamma: float = 1.0,
    max_steps: int | None = None,
) -> MDP:
    """S&B Example 6.5. A move costs 1, and the wind of the column that it leaves blows it upward.

    `king_moves` adds the diagonals (Exercise 6.9). With `stochastic_wind`, a wind is one cell
    weaker a third of the time and one stronger another third; calm stays calm (Exercise 6.10).
    With probability `slip`, a move goes instead to any of the eight neighbours, without wind.
    """
    moves = COMPASS | _DIAGONALS if checks.switch("king_moves", king_moves) else COMPASS
    gusts = [-1, 0, 1] if checks.switch("stochastic_wind", stochastic_wind) else [0]
    slip = checks.number("slip", slip, 0, 1)
    calm = ("." * 10,) * 3
    grid = Grid((*calm, "S......G..", *calm), tuple(moves.values()))
    start, goal = 30, 37
    wind = np.array([0, 0, 0, 1, 1, 1, 2, 2, 1, 0])
    winds = [wind + gust * (wind > 0) for gust in gusts]
    blown = [[grid.shifted(down - lift, right) for down, right in grid.moves] for lift in winds]
    astray = [[grid.shifted(*move)] * len(moves) for move in (COMPASS | _DIAGONALS).values()]
    next_state = np.transpose(blown + astray)
    next_state[goal] = goal
    return MDP(
        next_state,
        np.where(grid.letters == "G", 0, -1)[:, None],
        probability=[(1 - slip) / len(gusts)] * len(gusts) + [slip / 8] * 8,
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


def blocking_maze(at: int = 1000, *, gamma: float = 0.95, max_steps: int | None = None) -> MDP:
    """S&B Example 8.2. After `at` steps the gap in the wall moves from the right to the left."""
    return _changing_maze(["########.", ".########"], at, gamma, max_steps)


def shortcut_maze(at: int = 3000, *, gamma: float = 0.95, max_steps: int | None = None) -> MDP:
    """S&B Example 8.3. After `at` steps a second gap opens on the right, on a shorter way."""
    return _changing_maze([".########", ".#######."], at, gamma, max_steps)


def _changing_maze(walls: list[str], at: int, gamma: float, max_steps: int | None) -> MDP:
    floor = "." * 9
    maps = [["........G", floor, floor, wall, floor, "...S....."] for wall in walls]
    drafts = [read_grid(rows, rewards={".": 0, "G": 1}) for rows in maps]
    return MDP.switching([from_draft(draft, gamma, max_steps) for draft in drafts], at)
