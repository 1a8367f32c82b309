"""Every setting, declared once. Designs, flags, labels and a store's identity derive from these.

The command line reads this module to print its help, so it imports nothing that is slow to load.
"""

import math
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .. import checks
from ..distributions import Distribution
from ..kernels.recipe import CORRECTIONS

Check = Callable[[str, Any], Any]
"""Checks one value, which its first argument names in messages, and gives its normal form."""

CONTROL = ("sweep", "history")
_ACTING = (*CONTROL, "predict")
_ON_STEPS = (*_ACTING, "policy_iteration")
_ALL = (*_ON_STEPS, "learn_from")
MAX_PLANNING_STEPS = 10**6


class Setting(NamedTuple):
    """Something that decides how a run learns, and that a list of values makes an axis of."""

    symbol: str
    help: str
    default: Any
    """With None, it is absent unless it is given or the call works out a default."""
    check: Check
    calls: tuple[str, ...]
    """Those that take it. In the others it keeps its default."""
    text: type = float
    """What a command line gives for it: float, int, str, bool, or object if it cannot."""
    shapes_kernel: bool = False
    """Each value needs code of its own, where most are only numbers that a kernel is given."""
    always_shown: bool = False
    """Results mention it even if it is not given. Leave this off, and older stores resume."""
    in_titles: bool = False
    """A picture or a report states it even where it is not swept."""
    needs: tuple[str, ...] = ()
    """It has no effect unless one of these is given too."""
    other_names: tuple[str, ...] = ()
    """What other libraries call it."""

    @property
    def choices(self) -> tuple[str, ...]:
        """The words that it takes, if they are a fixed few."""
        return tuple(getattr(self.check, "keywords", {}).get("options", ()))


def number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    if isinstance(value, np.floating):
        value = float(str(value))  # A float32 means the decimal that it prints as.
    return checks.number(name, checks.rounded(checks.number(name, value)), low, high)


def scheduled(name: str, value: object, low: float = 0, high: float = math.inf) -> Any:
    """A number or a schedule."""
    if not isinstance(value, int | float):
        from ..schedules import Schedule

        if isinstance(value, Schedule):
            if value.high > high:
                raise ValueError(
                    f"{name} must be from {low:g} to {high:g}, and {value} reaches {value.high:g}"
                )
            return value
    return number(name, value, low, high)


fraction = partial(number, low=0, high=1)


def _one_of(*options: str) -> Check:
    return partial(checks.choice, options=options)


def _initial(name: str, value: object) -> float | Distribution:
    return value if isinstance(value, Distribution) else number(name, value)


def _network(name: str, value: object) -> object:
    if value is not None:
        from ..network import Network

        if not isinstance(value, Network):
            raise TypeError(f"{name} must be a fasttd.Network or None, not {value!r:.80}")
    return value


def algorithm_of(name: str, value: object, predicts: bool = False) -> Any:
    from ..learners.algorithm import read_algorithm

    return read_algorithm(value, predicts, name)


def _read_later(name: str, value: object) -> object:
    """For a value that can be checked only against the environments."""
    return value


# In the order of a result's dimensions.
SETTINGS = {
    "algorithm": Setting(
        "algorithm",
        "the learning algorithm",
        "q_learning",
        algorithm_of,
        _ALL,
        text=str,
        shapes_kernel=True,
        always_shown=True,
        in_titles=True,
        other_names=("algo", "method"),
    ),
    "alpha": Setting(
        "α",
        "the step size, or a schedule",
        0.1,
        partial(scheduled, high=1),
        _ALL,
        always_shown=True,
        in_titles=True,
        other_names=("learning_rate", "lr", "step_size"),
    ),
    "epsilon": Setting(
        "ε",
        "the chance of exploring, or a schedule",
        0.1,
        partial(scheduled, high=1),
        _ALL,
        always_shown=True,
        in_titles=True,
        other_names=("eps", "exploration", "exploration_rate"),
    ),
    "temperature": Setting(
        "temperature",
        "selects Boltzmann exploration in place of ε-greedy",
        None,
        scheduled,
        (*CONTROL, "learn_from"),
        always_shown=True,
        in_titles=True,
        other_names=("tau", "temp"),
    ),
    "gamma": Setting(
        "γ",
        "the discount; by default the environment's",
        None,
        fraction,
        _ALL,
        always_shown=True,
        other_names=("discount", "discount_factor", "discount_rate"),
    ),
    "initial_q": Setting(
        "initial Q",
        "the initial action values: a number or a distribution",
        0.0,
        _initial,
        (*CONTROL, "learn_from"),
        always_shown=True,
        other_names=("q0", "q_init", "initial_value"),
    ),
    "initial_v": Setting(
        "initial V",
        "the initial state values: a number or a distribution",
        0.0,
        _initial,
        ("predict",),
        always_shown=True,
        other_names=("v0", "v_init", "initial_value"),
    ),
    "update": Setting(
        "update",
        "learn after each step, or after each episode",
        "step",
        _one_of("step", "episode"),
        _ACTING,
        text=str,
        shapes_kernel=True,
        always_shown=True,
    ),
    "n_step": Setting(
        "n",
        "the length of returns",
        1,
        checks.whole,
        _ON_STEPS,
        text=int,
        shapes_kernel=True,
        always_shown=True,
        other_names=("n",),
    ),
    "trace_decay": Setting(
        "λ",
        "λ of eligibility traces",
        0.0,
        fraction,
        _ON_STEPS,
        always_shown=True,
        other_names=("lambda", "lam", "lmbda"),
    ),
    "trace": Setting(
        "trace",
        "the kind of eligibility trace",
        "accumulating",
        _one_of("accumulating", "replacing", "dutch"),
        _ACTING,
        text=str,
        shapes_kernel=True,
        always_shown=True,
        needs=("trace_decay",),
    ),
    "correction": Setting(
        "correction",
        "how much of later errors flows back past an action; by default the algorithm's choice",
        None,
        _one_of(*CORRECTIONS),
        _ACTING,
        text=str,
        shapes_kernel=True,
    ),
    "planning_steps": Setting(
        "planning steps",
        "Dyna's planned updates for each real step",
        0,
        partial(checks.whole, low=0, high=MAX_PLANNING_STEPS),
        CONTROL,
        text=int,
        shapes_kernel=True,
        always_shown=True,
    ),
    "planning_bonus": Setting(
        "κ",
        "κ of Dyna-Q+: a planned step pays κ √(steps since its action was tried) more",
        0.0,
        partial(number, low=0),
        CONTROL,
        needs=("planning_steps",),
    ),
    "exploring_starts": Setting(
        "exploring starts",
        "begin each episode with a state and an action drawn uniformly",
        False,
        checks.switch,
        CONTROL,
        text=bool,
        shapes_kernel=True,
    ),
    "network": Setting(
        "network",
        "a network in place of the table",
        None,
        _network,
        CONTROL,
        text=object,
        shapes_kernel=True,
    ),
    "features": Setting(
        "features",
        "a (state, feature) matrix, in which values are linear",
        None,
        _read_later,
        _ACTING,
        text=object,
        shapes_kernel=True,
    ),
    "initial_weights": Setting(
        "initial weights",
        "the initial weights of the features: a number, a vector or a distribution",
        0.0,
        _initial,
        _ACTING,
        text=object,
        needs=("features",),
    ),
}

IN_TITLES = tuple(name for name, setting in SETTINGS.items() if setting.in_titles)


def settings_of(call: str) -> dict[str, Setting]:
    return {name: setting for name, setting in SETTINGS.items() if call in setting.calls}


def kind_of(name: str, value: Any) -> Hashable:
    """Values of the same kind combine with the same things, and can share a kernel."""
    if name == "env":
        return value.legal.shape, bool(value.legal.all())
    if name in SETTINGS and SETTINGS[name].shapes_kernel:
        return value  # type: ignore[no-any-return]
    if name in ("trace_decay", "planning_bonus", "max_steps"):
        return bool(value)
    if isinstance(value, float):
        return float
    # A schedule, a distribution, or else a table or a learner's setting that shapes its code.
    return getattr(value, "clock", None) or getattr(value, "kind", value)  # type: ignore[no-any-return]
