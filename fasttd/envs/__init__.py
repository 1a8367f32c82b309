"""Textbook problems. "S&B" is Sutton and Barto, Reinforcement Learning: An Introduction, 2nd ed.

>>> cliff_walking()
<MDP: 48 states on a 4 x 12 grid, 4 actions, 192 outcomes, gamma=1>
"""

from .approximation import baird, long_walk, mountain_car
from .approximation import baird_settings as baird_settings
from .cards import blackjack
from .chance import access_control, gambler, maximisation_bias
from .garnets import garnet
from .grids import (
    blocking_maze,
    cliff_walking,
    dyna_maze,
    gridworld_4x4,
    gridworld_5x5,
    shortcut_maze,
    windy_gridworld,
)
from .walks import deep_sea, random_walk, river_swim, slippery_corridor

__all__ = [
    "access_control",
    "baird",
    "blackjack",
    "blocking_maze",
    "cliff_walking",
    "deep_sea",
    "dyna_maze",
    "gambler",
    "garnet",
    "gridworld_4x4",
    "gridworld_5x5",
    "long_walk",
    "maximisation_bias",
    "mountain_car",
    "random_walk",
    "river_swim",
    "shortcut_maze",
    "slippery_corridor",
    "windy_gridworld",
]
