"""What a network's kernel is told. Imported only for a network."""

from typing import Any

import numpy as np

from ...kernels.network.products import padded
from ...kernels.values.architecture import Architecture
from ...kernels.world.slots import aligned_zeros
from ...mdp.mdp import MDP
from ...network import Network
from ...plan.experiment import Experiment
from ...plan.networks import features_on
from .tables import by_pair


def architecture_of(network: Network) -> Architecture:
    return Architecture(
        tuple(network.hidden),
        None if network.features is None else np.shape(network.features)[1],
        network.loss,
        network.optimizer,
        "episodes" if network.episodes_per_update else "replay" if network.replays else "newest",
        network.target_every is not None,
    )


def network_inputs(
    env: MDP, network: Network, experiment: Experiment, max_steps: int | None
) -> dict[str, Any]:
    inputs: dict[str, Any] = {"n_weights": network.n_weights(env), "network features": None}
    inputs["network marks"] = by_pair(env, 0.0, 0.0)
    if network.target_every:
        inputs["target_every"] = network.target_every
    if network.episodes_per_update:
        inputs["episodes_per_update"] = network.episodes_per_update
    else:
        longest = 1 if experiment.unit == "step" else max_steps or np.inf
        inputs["batch"] = network.batch or 1
        inputs["replay"] = min(network.replay or inputs["batch"], experiment.budget * longest)
    if network.features is not None:
        n_states, n_features = (features := features_on(env, network)).shape
        rows = aligned_zeros(n_states, padded(n_features) // 2).view(float)
        rows.view(np.float32)[:, :n_features] = features
        inputs["network features"] = rows
    return inputs
