"""The records that compare a run's table with the exact answer: regret and RMS errors."""

import ctypes
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..mdp.mdp import reach
from ..plan.plan import Plan
from ..policies import shares
from .binding.jobs import Cells, padded

_SNAPSHOT_BYTES = 2**20
_Callback = ctypes.CFUNCTYPE(None, ctypes.c_int64)


class Measures:
    """Solves the problem once for each discount, and only if the plan records such a measure."""

    def __init__(self, plan: Plan) -> None:
        self._plan, record = plan, plan.experiment.record
        self._error: dict[str, Any] = {}
        self._regrets = []
        if "q_error" in record or "rms_error" in record:
            exact, counted = self._exact_q() if "q_error" in record else self._exact_v()
            table_axes = (-2, -1) if "q_error" in record else -1
            weights = counted / counted.sum(table_axes, keepdims=True)
            self._error = {
                "exact": padded(np.where(counted, exact, 0)),
                "error_weights": padded(np.broadcast_to(weights, exact.shape)),
            }
        if "regret" in record:
            from ..exact.regret import GreedyRegret

            horizon = plan.experiment.max_steps
            self._regrets = [GreedyRegret(plan.env, gamma, horizon) for gamma in plan.grid["gamma"]]

    def for_kernel(self, outputs: dict[str, Any]) -> dict[str, Any]:
        """Keep the outputs that the kernel fills itself, and blank those it may not reach."""
        for name in outputs.keys() & {"error", "regret", "never_ends", "weights"}:
            outputs[name].fill(np.nan)
        own = {
            name: array for name, array in outputs.items() if name not in ("regret", "never_ends")
        }
        return own | self._error

    def exact_offsets(self, cells: NDArray[np.int64]) -> NDArray[np.int64]:
        grid, env = self._plan.grid, self._plan.env
        tables = grid.positions("gamma", cells)
        if "rms_error" not in self._plan.experiment.record:
            return tables * env.legal.size
        return (tables * len(grid["epsilon"]) + grid.positions("epsilon", cells)) * env.n_states

    @contextmanager
    def snapshots(
        self, cells: Cells, arrays: dict[str, NDArray[Any]], stop: NDArray[np.int64]
    ) -> Iterator[dict[str, Any]]:
        """The arguments through which one call hands over tables, whose regret goes to `arrays`."""
        if not self._regrets:
            yield {}
            return
        legal = self._plan.env.legal
        capacity = max(1, _SNAPSHOT_BYTES // (8 * legal.size))
        tables, places = np.empty((capacity, *legal.shape)), np.empty(capacity, np.int64)
        failures: list[Exception] = []

        def poll() -> None:
            if stop[0]:
                raise CancelledError

        def read(count: int) -> None:
            try:
                self._record_regret(tables[:count], places[:count], cells, arrays, poll)
            except CancelledError:
                pass  # Whatever stopped the sweep is reported where it happened.
            except Exception as error:  # ctypes would print it and carry on.
                failures.append(error)
                stop.fill(1)

        callback = _Callback(read)
        yield {
            "snapshots": tables,
            "snapshot_places": places,
            "snapshot_capacity": capacity,
            "read_snapshots": ctypes.cast(callback, ctypes.c_void_p).value,
        }
        if failures:
            raise failures[0]

    def _record_regret(
        self,
        tables: NDArray[np.float64],
        places: NDArray[np.int64],
        cells: Cells,
        arrays: dict[str, NDArray[Any]],
        poll: Callable[[], None],
    ) -> None:
        regret, never_ends = arrays["regret"].reshape(-1), arrays["never_ends"].reshape(-1)
        discounts = self._plan.grid.positions("gamma", cells[places // arrays["regret"][0].size])
        for discount in np.unique(discounts):
            chosen = slice(None) if len(self._regrets) == 1 else discounts == discount
            regret[places[chosen]], never_ends[places[chosen]] = self._regrets[discount](
                tables[chosen], poll
            )

    def _exact_q(self) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        from ..exact.answers import solve

        env = self._plan.env
        try:
            exact = [solve(env, gamma=gamma).q.values for gamma in self._plan.grid["gamma"]]
        except ValueError as error:
            cause, advised, _ = str(error).partition("; pass ")  # A sweep has only gamma of these.
            advice = "; pass a lower gamma" if advised else ""
            raise ValueError(f"q_error needs q*, but {cause}{advice}") from None
        # No estimate is ever near the -inf of an action that may lose reward for ever.
        return np.array(exact), np.isfinite(exact) & env.reachable[:, None]

    def _exact_v(self) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        from ..exact.answers import evaluate

        env, grid, given = self._plan.env, self._plan.grid, self._plan.behaviour_policy
        assert given is not None
        epsilon = np.array(grid["epsilon"])[:, None, None]
        policies = (1 - epsilon) * given.entries + epsilon * shares(env.legal)
        exact = np.array([evaluate(env, policies, gamma).v.values for gamma in grid["gamma"]])
        return exact, np.array([reach(env, policy > 0)[0] for policy in policies])
