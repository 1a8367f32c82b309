"""Credit assignment: which values a step changes, and when."""

from typing import Literal, NamedTuple

from ..learning.routines import Routines
from .base import Credit, OneStep
from .corrected import CorrectedReturns
from .deferred import Deferred
from .n_step import NStep
from .planning import Planning
from .traces import TraceKind, Traces

__all__ = ["Credit", "CreditKind", "credit_for"]


class CreditKind(NamedTuple):
    """The routines of the recipe say the rest."""

    trace: TraceKind | None = None
    planning: Literal["plain", "with_bonus"] | None = None
    deferred: bool = False


def credit_for(routines: Routines, kind: CreditKind) -> Credit:
    recipe = routines.recipe
    credit: Credit
    if recipe.learn:
        credit = OneStep(routines)
    elif kind.trace:
        credit = Traces(routines, kind.trace)
    elif recipe.move_toward:
        credit = (CorrectedReturns if recipe.back_up else NStep)(routines)
    else:
        from ..network import descent_for

        credit = descent_for(routines)
    if kind.planning:
        credit = Planning(credit, kind.planning == "with_bonus")
    return Deferred(credit) if kind.deferred else credit
