"""What the scheduler asks of any place where batches run."""

from abc import ABC, abstractmethod
from concurrent.futures import Future

from ...plan.design import Cells
from ...plan.experiment import Seeds
from ..work import Delivery


class Workers(ABC):
    @abstractmethod
    def slots(self) -> int:
        """How many batches can run at once."""

    @abstractmethod
    def submit(self, cells: Cells, seeds: Seeds) -> Future[Delivery]: ...

    def spare_batches(self) -> int:
        """How many more batches to queue than are needed to keep the slots busy."""
        return 0

    def delivery(self, future: Future[Delivery]) -> Delivery:
        """Take the result of a batch that has ended."""
        return future.result()

    def under_way(self) -> int:
        """The episodes or steps that running batches have done, as far as can be seen from here."""
        return 0

    def close(self) -> None:  # noqa: B027
        """Let go of what the sweep held. The user's executor stays open."""
