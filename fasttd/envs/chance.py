"""Problems of bets, queues and noise."""

import math
from collections.abc import Iterator

import numpy as np

from .. import checks
from ..mdp.draft import check_size
from ..mdp.mdp import MDP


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


def access_control(
    servers: int = 10, freeing: float = 0.06, *, gamma: float = 1.0, max_steps: int | None = None
) -> MDP:
    """S&B Example 10.2, which never ends. A state is (free servers, the customer's priority).

    Priorities 1, 2, 4 and 8 are equally likely. Accepting pays the priority and takes a server, if
    one is free. Each busy server is then freed with probability `freeing`. All are free at first.
    """
    servers = checks.whole("servers", servers, 1, 200)
    freeing, priorities = checks.number("freeing", freeing, 0, 1), (1, 2, 4, 8)

    def serve(state: tuple[int, int], action: str) -> Iterator[tuple[float, object, float, bool]]:
        free, priority = state
        served = action == "accept" and free > 0
        busy = servers - free + served
        for freed in range(busy + 1):
            chance = math.comb(busy, freed) * freeing**freed * (1 - freeing) ** (busy - freed)
            for following in priorities:
                yield chance / 4, (servers - busy + freed, following), priority * served, False

    start = {(servers, priority): 1 / 4 for priority in priorities}
    return MDP.from_function(serve, start, ["reject", "accept"], gamma=gamma, max_steps=max_steps)
