"""The methods that solve the optimality equations v = max_a (r + γ P v).

r is the mean reward of a state and action, and P its chances of moving on. Each method proposes
values and a policy. Unless it can bound its own error, policy iteration takes the policy, evaluates
it, and improves it. That stops when no action gains enough to move a value by the tolerance, and
the last correction to the values, which is the error it reports, is within the tolerance too.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from ..kernels.exact.model import Indices, Model
from ..mdp.mdp import MDP
from .chain import Chain
from .linear import SingularError
from .model import (
    Solution,
    Tolerance,
    action_values,
    advantages,
    best_pairs,
    n_states,
    owners,
    paying,
    transitions,
)
from .stoppable import Elsewhere
from .sweeps import improved, sweeps

_POLICY_SWEEPS = 20
_LARGEST_QUICK_PROGRAM = 10_000  # Entries.
# At γ = 1, a gain is ignored only if this many steps of it would stay within the tolerance.
_LONGEST_EPISODE = 1e12


class UnboundedError(ValueError):
    """The optimal value of a state is not a finite number."""

    def __init__(self, state: int, reason: str) -> None:
        super().__init__(state, reason)
        self.state, self.reason = state, reason

    def describe(self, env: MDP) -> str:
        state = self.state % env.n_states  # The model of ε-greedy play has each state twice.
        label = str(env.coords["state"][state])
        if env.grid:
            row, column = divmod(state, env.grid.shape[1])
            label += f" (row {row + 1}, column {column + 1} of the map)"
        return f"the optimal value of state {label} is {self.reason}"


def linear_program(model: Model, tolerance: Tolerance) -> Solution:
    """Minimise Σ v subject to v ≥ r + γ P v for every pair, with HiGHS."""
    from scipy.optimize import linprog
    from scipy.sparse import eye_array

    n, scale = n_states(model), np.abs(model.reward).max() or 1.0
    slack: Any = (
        model.gamma * transitions(model) - eye_array(n, format="csr")[owners(model.first_pair)]
    )
    run = partial(linprog, np.ones(n), slack, -model.reward / scale, bounds=(None, None))
    read = attrgetter("x", "message")
    x, message = read(run()) if slack.nnz <= _LARGEST_QUICK_PROGRAM else Elsewhere(run).apply(read)
    if x is None:
        raise ValueError(f"method='linear_program' failed; use method='auto'. {message}")
    v = scale * x
    return Solution(v, best_pairs(model, action_values(model, v)))


def myopic(model: Model, tolerance: Tolerance) -> Solution:
    """The policy of the best immediate rewards, for policy iteration to start from."""
    return Solution(np.zeros(n_states(model)), best_pairs(model, model.reward))


Method = Callable[[Model, Tolerance], Solution]
METHODS: dict[str, Method] = {
    "auto": partial(sweeps, policy_sweeps=_POLICY_SWEEPS, patient=False),
    "policy_iteration": myopic,
    "value_iteration": partial(sweeps, policy_sweeps=0),
    "modified_policy_iteration": partial(sweeps, policy_sweeps=_POLICY_SWEEPS),
    "linear_program": linear_program,
}


def policy_iteration(
    model: Model,
    start: Solution,
    tolerance: float,
    direct: Callable[[], Indices] | None = None,
    look_ahead: bool = False,
) -> Solution:
    """Evaluate and improve a policy, which at γ = 1 must terminate, until no action gains.

    Each evaluation solves for the error of the values so far, which makes it a step of iterative
    refinement as well. An action must gain more than rounding could, so ties cause no cycles.

    A policy that drifts away from every end may still terminate, after a time that float64 cannot
    hold. If `start` is one, `direct` gives the policy to begin with in its place.

    With `look_ahead`, for γ below 1, an improvement counts the gains of later steps too.
    """
    v, policy, _ = start
    chain = Chain.of_pairs(model, policy)
    negligible = tolerance * max(1 - model.gamma, 1 / _LONGEST_EPISODE) / 4
    hopeless = _LONGEST_EPISODE * np.abs(model.reward).max()
    if proven := _clearly_best(model, start, chain, tolerance):
        return proven
    previous, stalls = np.inf, 0
    while True:
        residual, rounding = advantages(model, v)
        try:
            correction = chain.values(residual[policy])
        except SingularError:
            if direct is None:
                raise
            correction = np.full_like(v, np.inf)
        size = np.abs(correction).max()
        if direct is not None and not size <= hopeless:
            return policy_iteration(model, Solution(np.zeros_like(v), direct()), tolerance)
        if not np.isfinite(size):
            raise UnboundedError(int(np.isfinite(correction).argmin()), "too large for float64")
        v = v + correction
        advantage = advantages(paying(model, residual), correction)[0]
        gain = advantage - np.repeat(advantage[policy], np.diff(model.first_pair))
        gain -= rounding + negligible + 1e-13 * size
        wanted = improved(model, policy, gain, look_ahead)
        wanted, next_chain = _without_new_loops(model, policy, wanted)

        resolution = float(np.spacing(np.abs(v).max()))
        # A real improvement raises values and a real refinement shrinks. What does neither is
        # rounding, and several such rounds mean that float64 can do no better.
        noise = next_chain is None or size <= 4 * resolution or correction.min() < -size / 4
        stalls += noise and size >= previous / 2
        if (next_chain is None and size <= max(tolerance, resolution)) or stalls > 8:
            return Solution(v, policy, resolution if size <= 4 * resolution else size)
        policy, chain, previous = wanted, next_chain or chain, size


def _clearly_best(model: Model, start: Solution, chain: Chain, tolerance: float) -> Solution | None:
    """Confirm values that sweeps have all but settled, if no other action comes near a tie.

    A rough evaluation is then enough, which on a large problem is far quicker than an exact one.
    """
    v, policy, _ = start
    residual, rounding = advantages(model, v)
    rivals = np.delete(residual + rounding, policy).max(initial=-np.inf)
    if np.abs(residual[policy]).max() <= tolerance < -rivals:
        with suppress(SingularError):
            correction = chain.values(residual[policy], tolerance=tolerance / 4)
            if 2 * np.abs(correction).max() + tolerance < -rivals:
                return Solution(v + correction, policy, tolerance / 2)
    return None


def _without_new_loops(
    model: Model, policy: Indices, wanted: Indices
) -> tuple[Indices, Chain | None]:
    """Give the improved policy, and its chain if it differs.

    At γ = 1, an improvement that closes a loop either gains for ever or is an error of rounding.
    """
    while (wanted != policy).any():
        chain = Chain.of_pairs(model, wanted)
        if model.gamma < 1 or not (trapped := chain.trapped).any():
            return wanted, chain
        if (gaining := trapped & (chain.values() == np.inf)).any():
            reason = "+inf: a policy can collect reward there for ever"
            raise UnboundedError(int(gaining.argmax()), reason)
        wanted = np.where(trapped, policy, wanted)
    return policy, None
