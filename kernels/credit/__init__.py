"""Credit assignment: which entries of the table a step changes, and when."""

from ..bootstrap import Bootstrap
from ..table import Table
from .base import Credit, TableCredit
from .deferred import Deferred
from .n_step import NStep
from .one_step import DoubleStep, OneStep
from .planning import Planning
from .traces import Traces
from .tree_backup import TreeBackup

__all__ = ["Credit", "credit_for"]

_METHODS: dict[str, type[TableCredit]] = {
    "one_step": OneStep,
    "double": DoubleStep,
    "n_step": NStep,
    "tree": TreeBackup,
    "accumulating": Traces,
    "replacing": Traces,
}


def credit_for(table: Table, bootstrap: Bootstrap) -> Credit:
    credit: Credit = _METHODS[table.variant.credit](table, bootstrap)
    if table.variant.planning:
        credit = Planning(table, credit)
    if table.variant.deferred:
        credit = Deferred(table.space, credit)
    return credit
