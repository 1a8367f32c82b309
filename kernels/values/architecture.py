"""What a network's kernel is compiled for."""

from typing import Literal, NamedTuple


class Architecture(NamedTuple):
    hidden: tuple[int, ...]
    n_features: int | None  # None for one-hot features
    loss: str
    optimizer: str
    learns_from: Literal["newest", "replay", "episodes"]
    has_target: bool
