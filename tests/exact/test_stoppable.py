import signal
import threading
import time
from functools import partial
from operator import methodcaller

import numpy as np
import psutil
import pytest

import fasttd as td
from fasttd.exact import factors, methods
from fasttd.exact.stoppable import Elsewhere


def solver_processes():
    children = psutil.Process().children()
    return [child for child in children if "stoppable" in " ".join(child.cmdline())]


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
@pytest.mark.parametrize(
    "call",
    [
        partial(td.evaluate, policy=np.zeros(20_000, int), method="linear_solve"),
        partial(td.solve, method="linear_program"),
    ],
)
def test_ctrl_c_stops_a_call_that_would_take_minutes_and_leaves_nothing_running(call):
    seen = []

    def press_once_it_is_under_way():
        while not seen:
            time.sleep(0.05)
            seen.extend(solver_processes())
        time.sleep(0.2)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=press_once_it_is_under_way, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        call(td.envs.garnet(20_000))
    signal.signal(signal.SIGINT, before)
    assert not seen[0].is_running()


def test_answers_from_another_process_are_those_of_sweeps(monkeypatch):
    monkeypatch.setattr(factors, "_MOST_WORK_HERE", 0)
    monkeypatch.setattr(methods, "_LARGEST_QUICK_PROGRAM", 0)
    env, policy = td.envs.garnet(1500), np.zeros(1500, int)
    by_lu, by_sweeps = (td.evaluate(env, policy, method=m).v for m in ("linear_solve", "iteration"))
    np.testing.assert_allclose(by_lu, by_sweeps, rtol=0, atol=1e-8)
    small = td.envs.garnet(30)
    np.testing.assert_allclose(td.solve(small, method="linear_program").v, td.solve(small).v)
    assert not solver_processes()


def test_errors_come_back_and_a_death_is_named():
    with pytest.raises(ValueError, match="substring not found"):
        Elsewhere(str).apply(methodcaller("index", "x"))
    made = Elsewhere(str)
    solver_processes()[0].kill()
    with pytest.raises(MemoryError, match="process died"):
        made.apply(len)
