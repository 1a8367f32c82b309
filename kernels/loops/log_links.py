"""Follow each episode through a log in which several may be under way at once."""

import numpy as np
from numpy.typing import NDArray

from ..compile import compiled

Codes = NDArray[np.int64]


@compiled
def link_rows(
    labels: Codes,
    states: Codes,
    actions: Codes,
    next_states: Codes,
    ends: NDArray[np.bool_],
    labelled: bool,
    next_actions: Codes,
    continues: NDArray[np.bool_],
    episodes: Codes,
    latest: Codes,
) -> int:
    """Fill the last four arrays, and count the episodes.

    A row `continues` the `latest` one with its episode's label if it starts where that led, and
    then gives it a next action if it has none. `episodes` are numbered in the order that they
    begin. A row that continues none begins one, as where logs that reuse labels have been joined,
    unless the log is `labelled` and it comes straight after a row of its episode.
    """
    n_episodes = 0
    for row in range(len(states)):
        before = latest[labels[row]]
        latest[labels[row]] = row
        goes_on = before >= 0 and not ends[before]
        continues[row] = goes_on and next_states[before] == states[row]
        if continues[row] and next_actions[before] < 0:
            next_actions[before] = actions[row]
        if continues[row] or (labelled and goes_on and before == row - 1):
            episodes[row] = episodes[before]
        else:
            episodes[row] = n_episodes
            n_episodes += 1
    return n_episodes
