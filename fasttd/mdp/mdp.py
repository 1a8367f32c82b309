"""A finite Markov decision process."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import checks
from ..words import counted
from .arrays import read_arrays
from .axes import Axes
from .draft import Draft, Labels, checked_outcomes, checked_start, refuse_dead_ends
from .function import Actions, OutcomeFunction, search
from .grid import Grid
from .grid_world import read_grid
from .gymnasium_import import read_gymnasium
from .labels import coordinate
from .outcomes import Outcomes
from .switching import Frame, checked_steps, refuse_other_frames, shared_default

if TYPE_CHECKING:
    from .gymnasium_export import MDPEnv


class MDP:
    """A finite Markov decision process, immutable and validated once.

    The arrays are (state, action) for a deterministic problem, or (state, action, outcome) with
    `probability`. An outcome is a next state, a reward with Gaussian noise of `reward_sd`, and
    whether it ends the episode. One value, or one for each (state, action), serves every outcome.
    Entries under an action that is not `legal`, or with a probability of zero, are ignored.

    `start` is a state or a distribution. `gamma` is the default of every call on this environment,
    and `max_steps` of every learning call. Labels become the coordinates of results.

    >>> MDP([[0, 1], [0, 1]], reward=-1, terminated=[[False, False], [False, True]], gamma=0.9)
    <MDP: 2 states, 2 actions, 4 outcomes, gamma=0.9>
    """

    outcomes: Outcomes
    legal: NDArray[np.bool_]
    start: NDArray[np.float64]
    gamma: float
    max_steps: int | None
    n_states: int
    n_actions: int
    state_labels: Labels
    action_labels: Labels
    grid: Grid | None
    switch_steps: tuple[int, ...] = ()
    _phases: tuple["MDP", ...] = ()
    _states: NDArray[Any]
    _actions: NDArray[Any]

    def __init__(
        self,
        next_state: ArrayLike,
        reward: ArrayLike,
        *,
        probability: ArrayLike | None = None,
        terminated: ArrayLike | None = None,
        start: ArrayLike = 0,
        legal: ArrayLike | None = None,
        reward_sd: ArrayLike | None = None,
        gamma: float = 1.0,
        max_steps: int | None = None,
        state_labels: Iterable[object] | None = None,
        action_labels: Iterable[object] | None = None,
        grid: Grid | None = None,
    ) -> None:
        defaults = _defaults(gamma, max_steps)
        axes = Axes(state_labels, action_labels)
        outcomes, mask = read_arrays(
            axes.table("next_state", next_state),
            axes.table("reward", reward),
            axes.table("probability", probability),
            axes.table("terminated", terminated),
            axes.table("legal", legal),
            axes.table("reward_sd", reward_sd),
        )
        labels, start = axes.labels(*mask.shape), axes.by_state("start", start)
        if grid is not None and not (isinstance(grid, Grid) and grid.size == mask.shape):
            raise ValueError(
                f"grid must be a Grid of {mask.shape} cells and moves, not {grid!r:.80}"
            )
        self._adopt(Draft(outcomes, mask, start, *labels, grid), defaults)

    @classmethod
    def from_grid(
        cls,
        text: str | Sequence[str],
        slip: float = 0,
        rewards: Mapping[str, float] | None = None,
        *,
        legend: Mapping[str, str] | None = None,
        gamma: float = 1.0,
        max_steps: int | None = None,
    ) -> Self:
        """Build a grid world from a map: S start, G goal, C cliff, H hole, # wall, . or F floor.

        G and H end the episode, C returns to the start, and a wall or an edge blocks a move. With
        probability `slip` a move turns left or right instead. `rewards` maps letters to what
        entering such a cell pays: by default -100 for C and H, and for the rest what "." pays, -1.
        `legend` says what other letters are, as {"X": "wall", " ": "floor"}.

        >>> MDP.from_grid(["S.H", "..G"], slip=0.2, rewards={".": 0, "H": 0, "G": 1})
        <MDP: 6 states on a 2 x 3 grid, 4 actions, 72 outcomes, gamma=1>
        """
        defaults = _defaults(gamma, max_steps)
        env = cls.__new__(cls)._adopt(read_grid(text, slip, rewards, legend), defaults)
        if env.gamma == 1 and env.max_steps is None and not env.can_end:
            raise ValueError(
                "the map has no way to end, as no G or H can be reached from a start; if it is "
                "meant to go on for ever, pass a gamma below 1 or max_steps"
            )
        return env

    @classmethod
    def from_matrices(
        cls,
        P: Any,
        R: Any,
        layout: str | None = None,
        *,
        s_indices: ArrayLike | None = None,
        a_indices: ArrayLike | None = None,
        terminal: Iterable[int] | None = None,
        pay_terminal: bool | None = None,
        start: ArrayLike | None = None,
        gamma: float = 1.0,
        max_steps: int | None = None,
        state_labels: Iterable[object] | None = None,
        action_labels: Iterable[object] | None = None,
    ) -> Self:
        """Build an MDP from transition probabilities `P` and rewards `R`, dense or sparse.

        `layout` is "sas" for (state, action, next), or "ass" for (action, state, next) or a list
        of matrices; it is needed only where the shape leaves it open. Or else `s_indices` and
        `a_indices` give the state and action of each row of `P`. `R` is (state, action), (state,)
        or shaped like `P`, and -inf or a huge penalty marks an illegal action.

        Entering a `terminal` state ends the episode. If it has a reward, `pay_terminal` must say
        whether that is collected first. `start` defaults to the first state that is not terminal.

        >>> MDP.from_matrices([[[0.5, 0.5]], [[0, 1]]], [[5], [0]], terminal=[1])
        <MDP: 2 states, 1 action, 3 outcomes, gamma=1>
        """
        from .matrices import read_matrices
        from .matrix_rows import read_rows

        defaults = _defaults(gamma, max_steps)
        axes = Axes(state_labels, action_labels)
        if s_indices is None:
            P = axes.matrices("P", P)
        rows = read_rows(P, layout, s_indices, a_indices)
        if s_indices is None:
            R = axes.rewards(R, *rows.of_pair.shape)
        if getattr(terminal, "dtype", None) == np.bool_:
            terminal = axes.by_state("terminal", terminal)
        draft = read_matrices(rows, R, terminal, pay_terminal, axes.by_state("start", start))
        states, actions = axes.labels(*draft.legal.shape)
        draft = draft._replace(state_labels=states, action_labels=actions)
        return cls.__new__(cls)._adopt(draft, defaults)

    @classmethod
    def from_function(
        cls,
        outcomes: OutcomeFunction,
        start: object,
        actions: Actions,
        *,
        gamma: float = 1.0,
        max_steps: int | None = None,
        max_states: int = 1_000_000,
    ) -> Self:
        """Build an MDP by search from `start`, which is a state or a dict of their probabilities.

        `outcomes(state, action)` yields (probability, next_state, reward, terminated). `actions`
        is a list, or a function that lists a state's legal actions. States and actions are any
        hashable values, and become labels. The search stops with an error past `max_states`.

        >>> def climb(height, step):
        ...     yield 1.0, height + step, -1, height + step >= 3
        >>> MDP.from_function(climb, start=0, actions=[1, 2]).state_labels
        (0, 1, 2, 3, 4)
        """
        defaults = _defaults(gamma, max_steps)
        return cls.__new__(cls)._adopt(search(outcomes, start, actions, max_states), defaults)

    @classmethod
    def from_gymnasium(
        cls,
        env_or_id: object,
        *,
        action_mask: bool = False,
        start: object = None,
        gamma: float | None = None,
        max_steps: int | None = None,
        **make_kwargs: Any,
    ) -> Self:
        """Read a Gymnasium environment's `P` table, start distribution and time limit.

        Takes an id, an environment of Gymnasium or of the old `gym`, or a bare `P` with `start`.
        One that `P` does not describe is refused. `action_mask=True` makes illegal what its
        `action_mask(state)` rules out. `start` and `max_steps` replace its own, and `gamma` is 1.

        >>> MDP.from_gymnasium("FrozenLake-v1", is_slippery=False)
        <MDP: 16 states on a 4 x 4 grid, 4 actions, 64 outcomes, gamma=1, max_steps=100>
        """
        limit = None if max_steps is None else checks.whole("max_steps", max_steps)
        draft, own_gamma, limit = read_gymnasium(env_or_id, start, limit, action_mask, make_kwargs)
        defaults = _defaults(own_gamma if gamma is None else gamma, limit)
        return cls.__new__(cls)._adopt(draft, defaults)

    @classmethod
    def switching(
        cls,
        phases: Iterable["MDP"],
        at: int | Iterable[int],
        *,
        gamma: float | None = None,
        max_steps: int | None = None,
    ) -> Self:
        """Build a world that turns into the next of `phases` after each number of steps in `at`.

        The phases share their states, actions and `legal` mask. Their outcomes, noise and start
        distributions may differ, and the attributes of that kind are the first phase's. An episode
        that is under way carries on. Exact answers are for one phase at a time.

        >>> MDP.switching([MDP.from_grid("GS."), MDP.from_grid(".SG")], at=[1000])
        <MDP: 3 states on a 1 x 3 grid, 4 actions, 12 outcomes, gamma=1, switching at 1,000>
        """
        if not isinstance(phases, Iterable):
            raise TypeError(f"phases must be a list of MDPs, not {phases!r:.80}")
        plain = tuple(require_env(each, name=f"phases[{i}]") for i, each in enumerate(phases))
        if len(plain) < 2:
            raise ValueError(f"phases must hold at least two MDPs, not {len(plain)}")
        steps = checked_steps(at, len(plain))
        refuse_other_frames([Frame(p.legal, p.coords, p.grid) for p in plain])
        defaults = _defaults(
            shared_default("gamma", gamma, [phase.gamma for phase in plain]),
            shared_default("max_steps", max_steps, [phase.max_steps for phase in plain]),
        )
        env = cls.__new__(cls)
        env.__setstate__(
            plain[0].__getstate__() | defaults | {"_phases": plain, "switch_steps": steps}
        )
        return env

    def to_gymnasium(self) -> "MDPEnv":
        """Give a Gymnasium environment that steps through this problem.

        >>> MDP.from_grid("SG").to_gymnasium().reset(seed=0)
        (0, {'action_mask': array([1, 1, 1, 1], dtype=int8)})
        """
        checks.extra("gymnasium", "gymnasium")
        from .gymnasium_export import MDPEnv

        return MDPEnv(require_env(self))

    def phase_after(self, steps: float) -> "MDP":
        """The dynamics of the step that follows so many."""
        return self.phases[sum(step <= steps for step in self.switch_steps)]

    @property
    def phases(self) -> tuple["MDP", ...]:
        """The plain MDPs that take turns, each but the first from its entry of `switch_steps`."""
        return self._phases or (self,)

    @property
    def coords(self) -> dict[str, NDArray[Any]]:
        """The `state` and `action` coordinates of results."""
        return {"state": self._states, "action": self._actions}

    @property
    def reachable(self) -> NDArray[np.bool_]:
        """Whether an episode can act in each state."""
        return self._search[0]

    @property
    def can_end(self) -> bool:
        """Whether some episode can terminate, in every phase."""
        return bool(self.outcomes.terminated.any()) and self._search[1]

    @cached_property
    def digest(self) -> str:
        """A fingerprint of the shape, the dynamics and the start distribution."""
        fingerprint = hashlib.sha256(repr(self.legal.shape).encode())
        for array in (self.start, *self.outcomes):
            if array is not None:
                fingerprint.update(array.data)
        for step, phase in zip(self.switch_steps, self.phases[1:], strict=True):
            fingerprint.update(f"{step} {phase.digest}".encode())
        return fingerprint.hexdigest()[:16]

    @cached_property
    def _search(self) -> tuple[NDArray[np.bool_], bool]:
        return reach(self, self.legal)

    def _adopt(self, draft: Draft, defaults: dict[str, object]) -> Self:
        n_states, n_actions = draft.legal.shape
        start = checked_start(draft.start, n_states)
        outcomes = checked_outcomes(draft)
        refuse_dead_ends(draft, outcomes, start)
        self.__setstate__(
            defaults
            | {
                "outcomes": outcomes,
                "legal": draft.legal,
                "start": start,
                "state_labels": draft.state_labels,
                "action_labels": draft.action_labels,
                "grid": draft.grid,
                "n_states": n_states,
                "n_actions": n_actions,
                "_states": coordinate("states", draft.state_labels, n_states),
                "_actions": coordinate("actions", draft.action_labels, n_actions),
            }
        )
        return self

    def __getstate__(self) -> dict[str, Any]:
        cached = "_search", "digest"
        return {name: value for name, value in vars(self).items() if name not in cached}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Unpickled arrays can be writable, and Numba would compile each kernel again for them.
        for value in (*state.values(), *state["outcomes"]):
            if isinstance(value, np.ndarray):
                value.setflags(write=False)
        vars(self).update(state)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"an MDP is immutable; to change {name}, build another")

    def __delattr__(self, name: str) -> NoReturn:
        self.__setattr__(name, None)

    def __repr__(self) -> str:
        grid = " on a {} x {} grid".format(*self.grid.shape) if self.grid else ""
        parts = [
            counted(self.n_states, "state") + grid,
            counted(self.n_actions, "action"),
            counted(len(self.outcomes.reward), "outcome"),
            f"gamma={self.gamma:.12g}",
        ]
        if self.max_steps is not None:
            parts.append(f"max_steps={self.max_steps}")
        if self.switch_steps:
            parts.append(f"switching at {' and '.join(f'{n:,}' for n in self.switch_steps):.60}")
        return f"<MDP: {', '.join(parts)}>"


def from_draft(draft: Draft, gamma: float = 1.0, max_steps: int | None = None) -> MDP:
    return MDP.__new__(MDP)._adopt(draft, _defaults(gamma, max_steps))


def require_env(env: object, *, may_switch: bool = False, name: str = "env") -> MDP:
    if not isinstance(env, MDP):
        raise TypeError(f"{name} must be a fasttd.MDP, not {env!r:.80}; see MDP's constructors")
    if env.switch_steps and not may_switch:
        raise ValueError(
            f"{name} switches its dynamics during a run, and this call needs ones that stay the "
            f"same; give one of its phases, such as {name}.phases[-1]"
        )
    return env


def reach(
    env: MDP, allowed: NDArray[np.bool_], start: NDArray[Any] | None = None
) -> tuple[NDArray[np.bool_], bool]:
    """Where episodes that take only `allowed` actions can act, and whether one can terminate."""
    from ..kernels.reachable import mark_reachable

    seen, can_end = np.zeros(env.n_states, bool), True
    queue, pairs = np.empty(env.n_states, np.int32), allowed.flatten()
    for phase in env.phases:  # A switch may find an episode in any state seen so far.
        seen |= (phase.start if start is None else start) > 0
        starts = np.flatnonzero(seen)
        queue[: len(starts)] = starts
        offsets, next_state, _, _, terminated, _ = phase.outcomes
        can_end &= mark_reachable(offsets, next_state, terminated, pairs, seen, queue, len(starts))
    seen.setflags(write=False)
    return seen, can_end


def _defaults(gamma: object, max_steps: object) -> dict[str, object]:
    return {
        "gamma": checks.number("gamma", gamma, 0, 1),
        "max_steps": None if max_steps is None else checks.whole("max_steps", max_steps),
    }
