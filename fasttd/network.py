"""The description of a neural network that stands in for the table."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import checks
from .mdp.mdp import MDP
from .policies import is_labelled

MAX_LAYERS, MAX_UNITS, MAX_BATCH, MAX_REPLAY = 8, 4096, 10**6, 10**9
_BATCH = 32

Layer = tuple[NDArray[np.float64], NDArray[np.float64] | None]


@dataclass(frozen=True, repr=False, kw_only=True)
class Network:
    """A ReLU network from a state's features to all its action values, for `sweep(network=...)`.

    Its text is its label in results, and differs between any two networks that differ.

    Parameters
    ----------
    hidden
        The number of units in each hidden layer. `()` is linear, with no bias.
    features
        A (state, feature) matrix, such as `env.grid.coordinates`; by default one-hot. The labels
        of a DataFrame or a DataArray say which state each row is for.
    batch
        How many transitions each update averages over (32). One update follows every step.
    replay
        Draw the batch from this many of the latest transitions. By default it is the newest ones.
    target_every
        Take targets from a copy of the network, refreshed after this many updates.
    episodes_per_update
        Update only after this many episodes, on the mean over all their steps in place of `batch`.
    optimizer, loss
        "adam" or "sgd"; "huber" or "squared" (½δ²).

    >>> import fasttd as td
    >>> dqn = td.Network(hidden=(64,), replay=10_000, target_every=250)
    >>> result = td.sweep(td.envs.cliff_walking(), network=dqn, steps=500, seeds=2)
    >>> result.network.item()
    'Network(hidden=(64,), replay=10000, target_every=250)'
    """

    hidden: Sequence[int] = (64,)
    features: ArrayLike | None = field(default=None, compare=False)
    batch: int | None = None
    replay: int | None = None
    target_every: int | None = None
    episodes_per_update: int | None = None
    optimizer: Literal["adam", "sgd"] = "adam"
    loss: Literal["huber", "squared"] = "huber"
    _label: str = field(init=False, default="")

    def __post_init__(self) -> None:
        checked: dict[str, Any] = {
            "hidden": _hidden(self.hidden),
            "features": None if self.features is None else _features(self.features),
            "optimizer": checks.choice("optimizer", self.optimizer, ("adam", "sgd")),
            "loss": checks.choice("loss", self.loss, ("huber", "squared")),
        }
        for name in ("replay", "target_every", "episodes_per_update"):
            if (value := getattr(self, name)) is not None:
                checked[name] = checks.whole(name, value, high=MAX_REPLAY)
        if not self.episodes_per_update:
            batch = _BATCH if self.batch is None else self.batch
            checked["batch"] = batch = checks.whole("batch", batch, high=MAX_BATCH)
            if checked.get("replay", batch) < batch:
                raise ValueError(f"replay={self.replay} cannot hold a batch of batch={batch}")
        for name in ("replay", "batch"):
            if self.episodes_per_update and (value := getattr(self, name)) is not None:
                raise ValueError(
                    f"episodes_per_update={self.episodes_per_update} does not combine with "
                    f"{name}={value}: the update is on the steps of those episodes alone"
                )
        vars(self).update(checked)
        vars(self)["_label"] = self._spelled()

    def __repr__(self) -> str:
        return self._label

    @property
    def replays(self) -> bool:
        """Whether batches are drawn from more than the newest transitions."""
        return (self.replay or 0) > (self.batch or 0)

    def n_weights(self, env: MDP) -> int:
        """The number of weights and biases on `env`."""
        return sum((rows + bool(self.hidden)) * columns for rows, columns in self._shapes(env))

    def layers(self, env: MDP, weights: ArrayLike) -> list[Layer]:
        """Split recorded `weights` into each layer's (input, output) matrix and its biases.

        Leading dimensions are kept. A linear network has None for biases.

        >>> import fasttd as td
        >>> env, network = td.envs.cliff_walking(), td.Network(hidden=(8,))
        >>> result = td.sweep(env, network=network, steps=10, seeds=3, record="weights")
        >>> [(w.shape, b.shape) for w, b in network.layers(env, result.weights)]
        [((3, 48, 8), (3, 8)), ((3, 8, 4), (3, 4))]
        """
        rest, size = np.atleast_1d(checks.numbers("weights", weights)), self.n_weights(env)
        if rest.shape[-1] < size or not np.isnan(rest[..., size:]).all():
            raise ValueError(
                f"weights of shape {rest.shape} are not those of {self}, which has {size:,}"
            )
        layers: list[Layer] = []
        for rows, columns in self._shapes(env):
            ends = np.cumsum([rows * columns, columns * bool(self.hidden)])
            matrix, biases, rest = np.split(rest, ends, axis=-1)
            matrix = matrix.reshape(*rest.shape[:-1], rows, columns)
            layers.append((matrix, biases if self.hidden else None))
        return layers

    def _shapes(self, env: MDP) -> list[tuple[int, int]]:
        n_inputs = env.n_states if self.features is None else np.shape(self.features)[1]
        return list(pairwise([n_inputs, *self.hidden, env.n_actions]))

    def _spelled(self) -> str:
        parts = []
        for name, default in ((entry.name, entry.default) for entry in fields(self) if entry.init):
            value = getattr(self, name)
            if name == "features":
                parts += [] if value is None else [f"{name}={_spelled_features(value)}"]
            elif name == "hidden" or (value != default and (name, value) != ("batch", _BATCH)):
                parts.append(f"{name}={value!r}")
        return f"Network({', '.join(parts)})"


def _hidden(given: Any) -> tuple[int, ...]:
    is_list = isinstance(given, Sequence) and not isinstance(given, str | bytes)
    if not (is_list or getattr(given, "ndim", None) == 1):
        raise TypeError(f"hidden must list the layers' sizes, as in (64,) or (), not {given!r}")
    if len(given) > MAX_LAYERS:
        raise ValueError(f"hidden can have at most {MAX_LAYERS} layers, not {len(given)}")
    return tuple(checks.whole(f"hidden[{i}]", size, high=MAX_UNITS) for i, size in enumerate(given))


def _spelled_features(features: Any) -> str:
    digest = hashlib.sha256(np.asarray(features).data)
    if is_labelled(features):
        states = features["state"].values.tolist()
        digest.update(b"" if states == list(range(len(states))) else repr(states).encode())
    return f"{features.shape[0]}x{features.shape[1]} #{digest.hexdigest()[:12]}"


def _features(given: Any) -> Any:
    """A matrix of float32, which keeps the labels of its states until it meets an environment."""
    if not (getattr(given, "ndim", 0) == 2 and bool(is_labelled(given))):
        return _matrix(given)
    from .tables import labelled_features

    table = labelled_features(given).transpose("state", ...)
    return table.copy(data=_matrix(table))


def _matrix(given: object) -> NDArray[np.float32]:
    matrix = checks.numbers("features", given)
    if matrix.ndim != 2 or not matrix.size:
        raise ValueError(f"features must be a (state, feature) matrix, not of shape {matrix.shape}")
    with np.errstate(over="ignore", under="ignore"):
        features = matrix.astype(np.float32, order="C")
    dims = ["state", "feature"]
    checks.refuse(~np.isfinite(features), "features", matrix, dims, "each must be a finite float32")
    # The tails of radial basis functions, say, would make denormal products, which are very slow.
    features[abs(features) < 1e-12 * abs(features).max(0)] = 0
    features.setflags(write=False)
    return features
