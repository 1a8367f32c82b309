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
from contextlib import suppress
from queue import SimpleQueue
from typing import Any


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
        assert self._child.stdin
        assert self._child.stdout
        try:
            pickle.dump(request, self._child.stdin)
            self._child.stdin.flush()
            answer = pickle.load(self._child.stdout)
            if isinstance(answer, Exception):
                raise answer
        except BaseException as error:
            self._stop()
            if isinstance(error, EOFError | OSError | pickle.UnpicklingError):
                raise MemoryError("the solver's process died, most likely out of memory") from None
            raise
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
