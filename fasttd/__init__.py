"""Thousands of independent temporal-difference learners at once."""

from importlib import import_module
from typing import TYPE_CHECKING

from .version import __version__

if TYPE_CHECKING:
    from . import distributions as distributions
    from . import envs as envs
    from . import features as features
    from . import plot as plot
    from . import schedules as schedules
    from .calls.history import history as history
    from .calls.learn_from import learn_from as learn_from
    from .calls.policy_iteration import policy_iteration as policy_iteration
    from .calls.predict import predict as predict
    from .calls.sweep import sweep as sweep
    from .exact.answers import evaluate as evaluate
    from .exact.answers import solve as solve
    from .exact.approximation import best_fit as best_fit
    from .exact.approximation import fixed_point as fixed_point
    from .learners.learner import Learner as Learner
    from .learners.learner import Step as Step
    from .learners.learner import Value as Value
    from .learners.learner import table as table
    from .mdp.mdp import MDP as MDP
    from .network import Network as Network
    from .policies import boltzmann as boltzmann
    from .policies import epsilon_greedy as epsilon_greedy
    from .statistics.comparison import compare as compare
    from .statistics.selection import best as best
    from .statistics.summary import summarize as summarize
    from .store.load import load as load

# Each name is imported on first use, so that a program pays only for the libraries that it needs.
_HOMES = {
    "MDP": "mdp.mdp",
    "evaluate": "exact.answers",
    "solve": "exact.answers",
    "best_fit": "exact.approximation",
    "fixed_point": "exact.approximation",
    "history": "calls.history",
    "learn_from": "calls.learn_from",
    "policy_iteration": "calls.policy_iteration",
    "predict": "calls.predict",
    "sweep": "calls.sweep",
    "Learner": "learners.learner",
    "table": "learners.learner",
    "Value": "learners.learner",
    "Step": "learners.learner",
    "Network": "network",
    "boltzmann": "policies",
    "epsilon_greedy": "policies",
    "load": "store.load",
    "best": "statistics.selection",
    "compare": "statistics.comparison",
    "summarize": "statistics.summary",
}
_SUBMODULES: tuple[str, ...] = ("distributions", "envs", "features", "plot", "schedules")

__all__ = ["__version__"]
__all__ += [*_HOMES, *_SUBMODULES]


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return import_module(f".{name}", __name__)
        if name in _HOMES:
            return getattr(import_module(f".{_HOMES[name]}", __name__), name)
        raise AttributeError(f"module 'fasttd' has no attribute {name!r}")
