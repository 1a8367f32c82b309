"""Turn a plan into descriptions of kernels, and the inputs that those kernels ask for."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...distributions import Distribution
from ...kernels.credit import CreditKind
from ...kernels.learning.agent import AgentKind
from ...kernels.learning.routines import Acting
from ...kernels.recipe import Recipe
from ...kernels.runtime.workspace import Shape
from ...kernels.staging import Several
from ...kernels.values.linear import FeatureKind
from ...kernels.values.protocol import InitialKind
from ...kernels.world.sampling import WorldKind
from ...mdp.mdp import MDP
from ...plan.design import Cells
from ...plan.plan import Plan
from ...plan.settings import kind_of
from ...plan.tables import GivenTable
from .rates import Rates, clock_of
from .tables import by_pair, feature_arrays, feature_kind, padded
from .world import NEVER, problem_of, world_inputs

_HARMLESS = 1e100
"""With α ≤ 1, values grow at most by a reward a step, so numbers below this cannot overflow."""

_RUNAWAY = 2.0**53
"""A value this many times the size of the rewards has diverged: it loses them in rounding."""


class Jobs:
    """A plan, translated once for any number of batches."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._rates = plan, Rates(plan)
        self._features = plan.design.present("features")
        self._has_network = bool(plan.design.present("network"))
        self._groups = list(plan.design.split(self._kind_of))

    def within(self, cells: Cells) -> Iterator["Job"]:
        """Split a batch's cells into jobs."""
        for example, members in self._groups:
            first, end = np.searchsorted(members, [cells[0], cells[-1] + 1])
            near = members[first:end]
            if (chosen := near[cells[np.searchsorted(cells, near)] == near]).size:
                yield Job(self._plan, self._rates, example, chosen)

    def _kind_of(self, name: str, value: Any) -> Hashable:
        """Runs share lanes if they differ only in numbers, those of their problems included."""
        if name == "max_steps" or (name == "env" and self._has_network):
            return (value,)
        if name != "env":
            return kind_of(name, value)
        matrices = [each.matrix_for(value) for each in self._features]
        kinds = [(each.shape, feature_kind(each), feature_kind(each, True)) for each in matrices]
        return kind_of(name, value), problem_of(value).kind, *kinds


class Job:
    """Cells that one kernel runs together. Each part of `agent` adds its own `inputs`."""

    def __init__(self, plan: Plan, rates: Rates, example: dict[str, Any], cells: Cells) -> None:
        self.example, self.cells, self._plan, self._rates = example, cells, plan, rates
        used, self._env_of_cell = np.unique(
            plan.design.positions("env", cells), return_inverse=True
        )
        self._envs: list[MDP] = [plan.design["env"][position] for position in used.tolist()]
        env, recipe = self._envs[0], plan.recipe(example)
        self.shape = Shape(env.n_actions, not env.legal.all())
        self.inputs: dict[str, Any] = {"n_states": env.n_states, "n_cells": len(cells)}
        self.inputs |= {"round": plan.round, "budget": plan.experiment.budget}
        if plan.experiment.unit == "step":
            self._longest = min(example["max_steps"] or NEVER, plan.experiment.budget + 1)
        else:
            self._longest = min(example["max_steps"] or plan.guard, 2**53)
        self._add_policies(recipe)
        initial = self._initial()
        may_overflow = np.isinf(self.inputs["setting bound"]).any()
        self.agent = AgentKind(
            recipe._replace(is_bounded=False) if may_overflow else recipe,
            self._acting(),
            self._credit(recipe),
            initial,
            self._features(recipe),
            self._network(),
            bool(example.get("exploring_starts")),
        )

    def add_world(self, names_ends: bool) -> WorldKind:
        """What a kernel needs that plays episodes, as opposed to reading a log."""
        experiment, kind = self._plan.experiment, problem_of(self._envs[0], names_ends).kind
        self.inputs |= world_inputs(
            self._envs, kind, self._env_of_cell, self.agent.exploring_starts
        )
        self.inputs |= {"max_steps": self._longest, "window": experiment.window}
        self.inputs["guarded"] = experiment.unit == "episode" and not self.example["max_steps"]
        return kind

    def _add_setting(self, name: str) -> None:
        self.inputs |= self._rates.inputs(name, self.cells)

    def _add_given(self, name: str, make: Callable[[MDP], NDArray[Any]], n_dims: int = 0) -> None:
        """A table with more than `n_dims` dimensions has a part for each seed."""
        tables = [make(env) for env in self._envs]
        self.inputs[name] = Several([*map(padded, tables)], self._env_of_cell)
        if n_dims:
            self.inputs[f"{name} stride"] = tables[0][0].size if tables[0].ndim > n_dims else 0

    def _add_policies(self, recipe: Recipe) -> None:
        if self.shape.masked:
            self._add_given("marks", lambda env: by_pair(env, 0.0, 0.0))
        for name in recipe.details("given_policy"):
            policy = (
                self._plan.behaviour_policy if name == "behaviour" else self._plan.target_policy
            )

            def table(env: MDP, policy: Any = policy) -> NDArray[np.float64]:
                return by_pair(env, policy.entries_for(env), 1 / env.n_actions)

            self._add_given(f"{name} policy", table, 2)

    def _acting(self) -> Acting:
        example = self.example
        explores = "epsilon" if example.get("temperature") is None else "temperature"
        own = [name for name, each in example["algorithm"].settings.items() if each.kind is float]
        rates = ["alpha", explores, *own]
        for name in "gamma", *rates:
            self._add_setting(name)
        return Acting(explores, tuple((name, clock_of(example[name])) for name in rates))

    def _credit(self, recipe: Recipe) -> CreditKind:
        example, kind = self.example, CreditKind()
        if recipe.trace:
            self._add_setting("trace_decay")
            kind = kind._replace(trace=example["trace"])
        if recipe.move_toward:
            n_step = self._longest if recipe.whole_episodes else example["n_step"]
            self.inputs["n_step"] = min(n_step, self._longest)
        if example["planning_steps"]:
            self.inputs["planning_steps"] = example["planning_steps"]
            kind = kind._replace(
                planning="with_bonus" if example.get("planning_bonus") else "plain"
            )
        if kind.planning == "with_bonus":
            self._add_setting("planning_bonus")
        return kind._replace(deferred=example["update"] == "episode" and not recipe.whole_episodes)

    def _initial(self) -> InitialKind:
        """Add the initial values, and the bound past which each cell's runs have diverged."""
        design, features = self._plan.design, self.example.get("features")
        name = (
            "initial_weights" if features else "initial_v" if self._plan.predicts else "initial_q"
        )
        given = self.example.get(name)
        starts = np.array([*map(_location_and_spread, design[name] if name in design else [0])])
        positions = design.positions(name, self.cells) if name in design else self.cells * 0
        locations, spreads = np.ascontiguousarray(starts[positions].T)
        sizes = np.array([max(problem_of(env).largest_reward, 1) for env in self._envs])
        if isinstance(given, GivenTable):
            n_dims = 1 if self._plan.predicts else 2

            def table(env: MDP) -> NDArray[np.float64]:
                entries = given.entries_for(env)
                if features and entries.ndim < n_dims:
                    return np.repeat(entries[:, None], env.n_actions, axis=1)
                return entries if features or n_dims == 1 else np.where(env.legal, entries, 0)

            self._add_given("initial", table, n_dims)
            sizes = np.fmax(sizes, [abs(table(env)).max() for env in self._envs])
        sizes = np.maximum(np.maximum(abs(locations), spreads), sizes[self._env_of_cell])
        bounds = np.where(sizes > _HARMLESS, np.inf, sizes.clip(max=_HARMLESS) * _RUNAWAY)
        self.inputs |= {
            "initial_value": locations,
            "initial_spread": spreads,
            "setting bound": bounds,
        }
        return InitialKind(
            isinstance(given, GivenTable), given.kind if isinstance(given, Distribution) else None
        )

    def _features(self, recipe: Recipe) -> FeatureKind | None:
        if not (features := self.example.get("features")):
            return None
        matrices = [features.matrix_for(env) for env in self._envs]
        kind = feature_kind(matrices[0], bool(recipe.trace))
        arrays = [feature_arrays(matrix, kind) for matrix in matrices]
        for name in arrays[0]:
            self.inputs[name] = Several([each[name] for each in arrays], self._env_of_cell)
        self.inputs["n_features"] = matrices[0].shape[1]
        return kind

    def _network(self) -> Any:
        if not (network := self.example.get("network")):
            return None
        from .networks import architecture_of, network_inputs

        experiment = self._plan.experiment
        self.inputs |= network_inputs(self._envs[0], network, experiment, self.example["max_steps"])
        return architecture_of(network)


def _location_and_spread(initial: float | Distribution | GivenTable | None) -> tuple[float, float]:
    if isinstance(initial, Distribution):
        return initial.location, initial.spread
    return (0.0 if isinstance(initial, GivenTable | None) else initial), 0.0
