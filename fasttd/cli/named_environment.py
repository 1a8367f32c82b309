"""The environment that a word on the command line stands for."""

import re
import warnings
from pathlib import Path

from .. import envs
from ..mdp.grid_world import read_grid
from ..mdp.mdp import MDP, from_draft

_GYMNASIUM_ID = re.compile(r"[\w:./-]+-v\d+")


def environment_from(text: str) -> MDP:
    """Give a built-in problem, the map in a file, or a Gymnasium environment, in that order.

    Every error is one line: a ValueError, or a ModuleNotFoundError if Gymnasium is missing.

    >>> environment_from("random_walk")
    <MDP: 5 states, 1 action, 10 outcomes, gamma=1>
    """
    name = text.lower().replace("-", "_")
    if name in envs.__all__:
        env: MDP = getattr(envs, name)()
        return env
    try:
        # A map with no way to end is refused by the call, which knows gamma and the step limit.
        return from_draft(read_grid(Path(text).read_text(encoding="utf-8-sig")))
    except FileNotFoundError:
        pass
    except UnicodeDecodeError:
        raise ValueError(f"the map {text!r} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise ValueError(f"cannot read the map {text!r}: {error.strerror}") from None
    except ValueError as error:
        raise ValueError(f"in {text!r}, {error}") from None
    if not _GYMNASIUM_ID.fullmatch(text):
        raise ValueError(
            f"{text!r} is not a map file, a Gymnasium id such as FrozenLake-v1, or a built-in "
            f"problem: {', '.join(envs.__all__)}"
        )
    # Gymnasium warns of an old version just before it raises for it, and sets its own filters.
    with warnings.catch_warnings(record=True, action="ignore"):
        return MDP.from_gymnasium(text)
