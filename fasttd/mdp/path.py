"""The path that a table of action values takes from the start, and its picture in text."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..words import counted
from .mdp import MDP

_ARROWS = {(-1, 0): "^", (0, 1): ">", (1, 0): "v", (0, -1): "<", (0, 0): "o"}
_LISTED = 20


class GreedyPath(NamedTuple):
    """`actions[i]` leads from `states[i]` to `states[i + 1]`, and pays `rewards[i]` on average.

    Either the last step `ends` the episode, or it returns to a state already on the path.
    """

    states: tuple[int, ...]
    actions: tuple[int, ...]
    rewards: tuple[float, ...]
    ends: bool


def greedy_path(env: MDP, q: ArrayLike) -> GreedyPath:
    """Follow the best legal action and its likeliest outcome, from the likeliest start.

    `q` is (state, action) values, or a policy's probabilities. Staying put counts as an outcome
    only where there is no other, and a tie goes to what does not close a loop.

    >>> from fasttd.envs import slippery_corridor
    >>> greedy_path(slippery_corridor(3), [[0, 1]] * 3)
    GreedyPath(states=(0, 1, 2), actions=(1, 1), rewards=(-1.0, -1.0), ends=True)
    """
    table = checks.numbers("q", q).astype(float)
    if table.shape != env.legal.shape:
        raise ValueError(
            f"q must have shape (state, action) = {env.legal.shape}, not {table.shape}"
        )
    table[np.isnan(table)] = -np.inf
    states, actions, rewards = [int(env.start.argmax())], [], []
    seen = set(states)
    while True:
        values, legal = table[states[-1]], env.legal[states[-1]]
        best = np.flatnonzero(legal & (values == values[legal].max())).tolist()
        steps = [_likeliest(env, states[-1], action, seen) for action in best]
        step = min(steps, key=lambda step: step.loops)
        states.append(step.state)
        actions.append(step.action)
        rewards.append(step.reward)
        if step.ends or step.loops:
            return GreedyPath(tuple(states), tuple(actions), tuple(rewards), step.ends)
        seen.add(step.state)


def draw_path(env: MDP, path: GreedyPath) -> str:
    """Draw the actions as arrows on the grid, or list the states; then say how it stops.

    >>> from fasttd.envs import slippery_corridor
    >>> env = slippery_corridor(3)
    >>> print(draw_path(env, greedy_path(env, [[0, 1]] * 3)))
    > > G
    ends after 2 steps, with return -2
    by the likeliest outcomes
    """
    if env.grid is None:
        names = [str(label) for label in env.coords["state"][list(path.states)]]
        if path.ends:
            names[-1] = "end"
        if len(names) > _LISTED:
            names[_LISTED // 2 : -_LISTED // 2] = ["..."]
        picture = " -> ".join(names)
    else:
        letters = env.grid.letters
        for state, action in zip(path.states, path.actions, strict=False):
            down, right = env.grid.moves[action]
            letters[state] = _ARROWS.get((down, right), "\\" if down * right > 0 else "/")
        picture = "\n".join(" ".join(row) for row in letters.reshape(env.grid.shape).tolist())
    steps = counted(len(path.actions), "step")
    ending = f"ends after {steps}, with return {sum(path.rewards):.6g}"
    lines = [picture, ending if path.ends else f"loops after {steps}"]
    pairs = np.ravel_multi_index((path.states[:-1], path.actions), env.legal.shape)
    if (env.outcomes.offsets[pairs + 1] - env.outcomes.offsets[pairs] > 1).any():
        lines.append("by the likeliest outcomes")
    return "\n".join(lines)


class _Step(NamedTuple):
    action: int
    state: int
    reward: float
    ends: bool
    loops: bool


def _likeliest(env: MDP, state: int, action: int, seen: set[int]) -> _Step:
    outcomes = env.outcomes
    span = outcomes.span(state * env.n_actions + action)
    weights: dict[tuple[int, bool], float] = defaultdict(float)
    paid: dict[tuple[int, bool], float] = defaultdict(float)
    for i in range(span.start, span.stop):
        arrival = int(outcomes.next_state[i]), bool(outcomes.terminated[i])
        weights[arrival] += float(outcomes.probability[i])
        paid[arrival] += float(outcomes.probability[i] * outcomes.reward[i])
    steps = [
        _Step(action, to, paid[to, ends] / weight, ends, to in seen and not ends)
        for (to, ends), weight in weights.items()
    ]

    def rank(step: _Step) -> tuple[bool, float, bool, float]:
        leaves = step.ends or step.state != state
        # Round, so that 1 / 3 and 1 - 2 / 3 tie.
        return leaves, round(weights[step.state, step.ends], 12), not step.loops, step.reward

    return max(steps, key=rank)
