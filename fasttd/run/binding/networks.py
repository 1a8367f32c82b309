"""What a network's kernel is told. Imported only for a network."""

from typing import Any

import numpy as np

from ...kernels.job import Architecture
from ...kernels.network.products import padded
from ...kernels.slots import aligned_zeros
from ...mdp.mdp import MDP
from ...network import Network
from ...plan.experiment import Experiment
from ...plan.networks import features_on


def architecture_of(network: Network) -> Architecture:
    return Architecture(
        tuple(network.hidden),
        None if network.features is None else np.shape(network.features)[1],
        network.loss,
        network.optimizer,
        "episodes" if network.episodes_per_update else "replay" if network.replays else "newest",
        network.target_every is not None,
    )


def arguments_of(
    env: MDP, network: Network, experiment: Experiment, max_steps: int | None
) -> dict[str, Any]:
    """The network's arguments of `Job`."""
    longest = 1 if experiment.unit == "step" else max_steps or np.inf
    arguments: dict[str, Any] = {
        "batch": network.batch or 1,
        "replay": min(network.replay or network.batch or 1, experiment.budget * longest),
        "target_every": network.target_every or 0,
        "episodes_per_update": network.episodes_per_update or 0,
        "weights_per_row": network.n_weights(env),
    }
    if network.features is not None:
        n_states, n_features = (features := features_on(env, network)).shape
        rows = arguments["features"] = aligned_zeros(n_states, padded(n_features) // 2).view(float)
        rows.view(np.float32)[:, :n_features] = features
    return arguments
