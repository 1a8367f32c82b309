"""A network's features on an environment. Imported only for a network."""

import numpy as np
from numpy.typing import NDArray

from ..mdp.mdp import MDP
from ..network import Network
from ..policies import is_labelled
from ..tables import by_label


def features_on(env: MDP, network: Network) -> NDArray[np.float32]:
    """A row for each state of `env`, in its order."""
    if is_labelled(network.features):
        return by_label(env, "features", network.features).fillna(0).to_numpy().T
    if (rows := len(features := np.asarray(network.features))) != env.n_states:
        raise ValueError(f"features must have a row for each of {env.n_states} states, not {rows}")
    return features
