"""The wrappers around an environment, in Gymnasium and in the old `gym`.

Classes are recognised by name, so that neither library has to be installed for the other.
"""

import copy
import inspect
from contextlib import suppress
from typing import Any

_LIBRARIES = ("gymnasium", "gym")
# These pass on the states, actions and rewards of what they wrap as they are.
_TRANSPARENT = {
    "Wrapper",
    "HumanRendering",
    "Monitor",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "RecordEpisodeStatistics",
    "RecordVideo",
    "RenderCollection",
    "StepAPICompatibility",
    "TimeLimit",
}


def is_a(env: object, *names: str, libraries: tuple[str, ...] = _LIBRARIES) -> bool:
    """Whether `env` is an instance of a class of the `libraries` with one of these names."""
    return any(_name(kind, libraries) in names for kind in type(env).__mro__)


def author(env: object, method: str) -> str | None:
    """The name of the library class from which `env` has `method`, or None if a user wrote it."""
    return next((_name(kind) for kind in type(env).__mro__ if method in vars(kind)), "Env")


def own(env: object, name: str) -> Any:
    """An attribute of `env` itself, or None. An old wrapper would fetch it from further in."""
    return None if inspect.getattr_static(env, name, None) is None else getattr(env, name)


def layers(env: Any) -> list[Any]:
    """Give `env` and everything that it wraps, from the outside in."""
    return [env, *layers(env.env)] if is_a(env, "Wrapper") else [env]


def table_holder(env: Any) -> Any:
    """The outermost layer that has a `P`. Nothing around it may change what happens."""
    for layer in layers(env):
        if inspect.getattr_static(layer, "P", None) is not None:
            return layer
        if is_a(layer, "Wrapper") and not _is_transparent(layer):
            raise ValueError(
                f"P does not describe an environment inside the wrapper {type(layer).__name__}, "
                "which can change its rewards, observations or actions; leave the wrapper out, or "
                "give it a P of its own"
            )
    raise ValueError(
        f"{type(layer).__name__} has no P table of transitions; describe it with "
        "MDP.from_function instead"
    )


def with_same_start(env: Any) -> list[Any]:
    """Give `env` and the layers inside it whose `reset` gives the same observation."""
    passes_on = is_a(env, "Wrapper") and author(env, "reset") in _TRANSPARENT
    return [env, *with_same_start(env.env)] if passes_on else [env]


def time_limits(env: Any) -> list[int]:
    """Every limit in `env`. Its `spec` tells only of the outermost."""
    limits = [layer._max_episode_steps for layer in layers(env) if is_a(layer, "TimeLimit")]
    return [limit for limit in limits if limit is not None]


def silent_copy(env: Any) -> Any:
    """A copy that draws and records nothing, and leaves the episode and generator of `env` be."""
    wraps = is_a(env, "Wrapper")
    if wraps and _is_transparent(env):
        return silent_copy(env.env)
    twin = object.__new__(type(env))
    vars(twin).update(vars(env))
    copied = {id(env): twin} | ({id(env.env): silent_copy(env.env)} if wraps else {})
    for name, value in vars(env).items():
        if name != "P":
            with suppress(TypeError):  # A window or an open file cannot be copied.
                vars(twin)[name] = copy.deepcopy(value, dict(copied))
    if not wraps:
        vars(twin)["render_mode"] = None
    return twin


def _is_transparent(wrapper: object) -> bool:
    return {author(wrapper, "step"), author(wrapper, "reset")} <= _TRANSPARENT


def _name(kind: type, libraries: tuple[str, ...] = _LIBRARIES) -> str | None:
    return kind.__name__ if kind.__module__.partition(".")[0] in libraries else None
