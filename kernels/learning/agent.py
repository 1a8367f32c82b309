"""The learner's half of a step: choose an action, and learn from what follows."""

from typing import NamedTuple

from ..credit import Credit, CreditKind, credit_for
from ..recipe import MAIN, SHORT_ROW, Recipe, TableShape
from ..runtime.workspace import Workspace
from ..staging import Array, Lanes, cut, where
from ..values.architecture import Architecture
from ..values.leaders import LeaderTable
from ..values.linear import DenseLinear, FeatureKind, Features, SparseLinear
from ..values.policies import LOWEST_LEGAL
from ..values.protocol import Initial, InitialKind, Marks, Values, tabulated
from ..values.table import Number, Table
from .routines import Acting, Routines


class AgentKind(NamedTuple):
    recipe: Recipe
    acting: Acting
    credit: CreditKind
    initial: InitialKind
    features: FeatureKind | None = None
    network: Architecture | None = None
    """It needs a width of 1."""
    exploring_starts: bool = False


class Agent:
    """Joins a recipe to its tables and to a way of assigning credit."""

    def __init__(self, space: Workspace, kind: AgentKind) -> None:
        self._space, self._kind, self.recipe = space, kind, kind.recipe
        self._initial, self._marks = Initial(space, kind.initial), Marks(space)
        self._features = kind.features and Features(space, kind.features)
        self.tables = {shape.name: self._values_for(shape) for shape in self.recipe.tables}
        self.routines = Routines(space, self.recipe, kind.acting, self.tables, self._marks)
        self.credit: Credit = credit_for(self.routines, kind.credit)
        self.has_network = kind.network is not None
        self._n_columns = 1 if self.recipe.predicts else space.n_actions
        self.size = space.n_states * self._n_columns

    def choose(self, state: Lanes, bits: Lanes, is_first: Lanes) -> Lanes:
        (policy,) = self.routines.run(self.recipe.choose, state=state)
        action: Lanes = policy.draw(bits)
        if not self._kind.exploring_starts:
            return action
        any_legal = self._marks.row(state).any_reaching(Lanes.of(LOWEST_LEGAL), bits)
        return where(is_first, any_legal, action)

    def prefetch(self, state: Lanes) -> None:
        for table in self.tables.values():
            table.prefetch(state)
        cut()

    def as_table(self) -> Array:
        """What results report of one lane as `q` or `v`."""
        if name := self.recipe.values.plain_table:
            return self.tables[str(name)].as_table()
        return tabulated(
            self._space,
            self.size,
            self._n_columns,
            lambda state: self.routines.run(self.recipe.values, state=state)[0],
        )

    def _values_for(self, shape: TableShape) -> Values:
        space, kind = self._space, self._kind
        if kind.network and shape.name == MAIN:
            from ..network import NetworkValues

            return NetworkValues(space, shape, kind.network)
        if shape.linear and self._features:
            linear = DenseLinear if self._features.kind.n_dense else SparseLinear
            return linear(space, shape, self._initial, self._marks, self._features)
        if not (shape.dims or shape.copies):
            return Number(space, shape)
        # Traces change values without a write, which would leave the leaders behind.
        leads = space.n_actions > SHORT_ROW and not (shape.copies or self.recipe.trace)
        table = LeaderTable if leads and self.recipe.maximises(shape.name) else Table
        return table(space, shape, self._initial, self._marks)
