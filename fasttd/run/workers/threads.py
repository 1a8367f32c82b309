"""Run batches on threads of this process."""

from concurrent.futures import Future, ThreadPoolExecutor

from ...plan.design import Cells
from ...plan.experiment import Seeds
from ..runner import Runner
from ..work import Delivery, Work
from .workers import Workers


class Threads(Workers):
    """Even a lone batch gets a thread, because Python sees Ctrl-C only while the main one is free.

    With `share_batches`, all the threads take runs from one batch until it is whole. Otherwise each
    has its own, and hands in what it has finished every few seconds.
    """

    def __init__(self, runner: Runner, threads: int, share_batches: bool = False) -> None:
        self._runner, self._threads, self._share_batches = runner, threads, share_batches
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="fasttd")
        self._under_way: set[Work] = set()
        self._work_of: dict[Future[Delivery], Work] = {}

    def slots(self) -> int:
        return 1 if self._share_batches else self._threads

    def submit(self, cells: Cells, seeds: Seeds) -> Future[Delivery]:
        work = self._runner.prepare(cells, seeds, self._threads if self._share_batches else 1)
        self._under_way.add(work)  # Before it begins, so that Ctrl-C cannot leave it running.
        if self._share_batches:
            n_others = min(self._threads, work.n_calls) - 1
            others = [self._pool.submit(work.make_calls) for _ in range(n_others)]
            future = self._pool.submit(work.run_whole, others)
        else:
            future = self._pool.submit(work.run_for_a_while)
        self._work_of[future] = work
        return future

    def delivery(self, future: Future[Delivery]) -> Delivery:
        self._under_way.remove(self._work_of.pop(future))
        return future.result()

    def under_way(self) -> int:
        return sum(work.done() for work in self._under_way)

    def close(self) -> None:
        for work in self._under_way:
            work.halt()
        self._pool.shutdown(cancel_futures=True)
