"""Refuse a setting that was given and that no run would use."""

from collections.abc import Collection, Sequence

from ..kernels.recipe import Recipe
from .axes import TRIAL
from .combinations import Cell, spelled
from .design import Column, Design
from .settings import SETTINGS

_WAITS = "is not possible, as learning waits for the end of an episode with"
_NO_ESTIMATE = 'it uses neither self.q or self.v, nor a td.table with initial="initial_q"'
_READ_AS = {
    "features": ("features", f"{_NO_ESTIMATE} or linear=True"),
    "initial_q": ("initial", _NO_ESTIMATE),
    "initial_v": ("initial", _NO_ESTIMATE),
    "initial_weights": ("initial", _NO_ESTIMATE),
    "correction": ("correction", "it defines `carry`, which takes the place of a correction"),
    "target_policy": (
        "target_policy",
        "it neither averages over a policy that can be given, nor is corrected towards one",
    ),
}
"""What `Recipe.uses` calls each argument, and why an algorithm would not read it."""


def refuse_unused(design: Design) -> None:
    """A setting that some cell of `design` uses is fine."""
    given = [name for name, column in design.columns.items() if column.given]
    for name in given:
        needs = SETTINGS[name].needs if name in SETTINGS else ()
        if needs and not any(other in given and design.present(other) for other in needs):
            raise ValueError(f"{name} has no effect without {' or '.join(needs)}")
    for initial in {"initial_q", "initial_v"}.intersection(given):
        _refuse_initial_values(design, initial)
    if "update" in design.axes or ("update" in given and not design.columns["update"].dims):
        algorithms = design["algorithm"]
        networks = design.columns.get("network", Column([None])).values
        if "step" in design["update"] and all(a.learner.whole_episodes for a in algorithms):
            culprit = spelled({"algorithm": algorithms[0]}, "algorithm")
            raise ValueError(f"update='step' {_WAITS} {culprit}")
        if "step" in design["update"] and all(n and n.episodes_per_update for n in networks):
            raise ValueError(f"update='step' {_WAITS} episodes_per_update")


def refuse_unread(given: Collection[str], traced: Sequence[tuple[Cell, Recipe]]) -> None:
    """Refuse an argument that no algorithm reads. `traced` has one cell of each kind."""
    used = {use for _, recipe in traced for use in recipe.uses}
    for name, (use, reason) in _READ_AS.items():
        if name not in given or use in used:
            continue
        if name == "correction" and not any(r.move_toward or r.trace for _, r in traced):
            raise ValueError("correction has no effect without n_step or trace_decay")
        algorithm = spelled(traced[0][0], "algorithm")
        raise ValueError(f"{name} does not combine with {algorithm}: {reason}")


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
