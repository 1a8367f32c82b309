"""Trace a learner into the routines that one run's way of assigning credit needs."""

import math
from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from functools import partial
from itertools import zip_longest
from typing import Any, Literal, NamedTuple

from ..kernels.recipe import MAIN, Recipe, Routine, TableShape
from ..tracing.functions import filled
from ..tracing.graph import Graph
from ..tracing.mistakes import Mistake
from ..tracing.run import Run, Situation, Target, TracedStep
from ..tracing.tables import require_bounded
from ..tracing.values import Value, traced
from .learner import Learner, Step, declared, move_toward, overrides, value_ahead

type Credit = Literal["one_step", "n_step", "traces", "dutch", "network"]
type Body = Callable[[Learner, Step], list[Any]]


class Request(NamedTuple):
    """A learner, and what a run asks of it."""

    learner: type[Learner]
    swept: tuple[str, ...]
    """Its `float` settings."""
    fixed: Mapping[str, object]
    """Its other settings."""
    tables: tuple[TableShape, ...]
    credit: Credit
    correction: str | None
    target_policy: Literal["greedy", "given"] | None
    predicts: bool
    masked: bool
    follows_given_policy: bool
    backs_up_expectations: bool = False
    """Within a return, v(s′) is the target policy's mean and not `next_value`."""


class RecipeWriter:
    """Traces each routine that a request needs, and notes which settings they read."""

    def __init__(self, request: Request) -> None:
        self._request, self._uses, self._averages = request, set[str](), False
        self._situation = Situation(
            request.predicts,
            request.masked,
            request.follows_given_policy,
            request.credit == "network",
            self._target(),
            request.correction,
            {table.name: table for table in request.tables},
        )

    def recipe(self) -> Recipe | None:
        """None if it looks several steps ahead, and nothing says with which correction."""
        request, routine = self._request, self._routine
        learning: dict[str, Any] = {}
        if request.credit == "one_step":
            learning["learn"] = routine(_learn, may_write=True)
        elif request.credit == "network":
            learning["next_value"] = routine(_next_value)
        else:
            next_value = routine(_next_value)
            correction = request.correction or self._default_correction()
            self._situation = self._situation._replace(correction=correction)
            if request.credit == "n_step":
                learning = {"next_value": next_value, **self._returns(correction)}
            else:
                learning["trace"] = routine(partial(_trace, request.credit == "dutch"))
            if correction is None and "correction" in self._uses:
                return None
        values, choose = routine(_values, may_draw=False), routine(_choose)
        recipe = Recipe(
            request.tables,
            values,
            choose,
            **learning,
            is_bounded=self._is_bounded() and not learning.keys() & {"back_up", "trace"},
            predicts=request.predicts,
            whole_episodes=request.learner.whole_episodes,
            first_visit=bool(request.fixed.get("first_visit", request.learner.first_visit)),
        )
        return self._with_uses(recipe, list(learning.values()))

    def _is_bounded(self) -> bool:
        """Whether each update only averages values, so that no check for divergence is needed."""
        request = self._request
        is_plain = not (overrides(request.learner, "learn") or request.tables[0].linear)
        return self._averages and is_plain and not (request.predicts and request.target_policy)

    def _target(self) -> Target:
        """The policy that is learned about."""
        request, learner = self._request, self._request.learner
        if request.predicts:
            return request.target_policy or "behaviour"
        maximises = not (overrides(learner, "next_value") or overrides(learner, "learn"))
        fallback: Target = "greedy" if maximises else "behaviour"
        return declared(learner, "target") or request.target_policy or fallback

    def _default_correction(self) -> str | None:
        request, learner, target = self._request, self._request.learner, self._situation.target
        if request.predicts:
            return "none" if target == "behaviour" else "importance"
        default: str | None = declared(learner, "correction")
        heeds_target = default is None or "target_policy" in self._uses
        if not (declared(learner, "target") or (request.target_policy and heeds_target)):
            return default
        self._uses.add("target_policy")
        return "watkins" if target == "greedy" and request.credit != "n_step" else "tree"

    def _returns(self, correction: str | None) -> dict[str, Routine]:
        routines = {"move_toward": self._routine(_move_toward, may_write=True)}
        if correction == "none" and not overrides(self._request.learner, "carry"):
            self._uses.add("correction")
            return routines
        expectations = self._request.backs_up_expectations and not self._request.correction
        return routines | {"back_up": self._routine(partial(_back_up, expectations))}

    def _with_uses(self, recipe: Recipe, learning: list[Routine]) -> Recipe:
        """Drop `q` if nothing touches it, and list the arguments that have an effect."""
        used = recipe.details("read", "row", "kept_row", "write", "add")
        tables = tuple(table for table in recipe.tables if table.name != MAIN or MAIN in used)
        uses = self._uses | {str(name) for name in recipe.details("setting")} - {"bound"}
        if recipe.trace or (recipe.next_value and not recipe.move_toward):
            uses.add("alpha")
        if not recipe.learn:
            uses.add("gamma")
        if declared(self._request.learner, "target"):
            uses.discard("target_policy")
        if any(
            {None, "behaviour"} & each.details("exploring", "given_policy") for each in learning
        ):
            uses.add("policy")
        uses.update("initial" for table in tables if table.initial is None)
        uses.update("features" for table in tables if table.linear)
        return recipe._replace(tables=tables, uses=tuple(sorted(uses)))

    def _routine(self, body: Body, may_write: bool = False, may_draw: bool = True) -> Routine:
        """Trace twice: whatever differs came from outside the run."""
        graphs = [Graph(self._request.masked, may_write, may_draw) for _ in range(2)]
        for graph in graphs:
            # A network's first random word also picks the transition, with its high half.
            graph.halves_drawn[1] = int(self._situation.has_network)
            learner = self._learner(graph)
            results = body(learner, TracedStep(learner._run))
            self._uses |= learner._run.uses
            self._averages |= learner._run.bootstraps_from_average
        for first, second, place in zip_longest(graphs[0].ops, graph.ops, graph.places):
            if first != second:
                raise Mistake(
                    "this gives something else each time that it is traced; for chance use "
                    "self.random(), and for a count self.steps or a td.table()",
                    place,
                )
        return graph.routine(traced(graph, result).node for result in results)

    def _learner(self, graph: Graph) -> Learner:
        learner = object.__new__(self._request.learner)
        run = Run(graph, self._situation, learner.values, learner.preferences)
        swept = {name: run.setting(name) for name in self._request.swept}
        vars(learner).update(self._request.fixed, _run=run, **swept)
        if not is_dataclass(self._request.learner):  # Its __init__ would put the defaults back.
            self._request.learner.__init__(learner)
        return learner


def _values(learner: Learner, step: Step) -> list[Any]:
    run, values = learner._run, learner.values(step.state)
    if run.predicts:
        return [run.number("values", values)]
    row = run.row("values", values, step.state)
    return [row if row.is_plain else filled(row, -math.inf)]


def _choose(learner: Learner, step: Step) -> list[Any]:
    run = learner._run
    return [Value(run.graph, run.policy("behaviour", step.state, is_acting=True)[0])]


def _learn(learner: Learner, step: Step) -> list[Any]:
    if learner.learn(step) is not None:  # type: ignore[func-returns-value]
        raise Mistake("`learn` changes tables and returns nothing; to give v(s′), use `next_value`")
    return []


def _next_value(learner: Learner, step: Step) -> list[Any]:
    return [value_ahead(learner, step)]


def _move_toward(learner: Learner, step: Step) -> list[Any]:
    move_toward(learner, step, learner._run.input("target"))
    return []


def _back_up(expectations: bool, learner: Learner, step: Step) -> list[Any]:
    """G = r + γ (v(s′) + c (G′ − Q(s′, a′)))."""
    run, state, action = learner._run, step.next_state, step.next_action
    if expectations:
        ahead = (learner.target_policy(state) * learner.values(state)).sum()
    else:
        ahead = run.number("next_value", learner.next_value(step))
    carry = run.number("carry", learner.carry(state, action))
    surprise = run.input("target") - learner.q[state, action]
    return [step.reward + learner.gamma * (ahead + carry * surprise)]


def _trace(is_dutch: bool, learner: Learner, step: Step) -> list[Any]:
    """What eligibility traces need of a step: its target, Q(s, a), c, ρ and perhaps Q(s′, a′)."""
    run = learner._run
    target = step.reward + learner.gamma * value_ahead(learner, step)
    estimate = learner.q[step.state, step.action]
    require_bounded(target - estimate, is_estimate=True)
    carry = run.number("carry", learner.carry(step.state, step.action))
    ahead = [learner.q[step.next_state, step.next_action]] if is_dutch else []
    return [target, estimate, carry, step.ratio if run.predicts else 1, *ahead]
