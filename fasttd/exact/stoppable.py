"""Long calls into SciPy that Ctrl-C can stop.

SuperLU and HiGHS never look for signals, and a thread cannot be stopped, so a long call runs in a
child process. The child runs this file as a script: it needs neither fasttd nor the user's program.
"""

import os
import pickle
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

_SECONDS_BETWEEN_LOOKS = 0.1


class Elsewhere[Made]:
    """What `make()` gives, made and kept in a child process that lasts as long as this object."""

    def __init__(self, make: Callable[[], Made]) -> None:
        self._child = subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # Ctrl-C in a terminal reaches the child too.
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )
        self._stop = weakref.finalize(self, _stop, self._child)
        self._ask(make)

    def apply[Answer](self, function: Callable[[Made], Answer]) -> Answer:
        """Give `function(made)`, or raise what it raises."""
        answer: Answer = self._ask(function)
        return answer

    def _ask(self, request: object) -> Any:
        # A thread does the talking, since on Windows Ctrl-C does not interrupt a pipe's reader.
        with ThreadPoolExecutor(1) as thread:
            try:
                reply = thread.submit(_exchange, self._child, request)
                while not wait([reply], _SECONDS_BETWEEN_LOOKS).done:
                    pass
                return reply.result()
            except BaseException:
                self._stop()
                raise


def _exchange(child: subprocess.Popen[bytes], request: object) -> Any:
    assert child.stdin
    assert child.stdout
    try:
        pickle.dump(request, child.stdin)
        child.stdin.flush()
        answer = pickle.load(child.stdout)
    except (EOFError, OSError, pickle.UnpicklingError):
        raise MemoryError("the solver's process died, most likely out of memory") from None
    if isinstance(answer, Exception):
        raise answer
    return answer


def _stop(child: subprocess.Popen[bytes]) -> None:
    child.kill()
    with suppress(OSError), child:  # Leaving the block closes the pipes, and waits.
        pass


def _serve() -> None:
    requests: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        finally:  # The parent has gone, perhaps killed in the middle of our work.
            os._exit(0)

    # SuperLU prints its complaints, which must not get among the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    threading.Thread(target=listen, daemon=True).start()
    made: list[Any] = []
    while True:
        try:
            answer = requests.get()(*made)
            if not made:  # The first request makes the object, which stays here.
                made, answer = [answer], None
        except Exception as error:
            answer = error
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    _serve()
