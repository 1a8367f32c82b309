"""Linear SARSA for many seeds at once in JAX, by `vmap` and `scan`. With one action it is TD(0).

Like jax_vmap.py it has float32, a hash for a generator, no branches and no record but a total.
"""

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from .jax_vmap import hashed
from .scalar_frame import tables_of
from .scalar_linear import active_features

UNCHECKED = {"mode": "promise_in_bounds", "wrap_negative_indices": False}


def take(table, index):
    return table.at[index].get(**UNCHECKED)


def sampler(table):
    """Draw (next state, reward) from a row of an alias table, with one gather."""
    width, has_alias = table.shape[1], "border" in table.dtype.names
    columns = [table["next_state"], np.float32(table["reward"]).view(np.int32)]
    columns += [np.int32(table["border"][..., None] >> 16)] if has_alias else []
    slots = jnp.array(np.concatenate(columns, -1).reshape(table.size, -1))

    def draw(row, bits):
        slot = take(slots, row * width + ((bits & 0xFFFF) * width >> 16).astype("int32"))
        if has_alias:
            slot = jnp.where((bits >> 16).astype("int32") < slot[4], slot[0:4:2], slot[1:4:2])
        return slot[0], jax.lax.bitcast_convert_type(slot[1], "float32")

    return draw


def sarsa(env, features, alpha, epsilon, seeds, steps, together=256):
    """Give a compiled function that returns each seed's count of episodes, and its weights."""
    move, begin = map(sampler, tables_of(env))
    n_actions, is_sparse = env.n_actions, sparse.issparse(features)
    x = jnp.array(np.int32(active_features(features)) if is_sparse else np.float32(features))

    def values(w, row):
        return take(w, row).sum(0) if is_sparse else (w * row).sum(1)

    def choose(row, bits):
        best, explores = row.max(), (bits >> 12) < int(epsilon * 2**20)
        counts = [jnp.uint32(0)]
        for a in range(n_actions):
            counts.append(counts[-1] + ((row[a] == best) | explores))
        point = (bits & 0xFFF) * counts[-1] >> 12
        return sum(((count <= point).astype("int32") for count in counts[1:-1]), jnp.int32(0))

    def step(carry, _):
        w, state, row, action, value, counter, ends = carry
        counter += jnp.uint32(0x9E3779B9)
        bits = hashed(counter)
        ahead, reward = move(state * n_actions + action, bits)
        state = jnp.where(ahead < 0, begin(0, hashed(bits))[0], ahead)
        next_row = take(x, state)
        following = values(w, next_row)
        chosen = choose(following, hashed(~bits))
        picked = jnp.where(jnp.arange(n_actions) == chosen, following, 0).sum()
        change = alpha * (reward + jnp.where(ahead < 0, 0, env.gamma * picked) - value)
        if is_sparse:
            w = w.at[row, action].add(change, unique_indices=True, **UNCHECKED)
            overlap = (row == next_row).sum()
        else:
            w += jnp.where(jnp.arange(n_actions) == action, change, 0)[:, None] * row
            overlap = (row * next_row).sum()
        # Reading the new weights again would make XLA copy them.
        value = picked + jnp.where(chosen == action, change * overlap, 0)
        return (w, state, next_row, chosen, value, counter, ends + (ahead < 0)), None

    def run(seed):
        shape = (features.shape[1], n_actions) if is_sparse else (n_actions, features.shape[1])
        counter, zero = hashed(seed + 1), jnp.int32(0)
        state = begin(0, counter)[0]
        carry = jnp.zeros(shape, "float32"), state, x[state], zero, jnp.float32(0), counter, zero
        weights, *_, ends = jax.lax.scan(step, carry, length=steps)[0]
        return ends, weights

    compiled = jax.jit(lambda all_seeds: jax.lax.map(run, all_seeds, batch_size=together))
    return lambda: jax.block_until_ready(compiled(jnp.arange(seeds, dtype="uint32")))
