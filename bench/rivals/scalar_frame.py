"""The episode loop and the helpers that the hand-written learners share. All of it is inlined."""

import numpy as np
from numba import njit, uint64

from .scalar_numba import HALF_WORD, LOW_HALF, ONE, ZERO, inlined, splitmix


def alias_table(rows):
    """Vose's method for rows of (probability, next state, reward); an end has next state -1.

    A draw picks a slot, and takes its first outcome below `border` and otherwise its second.
    """
    width = max(len(chances) for chances, _, _ in rows)
    exact = all((np.float32(rewards) == rewards).all() for _, _, rewards in rows)
    even = all(len(chances) == width and np.ptp(chances) < 1e-15 for chances, _, _ in rows)
    fields = [("reward", "f4" if exact else "f8", 2 - even), ("next_state", "i4", 2 - even)]
    fields = [(name, kind, (count,)) for name, kind, count in fields]
    slots = np.zeros((len(rows), width), np.dtype(fields + [("border", "u4")] * (not even), True))
    for own, (chances, next_states, rewards) in zip(slots, rows, strict=True):
        picks = np.minimum(np.arange(width), len(chances) - 1)[:, None].repeat(2 - even, 1)
        if not even:
            mass = [*(width * chances), *[0] * (width - len(chances))]
            small, large = ([i for i in range(width) if (mass[i] < 1) == b] for b in (True, False))
            while small and large:
                i, j = small.pop(), large.pop()
                picks[i, 1], own["border"][i] = j, mass[i] * (2**32 - 1)
                mass[j] -= 1 - mass[i]
                (small if mass[j] < 1 else large).append(j)
        own["next_state"], own["reward"] = next_states[picks], rewards[picks]
    return slots


def tables_of(env):
    """The alias tables of each pair's outcomes, and of the start."""
    offsets, next_state, probability, reward, terminated, _ = env.outcomes
    columns = probability, np.where(terminated, -1, next_state), reward
    rows = list(zip(*(np.split(column, offsets[1:-1]) for column in columns), strict=True))
    starts = np.flatnonzero(env.start)
    return alias_table(rows), alias_table([(env.start[starts], starts, 0.0 * starts)])


def sampler(table):
    width = uint64(table.shape[1])
    if "border" not in table.dtype.names:

        @inlined
        def evenly(slots, row, counter):
            index = row * width
            if width > ONE:
                counter, bits = splitmix(counter)
                index += (bits & LOW_HALF) * width >> HALF_WORD
            return counter, slots[index].next_state[0], np.float64(slots[index].reward[0])

        return evenly

    @inlined
    def by_alias(slots, row, counter):
        counter, bits = splitmix(counter)
        slot = slots[row * width + ((bits & LOW_HALF) * width >> HALF_WORD)]
        side = uint64(bits >> HALF_WORD >= slot.border)
        return counter, slot.next_state[side], np.float64(slot.reward[side])

    return by_alias


def aligned(array):
    """A flat copy that begins on a cache line."""
    room = np.empty(array.nbytes + 64, np.uint8)
    copy = room[-room.ctypes.data % 64 :][: array.nbytes].view(array.dtype)
    copy[:] = array.ravel()
    return copy


def episodes_of(env, initial, act, learn, seeds, episodes, chooses_first=False, features=None):
    """Give a function that returns (returns, lengths, the last run's memory).

    A run's memory starts as `initial`. `act(memory, features, state, bits)` gives an action.
    `learn(memory, features, state, action, reward, next_state, next_action, bits, kept)` gives the
    new `kept`, a number that stays in a register. `next_state` is -1 at an end.
    """
    n_actions, max_steps = uint64(env.n_actions), env.max_steps or 2**62
    model, starts = tables_of(env)
    move, begin = sampler(model), sampler(starts)

    @njit(error_model="numpy", fastmath=features is not None, _nrt=False)
    def loop(model, starts, features, initial, memory, returns, lengths):
        for seed in range(returns.shape[0]):
            counter, kept = splitmix(uint64(seed))[1], 0.0
            for i in range(len(memory)):
                memory[i] = initial[i]
            for episode in range(returns.shape[1]):
                counter, first, _ = begin(starts, ZERO, counter)
                counter, bits = splitmix(counter)
                state, total, length = uint64(first), 0.0, 0
                action = act(memory, features, state, bits)
                while length < max_steps:
                    counter, ahead, reward = move(model, state * n_actions + action, counter)
                    counter, bits = splitmix(counter)
                    total, length = total + reward, length + 1
                    if ahead < 0:
                        kept = learn(memory, features, state, action, reward, -1, ZERO, bits, kept)
                        break
                    chosen = act(memory, features, uint64(ahead), bits) if chooses_first else ZERO
                    kept = learn(memory, features, state, action, reward, ahead, chosen, bits, kept)
                    state = uint64(ahead)
                    action = chosen if chooses_first else act(memory, features, state, bits)
                returns[seed, episode], lengths[seed, episode] = total, length

    inputs = [
        aligned(array) for array in (model, starts, initial if features is None else features)
    ]

    def run():
        returns, lengths = np.empty((seeds, episodes)), np.empty((seeds, episodes), np.int32)
        loop(*inputs, initial, memory := aligned(initial), returns, lengths)
        return returns, lengths, memory

    return run
