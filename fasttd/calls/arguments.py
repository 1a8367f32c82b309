"""What the signatures of the calls have in common."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from ..mdp.mdp import MDP

type Swept[Item] = Item | Sequence[Item] | NDArray[Any]
type PerEnv[Item] = Item | Callable[[MDP], Item]
type AlgorithmLike = str | type | Callable[..., float]
type Envs = MDP | Sequence[MDP] | Mapping[Any, MDP]
type Trials = pd.DataFrame | Sequence[Mapping[str, Any]]


def arguments_of(call_locals: Mapping[str, Any]) -> dict[str, Any]:
    """Every argument but `env`, from `locals()` at the start of a call whose last is `**own`."""
    arguments = {name: value for name, value in call_locals.items() if name not in ("env", "own")}
    return arguments | dict(call_locals["own"])
