"""Refuse a setting that was given and that no run would use."""

from ..learners.user_rule import UserRule
from .axes import TRIAL
from .design import Column, Design
from .experiment import Experiment
from .settings import SETTINGS

_WAITS = "is not possible, as learning waits for the end of an episode with"


def refuse_unused(
    design: Design, experiment: Experiment, predicts: bool, target_policy: object
) -> None:
    """A setting that some cell of `design` uses is fine."""
    given = [name for name, column in design.columns.items() if column.given]
    for name in given:
        needs = SETTINGS[name].needs if name in SETTINGS else ()
        if needs and not any(other in given and design.present(other) for other in needs):
            raise ValueError(f"{name} has no effect without {' or '.join(needs)}")
    for initial in {"initial_q", "initial_v"}.intersection(given):
        _refuse_initial_values(design, initial)
    algorithms = design["algorithm"]
    if "update" in design.axes or ("update" in given and not design.columns["update"].dims):
        networks = design.columns.get("network", Column([None])).values
        if "step" in design["update"] and set(algorithms) == {"monte_carlo"}:
            raise ValueError(f"update='step' {_WAITS} algorithm='monte_carlo'")
        if "step" in design["update"] and all(n and n.episodes_per_update for n in networks):
            raise ValueError(f"update='step' {_WAITS} episodes_per_update")
    if predicts:
        return
    if "rms_error" in experiment.record:
        if target_policy is None:
            raise ValueError(
                "record='rms_error' needs a target_policy, whose values it is the distance from; "
                "'q_error' is the distance from q*"
            )
    elif target_policy is not None and not any(map(averages, algorithms)):
        # Looking several steps ahead, any rule of the user's is corrected towards the policy.
        looks_ahead = max(design["n_step"]) > 1 or any(design["trace_decay"])
        corrects = "correction" in given or any(isinstance(a, UserRule) for a in algorithms)
        if not (looks_ahead and corrects):
            raise ValueError(
                f"target_policy does not combine with algorithm={algorithms[0]!r}: only "
                "expected_sarsa and rules that read their probabilities average over a policy"
            )


def _refuse_initial_values(design: Design, name: str) -> None:
    reasons = {
        "network": "its values come from weights drawn from the seed",
        "features": "their values come from initial_weights",
    }
    for other in filter(design.present, reasons):
        pairs = [(design[name][-1], design.present(other)[0])]
        if design.columns[name].dims == design.columns[other].dims == (TRIAL,):
            # Some trials may give initial values to a table, while the others have none.
            rows = zip(design[name], design[other], strict=True)
            pairs = [row for row in rows if row[1] and row[0] != SETTINGS[name].default]
        for value, approximation in pairs:
            raise ValueError(
                f"{name}={value!r} does not combine with {other}={approximation}: {reasons[other]}"
            )


def averages(algorithm: str | UserRule) -> bool:
    """Whether the next state's value depends on the probabilities of its actions."""
    if isinstance(algorithm, UserRule):
        return algorithm.needs_policy
    return algorithm == "expected_sarsa"
