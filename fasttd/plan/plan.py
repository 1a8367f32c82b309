"""A checked description of a sweep: everything about it but the seeds and where it runs."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from ..kernels.recipe import Recipe
from ..mdp.mdp import MDP, reach
from .axes import TRIAL
from .combinations import refuse_clashes, refuse_unmet_needs
from .design import Design, Group
from .environments import Environments
from .experiment import Experiment
from .outputs import OutputShape, outputs_of, padded_outputs, recorded_names
from .own import refuse_ambiguous
from .settings import kind_of
from .tables import GivenTable
from .unused import refuse_unread, refuse_unused


@dataclass(frozen=True)
class Plan:
    """Its design always has the columns `env`, `gamma` and `max_steps`."""

    envs: Environments
    design: Design
    experiment: Experiment
    predicts: bool = False
    """It learns the state values of `target_policy`, or without one, of the policy that acts."""
    behaviour_policy: GivenTable | None = None
    target_policy: GivenTable | Literal["greedy"] | None = None
    round: int = 0
    """Picks other random streams for the same seeds."""
    filled: dict[str, OutputShape] = field(init=False)
    """What the runs fill, padded to the largest: `outputs`, and what those are worked out from."""

    def __post_init__(self) -> None:
        refuse_unused(self.design)
        refuse_ambiguous(self.experiment.record, dict.fromkeys(self.design["algorithm"]))
        limits = dict(self.limits)
        self.envs.each(lambda env: self._refuse_misfit(env, limits[env]))
        for example, _ in self.groups:
            refuse_clashes(example, self.experiment)
        self._refuse_by_traces()
        vars(self)["filled"] = padded_outputs(self.experiment, self.design, self.outputs_of)

    def recipe(self, cell: Mapping[str, Any]) -> Recipe:
        """What the algorithm of a cell does with that cell's settings."""
        algorithm, follows = cell["algorithm"], self.behaviour_policy is not None
        recipe: Recipe = algorithm.recipe(cell, algorithm.predicts, follows, self.target_policy)
        return recipe

    def traced(self) -> list[tuple[dict[str, Any], Recipe]]:
        """One cell of each group, and its recipe."""
        return [(example, self.recipe(example)) for example, _ in self.groups]

    @cached_property
    def groups(self) -> list[Group]:
        """Cells that can share a call of a kernel, as far as their settings go."""
        return list(self.design.split(kind_of))

    @cached_property
    def outputs(self) -> dict[str, OutputShape]:
        """The variables of the result."""
        return {name: self.filled[name] for name in recorded_names(self.experiment)}

    def outputs_of(self, cell: Mapping[str, Any]) -> dict[str, OutputShape]:
        """What the runs of one cell fill, in the shapes of its own problem and learner."""
        return outputs_of(self.experiment, self.predicts, cell, self.recipe(cell).tables)

    @property
    def limits(self) -> list[tuple[MDP, int | None]]:
        """Each environment with its `max_steps`."""
        limits = self.design["max_steps"]
        return list(zip(self.envs, limits * (len(self.envs) // len(limits)), strict=True))

    @property
    def output_bytes(self) -> int:
        """What the result holds of one run."""
        return sum(output.nbytes for output in self.outputs.values())

    @property
    def filled_bytes(self) -> int:
        """What one run fills on the way to that."""
        return sum(output.nbytes for output in self.filled.values())

    @cached_property
    def guard(self) -> int:
        """Without `max_steps`, an episode this long is taken never to end."""
        return max(10**8, 1000 * max(env.legal.size for env in self.envs))

    def describe(self) -> dict[str, object]:
        """The settings as plain data. Plans that are described alike give the same runs.

        What a call did not give is left out, apart from what format 1 has always had, so that a
        store outlives the arrival of new settings.
        """
        design, experiment = self.design, self.experiment

        def plain(name: str) -> object:
            return design.labels(name) if design.columns[name].dims else design.labels(name)[0]

        described = {name: plain(name) for name, column in design.columns.items() if column.shown}
        for name in ("behaviour_policy", "target_policy"):
            if policy := getattr(self, name):
                described[name] = str(policy)
        described |= self._code_digests()
        if TRIAL in design.axes:
            described[TRIAL] = design.axes[TRIAL]
            described["trials"] = [n for n, each in design.columns.items() if TRIAL in each.dims]
        if "env" in design.axes:
            digests = " ".join(env.digest for env in self.envs).encode()
            described |= {"env": plain("env"), "environment": hashlib.sha256(digests).hexdigest()}
        if "features" in design.axes:
            described["feature_matrices"] = [*map(str, design["features"])]
        if experiment.eval_steps:
            described["eval_steps"] = experiment.eval_steps
        return described | {
            f"{experiment.unit}s": experiment.budget,
            "max_steps": plain("max_steps") if design.present("max_steps") else None,
            "window": experiment.window,
            "record": list(experiment.record),
        }

    def _code_digests(self) -> dict[str, object]:
        """Fingerprints of the user's algorithms: a rule's code, and what a learner traces to."""
        users = [each for each in dict.fromkeys(self.design["algorithm"]) if not each.is_built_in]
        rules = {each.name: each.rule.digest for each in users if each.rule}
        learners = {each.name: hashlib.sha256() for each in users if not each.rule}
        for example, _ in self.groups:
            if (name := example["algorithm"].name) in learners:
                learners[name].update(self.recipe(example).digest.encode())
        digests = {name: digest.hexdigest()[:12] for name, digest in learners.items()}
        return {kind: each for kind, each in [("rules", rules), ("learners", digests)] if each}

    def _refuse_by_traces(self) -> None:
        traced = self.traced()
        for example, recipe in traced:
            refuse_unmet_needs(example, recipe)
        given = {name for name, column in self.design.columns.items() if column.given}
        is_yardstick = self.predicts or "rms_error" in self.experiment.record
        if self.target_policy is not None and not is_yardstick:
            given.add("target_policy")
        refuse_unread(given, traced)
        if self.target_policy is None and is_yardstick and not self.predicts:
            raise ValueError(
                "record='rms_error' needs a target_policy, whose values it is the distance from; "
                "'q_error' is the distance from q*"
            )

    def _refuse_misfit(self, env: MDP, max_steps: int | None) -> None:
        design, experiment, behaviour = self.design, self.experiment, self.behaviour_policy
        followed = behaviour.entries_for(env) if behaviour and self._may_not_explore else None
        if experiment.unit == "episode" and max_steps is None:
            never = f"episodes={experiment.budget} can never be reached, as"
            if not env.can_end:
                raise ValueError(
                    f"{never} no episode of this environment can end; set max_steps, or give the "
                    "budget as steps"
                )
            if followed is not None and not reach(env, followed > 0)[1]:
                raise ValueError(
                    f"{never} the policy ends no episode; set max_steps, or an epsilon above 0"
                )
        if self.predicts and followed is not None and isinstance(self.target_policy, GivenTable):
            from ..exact.approximation import refuse_uncovered

            refuse_uncovered(env, self.target_policy.entries_for(env), followed)
        by_episode = experiment.unit == "episode" and "online_regret" in experiment.record
        if env.switch_steps and by_episode and experiment.window > 1:
            raise ValueError(
                "online_regret must know which phase of env each episode began in, which "
                f"window={experiment.window} hides; use window=1, or give the budget as steps"
            )
        for network in dict.fromkeys(design.present("network")):
            from .networks import features_on

            if network.features is not None:
                features_on(env, network)
        for weights in design.present("initial_weights"):
            for features in design.present("features") if isinstance(weights, GivenTable) else ():
                given, width = weights.entries_for(env).shape, features.matrix_for(env).shape[1]
                if given != (width,) and (self.predicts or given != (width, env.n_actions)):
                    raise ValueError(
                        f"initial_weights has shape {given}, and there are {width:,} features; to "
                        'sweep numbers, give xarray.DataArray(values, dims="initial_weights")'
                    )

    @cached_property
    def _may_not_explore(self) -> bool:
        return 0 in self.design.present("epsilon")
