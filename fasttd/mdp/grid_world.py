"""The dynamics of a grid world drawn as a map."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from .. import checks
from .arrays import read_arrays
from .draft import Draft, check_size, offsets_of
from .grid import COMPASS, Grid
from .grid_map import KEY, Legend, read_map
from .outcomes import Outcomes


def read_grid(
    text: str | Sequence[str],
    slip: float = 0,
    rewards: Mapping[str, float] | None = None,
    letter_kinds: Mapping[str, str] | None = None,
) -> Draft:
    """Build the world that `MDP.from_grid` describes."""
    slip, legend = checks.number("slip", slip, 0, 1), Legend(letter_kinds)
    pay = _rewards(rewards, legend)
    typed = Grid(read_map(text, legend))
    standard = str.maketrans(legend.meaning)
    grid = Grid(tuple(row.translate(standard) for row in typed.cells))
    letters = grid.letters
    if "S" not in letters:
        raise ValueError("the map has no start; mark one or more cells with S")
    check_size(len(letters), len(COMPASS))
    here = np.arange(len(letters), dtype=np.int32)[:, None]
    wall = letters == "#"
    final = (letters == "G") | (letters == "H")
    # NaN stands for a wall with no reward of its own, which pays that of the cell stayed in.
    on_entry = np.select([typed.letters == letter for letter in pay], list(pay.values()))

    aimed = np.stack([grid.shifted(*move) for move in grid.moves], axis=1)
    blocked = wall[aimed] | (aimed == here)
    idle = (final | wall)[:, None]
    landing = np.where(blocked | idle, here, aimed)
    reward = np.where(aimed == here, pay["edge"], on_entry[aimed])
    reward = np.where(np.isnan(reward), on_entry[here], reward)
    reward[idle[:, 0]] = 0

    # Each action's outcomes are the moves to its left, straight on and to its right.
    turns, weights = ([-1, 0, 1], [slip / 2, 1 - slip, slip / 2]) if slip else ([0], [1.0])
    taken = (np.arange(len(COMPASS))[:, None] + turns) % len(COMPASS)
    outcomes, legal = read_arrays(
        landing.take(taken, axis=1),
        reward.take(taken, axis=1),
        weights,
        idle[landing, 0].take(taken, axis=1),
    )
    start = (letters == "S") / np.count_nonzero(letters == "S")
    outcomes = _fall_to_start(outcomes, letters == "C", np.flatnonzero(start))
    return Draft(outcomes, legal, start, action_labels=tuple(COMPASS), grid=grid)


def _rewards(rewards: Mapping[str, float] | None, legend: Legend) -> dict[str, float]:
    """What entering a cell pays, for each letter of the legend and for the "edge"."""
    if not isinstance(rewards, Mapping | None):
        raise TypeError(f"rewards must map letters to rewards, as {{'G': 1}}, not {rewards!r:.80}")
    given: dict[str, float] = {}
    for key, value in (rewards or {}).items():
        if (letter := legend.spelling(str(key))) is None:
            raise ValueError(f"rewards has the unknown letter {key!r}; use {KEY}")
        reward = checks.number(f"rewards[{key!r}]", value)
        if given.setdefault(letter, reward) != reward:
            raise ValueError(f"rewards gives {key!r} cells both {given[letter]:g} and {reward:g}")
    # The reward of "G" is the default of all goals, unless the legend gives "G" another meaning.
    by_kind = {letter: pay for letter, pay in given.items() if legend.meaning[letter] == letter}
    defaults = dict.fromkeys(".SG", by_kind.get(".", -1.0)) | {"C": -100, "H": -100, "#": np.nan}
    by_kind = defaults | by_kind
    pay = {letter: given.get(letter, by_kind[kind]) for letter, kind in legend.meaning.items()}
    return pay | {"edge": by_kind["#"]}


def _fall_to_start(
    outcomes: Outcomes, cliff: NDArray[np.bool_], starts: NDArray[np.intp]
) -> Outcomes:
    """Replace each outcome that lands on the cliff by one for each start."""
    if not cliff.any():
        return outcomes
    falls = cliff[outcomes.next_state]
    if len(starts) == 1:
        return outcomes._replace(next_state=np.where(falls, starts[0], outcomes.next_state))
    copies = np.where(falls, len(starts), 1)
    checks.fits_in_memory("this map", 40.0 * copies.sum(), "each fall can lead to every S")
    next_state = outcomes.next_state.repeat(copies)
    next_state[falls.repeat(copies)] = np.tile(starts, np.count_nonzero(falls))
    return Outcomes(
        offsets_of(copies)[outcomes.offsets],
        next_state,
        (outcomes.probability / copies).repeat(copies),
        outcomes.reward.repeat(copies),
        outcomes.terminated.repeat(copies),
        None,
    )
