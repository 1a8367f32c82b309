"""Which kernel a combination of settings needs."""

from collections.abc import Mapping
from typing import Any

from ...distributions import Distribution
from ...learners.user_rule import UserRule
from ...plan.combinations import clock_of, uses

_BORROWED_RULES = {"double_q": "q_learning", "monte_carlo": "sarsa", "td": "sarsa"}


def learner_of(
    cell: Mapping[str, Any], target_policy: object, behaviour_given: bool, predicts: bool
) -> dict[str, Any]:
    """The fields of `Variant` that describe the learner in one cell of the grid."""
    algorithm = cell["algorithm"].rule or cell["algorithm"].name
    averages = algorithm == "expected_sarsa" or isinstance(algorithm, UserRule)
    target = "greedy" if algorithm == "q_learning" else target_policy if averages else None
    rule = _BORROWED_RULES.get(algorithm, algorithm)
    if isinstance(algorithm, UserRule):
        rule = algorithm.compiled()
    exploration = "boltzmann" if cell.get("temperature") is not None else "epsilon_greedy"
    initial = cell["initial_v" if predicts else "initial_q"]
    return {
        "rule": rule,
        "exploration": "given" if behaviour_given else exploration,
        "target": "behaviour" if target is None else "greedy" if target == "greedy" else "given",
        "alpha_clock": clock_of(cell["alpha"]),
        "exploration_clock": clock_of(cell.get("temperature") or cell.get("epsilon")),
        "initial": initial.kind if isinstance(initial, Distribution) else "fixed",
        "credit": _credit(cell, off_policy=target is not None),
        "deferred": uses(cell, "update") and algorithm != "monte_carlo",
        "planning": uses(cell, "planning_steps"),
        "state_values": predicts,
    }


def _credit(cell: Mapping[str, Any], off_policy: bool) -> str:
    if cell["algorithm"].overrides_learn:
        return "double"
    if uses(cell, "trace_decay"):
        return str(cell["trace"])
    if uses(cell, "n_step") or uses(cell, "whole_episodes"):
        return "tree" if off_policy else "n_step"
    return "one_step"
