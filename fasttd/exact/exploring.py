"""The problem of an agent whose choice is replaced by a uniform one with probability ε.

Merging all of a state's moves into each of its pairs would multiply the memory by the number of
actions. Exploring leads instead to an added state, n + s, that holds the uniform choice. That takes
two steps, so the discount becomes the β for which β² = (1 - ε) γ β + ε γ.
"""

import numpy as np

from ..kernels.exact.chain import add_detours
from ..kernels.exact.model import EPSILON, Model
from .chain import following
from .model import make_model, n_states, owners


def exploring(model: Model, epsilon: float) -> Model:
    n, owner, gamma = n_states(model), owners(model.first_pair), model.gamma
    direct = (1 - epsilon) * gamma
    beta = 1.0 if gamma == 1 else (direct + np.sqrt(direct**2 + 4 * epsilon * gamma)) / 2
    obey, detour = (direct / beta, epsilon * gamma / beta**2) if gamma else (1.0, 0.0)
    share = 1 / np.diff(model.first_pair)
    uniform, _ = following(model, share[None, owner])

    offsets = np.empty(len(owner) + n + 1, np.int64)
    next_state = np.empty(len(model.next_state) + len(owner) + len(uniform.next_state), np.uint32)
    probability = np.empty(len(next_state))
    add_detours(model, obey, detour, offsets, next_state, probability)
    offsets[len(owner) :] = offsets[len(owner)] + uniform.offsets
    added = slice(offsets[len(owner)], offsets[-1])
    next_state[added], probability[added] = uniform.next_state, uniform.probability

    reward, magnitude = (
        (1 - epsilon) * r + (epsilon * share * np.add.reduceat(r, model.first_pair[:-1]))[owner]
        for r in (model.reward, abs(model.reward))
    )
    reward[abs(reward) <= 4 * EPSILON * magnitude] = 0
    ending = obey * model.ending
    # Undiscounted sweeps have a bound if every step costs, so the added step takes part of a cost.
    toll = max(0.0, -reward.max(initial=-magnitude.max(), where=ending == 0) / 2) * (gamma == 1)
    return make_model(
        np.append(model.first_pair, len(owner) + 1 + np.arange(n)),
        offsets,
        next_state[: offsets[-1]],
        probability[: offsets[-1]],
        np.append(reward + epsilon * toll, np.full(n, -toll)),
        np.append(ending, uniform.ending),
        beta,
    )
