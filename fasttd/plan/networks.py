"""What a network combines with. Imported only for a network."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..mdp.mdp import MDP
from ..network import Network
from ..policies import is_labelled
from ..schedules import Schedule
from ..tables import by_label
from .combinations import spelled, uses
from .experiment import Experiment

_ONE_STEP = "a network learns from one-step targets"
_UNSUPPORTED = {
    "n_step": _ONE_STEP,
    "trace_decay": _ONE_STEP,
    "monte_carlo": _ONE_STEP,
    "planning_steps": "give the network a replay buffer to learn from remembered steps",
}


def read_network(name: str, value: object) -> Network:
    if not isinstance(value, Network):
        raise TypeError(f"{name} must be a fasttd.Network or None, not {value!r:.80}")
    return value


def refuse_misfits(env: MDP, experiment: Experiment, cell: Mapping[str, Any]) -> None:
    """Check the network of `cell`, which stands for all cells of its kind."""
    network: Network = cell["network"]

    def clash(setting: str, reason: str) -> ValueError:
        return ValueError(f"{setting} does not combine with network={network}: {reason}")

    if network.features is not None:
        features_on(env, network)
    for feature, reason in _UNSUPPORTED.items():
        if uses(cell, feature):
            raise clash(spelled(cell, feature), reason)
    if isinstance(cell["alpha"], Schedule) and cell["alpha"].clock == "visit":
        raise clash(f"alpha={cell['alpha']}", "an update moves the values of many pairs at once")
    if uses(cell, "next_action") and network.replays:
        raise clash(
            spelled(cell, "next_action"),
            "it is on-policy, and the next actions in a replay buffer were chosen by older "
            "policies; leave replay out to learn from the newest batch, or use expected_sarsa",
        )
    if uses(cell, "double_q") and network.target_every is None:
        raise clash(
            spelled(cell, "double_q"),
            "Double DQN values the best action with the target network, so set target_every",
        )
    if network.episodes_per_update:
        setting = f"episodes_per_update={network.episodes_per_update}"
        if experiment.max_steps is None:
            raise ValueError(f"{setting} needs max_steps: a frozen policy can loop for ever")
        if network.episodes_per_update > experiment.budget:
            raise ValueError(
                f"{setting} is never reached in {experiment.unit}s={experiment.budget}"
            )


def features_on(env: MDP, network: Network) -> NDArray[np.float32]:
    """A row for each state of `env`, in its order."""
    if is_labelled(network.features):
        return by_label(env, "features", network.features).fillna(0).to_numpy().T
    if (rows := len(features := np.asarray(network.features))) != env.n_states:
        raise ValueError(f"features must have a row for each of {env.n_states} states, not {rows}")
    return features
