"""What every way of assigning credit offers."""

from abc import ABC, abstractmethod

from ..block import Block
from ..bootstrap import Bootstrap, Step
from ..estimates import Write
from ..table import Table
from ..workspace import Part


class Credit(Part, ABC):
    @abstractmethod
    def learn(self, lanes: Block, step: Step) -> Write | None:
        """Take in an episode's next step. If that changes exactly one entry, say which."""

    def flush(self, lane: Block) -> None:
        """Make the updates that are still owed after an episode's last step."""


class TableCredit(Credit):
    def __init__(self, table: Table, bootstrap: Bootstrap) -> None:
        super().__init__(table.space)
        self.table, self.bootstrap = table, bootstrap
