"""Compile tuned.c for a problem, with GCC or Clang, and call it."""

import ctypes
import os
import shutil
import subprocess
import tempfile
import timeit
from functools import cache, partial
from pathlib import Path

import numpy as np

COMPILER = shutil.which(os.environ.get("CC", "cc"))
TRANSITION = np.dtype([("reward", "f8"), ("border", "u4"), ("next_row", "u4")])
LARGEST_WORD = 2**32 - 1


class Experiment(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_void_p) for name in ("transitions", "q", "returns", "lengths")),
        *((name, ctypes.c_int64) for name in ("n_values", "start_row", "n_seeds", "n_episodes")),
        ("max_steps", ctypes.c_int64),
        *((name, ctypes.c_double) for name in ("alpha", "epsilon", "gamma")),
    )


@cache
def compiled(**constants):
    flags = ["-O3", "-march=native", "-shared", "-fPIC"]
    flags += [f"-D{name}={value}" for name, value in constants.items()]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        source, library = Path(__file__).with_name("tuned.c"), Path(folder, "tuned.so")
        subprocess.run([COMPILER, *flags, source, "-o", library], check=True)
        return ctypes.CDLL(str(library)).run_experiment


def transitions_of(env):
    """A row for each state and action. Those with fewer outcomes repeat their last."""
    offsets, next_state, probability, reward, terminated, noise = env.outcomes
    counts = np.diff(offsets)
    if counts.min() == 0 or env.n_actions > 64 or np.any(noise) or env.start.max() < 1:
        raise ValueError("the C rival needs at most 64 actions, all legal, one start and no noise")
    places = offsets[:-1, None] + np.minimum(np.arange(counts.max()), counts[:, None] - 1)
    table = np.empty(places.shape, TRANSITION)
    table["reward"] = reward[places]
    table["border"] = np.minimum(probability[places].cumsum(1) * 2**32, LARGEST_WORD)
    rows = next_state.astype(np.int64) * env.n_actions
    table["next_row"] = np.where(terminated, LARGEST_WORD, rows)[places]
    return table


def builds(env, algorithm, alpha, epsilon, seeds, episodes):
    """Give a function that returns (returns, lengths), for each way of finding the best action."""
    transitions = transitions_of(env)
    shape = {"N_ACTIONS": env.n_actions, "N_OUTCOMES": transitions.shape[1], "RULE": algorithm}

    def run(run_experiment):
        q = np.empty(env.legal.size)
        returns, lengths = np.empty((seeds, episodes)), np.empty((seeds, episodes), np.int64)
        arrays = (array.ctypes.data for array in (transitions, q, returns, lengths))
        start_row, max_steps = env.start.argmax() * env.n_actions, env.max_steps or 2**62
        sizes = q.size, start_row, seeds, episodes, max_steps
        run_experiment(ctypes.byref(Experiment(*arrays, *sizes, alpha, epsilon, env.gamma)))
        return returns, lengths

    return [partial(run, compiled(**shape, BRANCHING=branching)) for branching in (0, 1)]


def learner(env, algorithm, **settings):
    """The build that is faster at this experiment."""
    candidates = builds(env, algorithm, **settings)
    return min(candidates, key=lambda run: min(timeit.repeat(run, number=1, repeat=2)))
