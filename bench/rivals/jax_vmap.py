"""Q-learning for many seeds at once in JAX, by `vmap` and `scan`, on a deterministic problem.

It is written to be hard to beat: float32, a hash of a counter in place of JAX's own generator, no
branches, and nothing recorded but a total.
"""

import jax
import jax.numpy as jnp


def hashed(x):
    """MurmurHash3's finaliser."""
    x = (x ^ (x >> 16)) * jnp.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * jnp.uint32(0xC2B2AE35)
    return x ^ (x >> 16)


def q_learning(env, alpha, epsilon, seeds, steps, together=512):
    """Give a compiled function that returns each seed's total reward."""
    _, next_states, _, rewards, ends, _ = env.outcomes
    start, n_actions = int(env.start.argmax()), env.n_actions
    destinations = jnp.where(ends, start * 2 + 1, next_states * 2)
    rewards = jnp.array(rewards, "float32")
    unchecked = {"mode": "promise_in_bounds", "wrap_negative_indices": False}

    def step(carry, _):
        q, state, row, counter, total = carry
        counter += jnp.uint32(0x9E3779B9)
        bits = hashed(counter)
        best, explores = row.max(), (bits >> 12) < int(epsilon * 2**20)
        counts = [jnp.uint32(0)]
        for a in range(n_actions):
            counts.append(counts[-1] + ((row[a] == best) | explores))
        point = (bits & 0xFFF) * counts[-1] >> 12
        action = sum((count <= point).astype("int32") for count in counts[1:-1])
        pair = state * n_actions + action
        destination, reward = (table.at[pair].get(**unchecked) for table in (destinations, rewards))
        chosen, ahead = jnp.arange(n_actions) == action, q.at[destination >> 1].get(**unchecked)
        old = jnp.where(chosen, row, 0).sum()
        new = old + alpha * (reward + jnp.where(destination & 1, 0, ahead.max()) - old)
        q = q.at[state, action].set(new, unique_indices=True, **unchecked)
        row = q.at[destination >> 1].get(**unchecked)
        return (q, destination >> 1, row, counter, total + reward), None

    def run(seed):
        q = jnp.zeros(env.legal.shape, "float32")
        carry = q, jnp.int32(start), q[start], hashed(seed + 1), jnp.float32(0)
        return jax.lax.scan(step, carry, length=steps)[0][-1]

    compiled = jax.jit(lambda all_seeds: jax.lax.map(run, all_seeds, batch_size=together))
    return lambda: compiled(jnp.arange(seeds, dtype="uint32")).block_until_ready()
