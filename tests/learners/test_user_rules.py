"""Rules that users write."""

import inspect
import types

import numba
import numpy as np
import pytest
from plain_learner import random_mdp

import fasttd as td

ENV = random_mdp(0)
SETTINGS = {"episodes": 30, "seeds": 11, "threads": 1, "record": "q"}


def mean_under(probabilities, values):
    return probabilities @ values


def blend(values, probabilities, action, kappa, *, scale=1.0):
    return scale * (kappa * values.max() + (1 - kappa) * mean_under(probabilities, values))


def test_parameters_are_axes_and_plain_helpers_compile():
    result = td.sweep(
        ENV, algorithm=[blend, "q_learning", "expected_sarsa"], kappa=[0, 1], **SETTINGS
    )
    assert result.q.dims[:2] == ("algorithm", "kappa")
    assert result.scale == 1
    own = result.q.sel(algorithm="blend")
    np.testing.assert_array_equal(own.sel(kappa=1), result.q.sel(algorithm="q_learning", kappa=1))
    np.testing.assert_allclose(own.sel(kappa=0), result.q.sel(algorithm="expected_sarsa", kappa=0))


def test_a_changed_outside_value_is_noticed():
    level = 1.0

    def constant(values, probabilities, action):
        return level

    env = td.MDP([[0]], reward=0, max_steps=1)
    for level in 1.0, np.inf:
        result = td.sweep(env, algorithm=constant, alpha=1, episodes=1, record="q")
        assert result.q.item() == 1 if level == 1 else result.diverged.item()


def misspelt(values, probabilities, action):
    best = values.max()
    return best + valeus[action]  # noqa: F821


def wrong_method(values, probabilities, action):
    best = values.max()
    return best + values.maximum()


def wrong_types(values, probabilities, action):
    best = values.max()
    return best + "1"


def out_of_bounds(values, probabilities, action):
    best = values.max()
    return best + values[len(values)]


def not_a_number(values, probabilities, action):
    return values * probabilities


@pytest.mark.parametrize(
    ("rule", "offset", "cause"),
    [
        (misspelt, 2, "valeus"),
        (wrong_method, 2, "maximum"),
        (wrong_types, 2, "add"),
        (out_of_bounds, 2, "IndexError"),
        (not_a_number, 0, "one number"),
    ],
)
def test_a_mistake_points_at_the_users_line(rule, offset, cause):
    with pytest.raises((TypeError, ValueError), match=cause) as caught:
        td.sweep(ENV, algorithm=rule, **SETTINGS)
    lines, first = inspect.getsourcelines(rule)
    assert f"line {first + offset}\n    {lines[offset].strip()}" in str(caught.value)
    assert len(str(caught.value).splitlines()) == 3


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda values: 0, "wrong arguments"),
        (lambda v, p, a, **rest: 0, "wrong arguments"),
        (np.max, "plain function"),
        (lambda v, p, a: v[np.random.randint(2)], "random numbers"),  # noqa: NPY002
        (blend, "give it a value with kappa="),
        (lambda v, p, a, alpha: 0, "a name that fasttd uses"),
    ],
)
def test_a_wrong_signature_is_explained(rule, message):
    with pytest.raises((TypeError, ValueError), match=message):
        td.sweep(ENV, algorithm=rule, **SETTINGS)


def test_a_changed_attribute_of_a_module_is_noticed():
    config = types.ModuleType("config")

    def constant(values, probabilities, action):
        return config.level

    env = td.MDP([[0]], reward=0, max_steps=1)
    for config.level in 1.0, 2.0:
        assert td.sweep(env, algorithm=constant, alpha=1, episodes=1, record="q").q == config.level


def test_indices_are_checked_in_a_helper_that_is_jitted_already():
    beyond = numba.njit(lambda values: values[9])
    with pytest.raises(ValueError, match="IndexError"):
        td.sweep(ENV, algorithm=lambda values, p, a: beyond(values), **SETTINGS)


NOTEBOOK = """
import collections, enum, types, numba, numpy as np
config = types.ModuleType("config")
def rule(values, probabilities, action):
    return {reads}
"""
MODULE = "exec('import numba\\n@numba.njit\\ndef get(): return level', vars(config))"


@pytest.mark.parametrize(
    ("reads", "first", "second"),
    [
        ("Level.HIGH.value", *(f"class Level(enum.Enum): HIGH = {n}.0" for n in (1, 2))),
        ("P(1, 2).a", *(f"P = collections.namedtuple('P', {f!r})" for f in ("a b", "b a"))),
        ("p.a", *(f"p = collections.namedtuple('P', {f!r})(1, 2)" for f in ("a b", "b a"))),
        ("3 - 2 * (a[0] < 0) - (a[0] > 0)", "a = np.int8([-1])", "a = a.view(np.uint8)"),
        ("f(0.0)", *(f"f = numba.vectorize(lambda x: {n}.0)" for n in (1, 2))),
        ("f(config)", "f = lambda module: module.level; config.level = 1", "config.level = 2"),
        ("config.get()", f"config.level = 1; {MODULE}", "config.level = 2"),
        ("fs[0]()", "level = 1; fs = numba.njit(lambda: level),", "level = 2"),
        (
            "C().get()",
            *(
                "@numba.experimental.jitclass([])\nclass C:\n"
                f" def __init__(self): pass\n def get(self): return {n}"
                for n in (1, 2)
            ),
        ),
    ],
    ids=lambda text: text[:12],
)
def test_nothing_that_a_rule_reads_goes_stale(reads, first, second):
    cells, env = {"__name__": "notebook"}, td.MDP([[0]], reward=0, max_steps=1)
    exec(NOTEBOOK.format(reads=reads), cells)
    results = []
    for cell in first, second:
        exec(cell, cells)
        results.append(td.sweep(env, algorithm=cells["rule"], alpha=1, episodes=1, record="q"))
    assert [result.q.item() for result in results] == [1, 2]
    assert results[0].attrs["settings"] != results[1].attrs["settings"]  # Nor would a store resume.
