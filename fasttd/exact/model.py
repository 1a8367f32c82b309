"""An environment as the solvers see it: legal pairs, mean rewards, and the moves that go on."""

from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ..kernels.exact import bellman
from ..kernels.exact import model as kernels
from ..kernels.exact.model import Flags, Floats, Indices, Model
from ..mdp.draft import offsets_of
from ..mdp.magnitudes import huge_penalties
from ..mdp.mdp import MDP

if TYPE_CHECKING:
    from scipy.sparse import csr_array


_MODELS: WeakKeyDictionary[MDP, tuple[Model, Indices]] = WeakKeyDictionary()


class Tolerance(NamedTuple):
    """The error allowed: `absolute`, or `relative` times the largest value if that is more."""

    absolute: float
    relative: float = 0.0

    def at(self, largest: float) -> float:
        return max(self.absolute, self.relative * largest)


class Solution(NamedTuple):
    """Values, the pair taken in each state, and a bound on the error of the values, or inf."""

    v: Floats
    policy: Indices
    error: float = np.inf


def model_of(env: MDP, gamma: float) -> tuple[Model, Indices]:
    """Give the model of `env`, and each pair's place in a flattened (state, action) table.

    A state with no legal action gets one pair, which pays nothing and ends.
    """
    if env not in _MODELS:
        _MODELS[env] = _build(env)
    model, places = _MODELS[env]
    return model._replace(gamma=gamma), places


def make_model(
    first_pair: NDArray[Any],
    offsets: NDArray[Any],
    next_state: NDArray[Any],
    probability: Floats,
    reward: Floats,
    ending: Floats,
    gamma: float,
) -> Model:
    """Give the arrays the one form that the kernels are compiled for."""
    return Model(
        frozen(first_pair.astype(np.int64, copy=False)),
        frozen(offsets.astype(np.int64, copy=False)),
        frozen(next_state.astype(np.uint32, copy=False)),
        frozen(probability),
        frozen(reward),
        frozen(ending),
        float(gamma),
        frozen(np.empty((0, 0))),
    )


def frozen[Array: NDArray[Any]](array: Array) -> Array:
    view = array.view()
    view.setflags(write=False)
    return view


def n_states(model: Model) -> int:
    return len(model.first_pair) - 1


def owners(offsets: Indices) -> Indices:
    """The row of each entry: the state of each pair, or the pair of each move."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def paying(model: Model, reward: Floats) -> Model:
    return model._replace(reward=frozen(reward))


def by_scale(model: Model) -> list[Model]:
    """Part huge penalties from the other rewards, which would look negligible beside them."""
    if not (huge := huge_penalties(model.reward)).any():
        return [model]
    return [paying(model, model.reward * part) for part in (huge, ~huge)]


def transitions(model: Model) -> "csr_array[np.float64, tuple[int, int]]":
    """The (pair, next state) matrix."""
    from scipy.sparse import csr_array

    rows = model.probability, model.next_state.view(np.int32), model.offsets
    return csr_array(rows, shape=(len(model.reward), n_states(model)), copy=True)


def action_values(model: Model, v: Floats) -> Floats:
    """q = r + γ P v for every pair, keeping any leading dimensions of `v`."""
    q = np.empty((*v.shape[:-1], len(model.reward)))
    bellman.action_values(model, v.reshape(-1, v.shape[-1]), q.reshape(-1, q.shape[-1]))
    return q


def look_ahead(env: MDP, gamma: float, v: Floats) -> Floats:
    """q(s, a) = E[r + γ v(s')] for each row of `v`, with NaN where an action is illegal."""
    model, places = model_of(env, gamma)
    q = np.full((len(v), env.legal.size), np.nan)
    q[:, places] = action_values(model, v)
    return q.reshape(-1, *env.legal.shape)


def advantages(model: Model, v: Floats) -> tuple[Floats, Floats]:
    """q - v for every pair, and a generous bound on its rounding."""
    advantage, magnitude = np.empty((2, len(model.reward)))
    kernels.advantages(model, v, advantage, magnitude)
    return advantage, 64 * kernels.EPSILON * magnitude


def best_pairs(model: Model, score: Floats) -> Indices:
    """Each state's first pair of the highest score."""
    starts = model.first_pair[:-1]
    best = np.repeat(np.maximum.reduceat(score, starts), np.diff(model.first_pair))
    return np.minimum.reduceat(np.where(score < best, len(score), np.arange(len(score))), starts)


def edited(model: Model, keep: Flags, may_stop: Flags) -> tuple[Model, Indices]:
    """Keep some pairs, and let some states stop for nothing, as must those left without a pair.

    Also gives the pair that each new one came from, or -1 for a stop.
    """
    kept = np.add.reduceat(keep, model.first_pair[:-1], dtype=np.int64)
    may_stop = may_stop | (kept == 0)
    origin = np.insert(np.flatnonzero(keep), np.cumsum(kept)[may_stop], -1)
    lengths = np.diff(model.offsets)
    moves = slice(None) if keep.all() else np.repeat(keep, lengths)
    return make_model(
        offsets_of(kept + may_stop),
        offsets_of(np.where(origin < 0, 0, lengths[origin])),
        model.next_state[moves],
        model.probability[moves],
        np.where(origin < 0, 0.0, model.reward[origin]),
        np.where(origin < 0, 1.0, model.ending[origin]),
        model.gamma,
    ), origin


def _build(env: MDP) -> tuple[Model, Indices]:
    offsets, next_state, probability, reward, terminated, _ = env.outcomes
    counts = env.legal @ np.ones(env.n_actions, np.int64)
    present = env.legal.copy()
    present[counts == 0, 0] = True
    places = np.flatnonzero(present)
    mean_reward, ending = np.empty((2, len(places)))
    continuing = np.empty(len(places) + 1, np.int64)
    if len(places) < present.size:
        offsets = frozen(np.append(offsets[places], offsets[-1]))
    kernels.average_outcomes(
        offsets, probability, reward, terminated, mean_reward, ending, continuing
    )
    goes_on = slice(None) if continuing[-1] == len(terminated) else ~terminated
    moves = next_state[goes_on].view(np.uint32), probability[goes_on]
    first_pair = offsets_of(np.maximum(counts, 1))
    model = make_model(first_pair, continuing, *moves, mean_reward, ending, env.gamma)
    return _with_dense_rows(model), frozen(places)


def _with_dense_rows(model: Model) -> Model:
    """Add a dense copy of long rows that are mostly full; in order and full, they are that copy."""
    shape = len(model.reward), n_states(model)
    if shape[1] < 32 or 3 * len(model.next_state) < shape[0] * shape[1]:
        return model
    full = (np.diff(model.offsets) == shape[1]).all()
    if full and (model.next_state.reshape(shape) == np.arange(shape[1], dtype=np.uint32)).all():
        return model._replace(dense=model.probability.reshape(shape))
    return model._replace(dense=frozen(transitions(model).toarray()))


def without_dense_rows(model: Model) -> Model:
    """For values that may not be finite: a zero of a dense row would make NaN of them."""
    return model._replace(dense=model.dense[:0])
