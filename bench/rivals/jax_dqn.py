"""DQN for many seeds at once in JAX, by `vmap` and `scan`, on a deterministic problem.

It is written to be hard to beat. One-hot inputs look up first-layer rows. The target network's
values are tabulated once per refresh. Random numbers are drawn in bulk. All seeds share the ring's
position, so that storing a transition is a slice and not a scatter, and it is packed in one word.
"""

from functools import partial
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np

SEEDS_AT_A_TIME = 8
OPTIONS = {"xla_cpu_prefer_vector_width": 512}


def dqn(env, *, hidden, features, batch, replay, target_every, alpha, epsilon, gamma, max_steps):
    """Give a compiled function from (seeds, steps) to the rewards and the final Q."""
    n_states, n_actions = env.legal.shape
    outcomes = env.outcomes
    next_states, ends = jnp.array(outcomes.next_state, "int32"), jnp.array(outcomes.terminated)
    rewards, start = jnp.array(outcomes.reward, "float32"), int(env.start.argmax())
    inputs = None if features is None else jnp.array(features, "float32")
    sizes = [n_states if inputs is None else inputs.shape[1], *hidden, n_actions]

    def initial(key):
        keys = iter(jax.random.split(key, 2 * len(sizes)))
        return [
            [
                jax.random.uniform(next(keys), shape, minval=-1) / np.sqrt(n)
                for shape in ((n, m), (m,))
            ]
            for n, m in pairwise(sizes)
        ]

    def values(layers, states):
        (w, b), *others = layers
        rows = (w if inputs is None else inputs).at[states].get(mode="promise_in_bounds")
        x = (rows if inputs is None else rows @ w) + b
        for w, b in others:
            x = jax.nn.relu(x) @ w + b
        return x

    def step(best_ahead, run, given):
        layers, first, second, ring, state, length = run
        t, draws = given
        explores = draws[0] < epsilon
        greedy = values(layers, state[None])[0].argmax()
        action = jnp.where(explores, (draws[1] * n_actions).astype("int32"), greedy)
        pair = state * n_actions + action
        ring = jax.lax.dynamic_update_slice(ring, pair[None], (t % replay,))

        pairs = ring[(draws[2:] * jnp.minimum(t + 1, replay)).astype("int32")]
        targets = rewards[pairs] + gamma * jnp.where(ends[pairs], 0, best_ahead[next_states[pairs]])
        q, pull_back = jax.vjp(lambda layers: values(layers, pairs // n_actions), layers)
        taken = jax.nn.one_hot(pairs % n_actions, n_actions)
        (gradient,) = pull_back(taken * jnp.clip(q - targets[:, None], -1, 1) / batch)

        first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, gradient)
        second = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, second, gradient)
        rate, scale = alpha / (1 - 0.9 ** (t + 1.0)), 1 / (1 - 0.999 ** (t + 1.0))
        layers = jax.tree.map(
            lambda w, m, v: w - rate * m / (jnp.sqrt(v * scale) + 1e-8), layers, first, second
        )
        over = ends[pair] | (length + 1 == max_steps)
        state, length = jnp.where(over, start, next_states[pair]), jnp.where(over, 0, length + 1)
        return (layers, first, second, ring, state, length), rewards[pair]

    def period(key, run, number):
        best_ahead = values(run[0], jnp.arange(n_states)).max(1)
        draws = jax.random.uniform(jax.random.fold_in(key, number), (target_every, 2 + batch))
        ticks = number * target_every + jnp.arange(target_every)
        return jax.lax.scan(partial(step, best_ahead), run, (ticks, draws))

    def learn(seed, steps):
        weights_key, key = jax.random.split(jax.random.key(seed))
        layers = initial(weights_key)
        zeros = jax.tree.map(jnp.zeros_like, layers)
        run = layers, zeros, zeros, jnp.zeros(replay, "int32"), jnp.int32(start), jnp.int32(0)
        run, earned = jax.lax.scan(partial(period, key), run, jnp.arange(steps // target_every))
        return earned.ravel(), values(run[0], jnp.arange(n_states))

    def learn_all(seeds, steps):
        return jax.lax.map(partial(learn, steps=steps), seeds, batch_size=SEEDS_AT_A_TIME)

    return jax.jit(learn_all, static_argnums=1, compiler_options=OPTIONS)
