"""DQN and neural SARSA for many seeds in JAX, by `vmap` and `scan`, on a deterministic problem.

It is written to be hard to beat. One-hot inputs look up first-layer rows. The target network's
values are tabulated once per refresh. Random numbers are drawn in bulk. All seeds share the ring's
position, so that storing a transition is a slice and not a scatter, and it is packed in one word.
SARSA evaluates each state of its batch once, for both ends of a step.
"""

from functools import partial
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np

OPTIONS = {"xla_cpu_prefer_vector_width": 512, "xla_cpu_enable_fast_math": True}
WEIGHTS_AT_A_TIME = 60_000
"""Seeds are vectorised in groups of about this many weights, which stay in the cache."""
PERIOD = 250


def learner(env, network, *, alpha, epsilon, gamma, max_steps, seeds, steps):
    """Compile a function that gives each step's reward. It is SARSA if `network` has no replay."""
    n_states, n_actions = env.legal.shape
    outcomes, batch, replay = env.outcomes, network.batch, network.replay
    next_states, ends = jnp.array(outcomes.next_state, "int32"), jnp.array(outcomes.terminated)
    rewards, start = jnp.array(outcomes.reward, "float32"), int(env.start.argmax())
    inputs = None if network.features is None else jnp.array(network.features)
    sizes = [n_states if inputs is None else inputs.shape[1], *network.hidden, n_actions]
    period = network.target_every or PERIOD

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

    def gradient_of(layers, pairs, targets_of):
        q, pull_back = jax.vjp(lambda layers: values(layers, pairs // n_actions), layers)
        taken = jax.nn.one_hot(pairs % n_actions, n_actions)
        errors = q - targets_of(q, taken)[:, None]
        return pull_back(taken * jnp.clip(errors, -1, 1) / batch)[0]

    def dqn(best_ahead, layers, ring, pair, t, draws):
        ring = jax.lax.dynamic_update_slice(ring, pair[None], (t % replay,))
        pairs = ring[(draws * jnp.minimum(t + 1, replay)).astype("int32")]
        targets = rewards[pairs] + gamma * jnp.where(ends[pairs], 0, best_ahead[next_states[pairs]])
        return ring, gradient_of(layers, pairs, lambda *_: targets)

    def sarsa(layers, ring, pair, *_):
        pairs = jnp.append(ring[1:], pair)

        def targets_of(q, taken):
            """The newest pair, and one that was cut, are left out rather than bootstrapped."""
            chosen = (q * taken).sum(1)
            targets = rewards[pairs] + gamma * jnp.where(ends[pairs], 0, jnp.roll(chosen, -1))
            follows = ends[pairs] | (next_states[pairs] == jnp.roll(pairs, -1) // n_actions)
            return jnp.where(follows & (jnp.arange(batch + 1) < batch), targets, chosen)

        return pairs, gradient_of(layers, pairs, targets_of)

    def step(learn, run, given):
        layers, first, second, ring, state, length = run
        t, draws = given
        greedy = values(layers, state[None])[0].argmax()
        action = jnp.where(draws[0] < epsilon, (draws[1] * n_actions).astype("int32"), greedy)
        pair = state * n_actions + action
        ring, gradient = learn(layers, ring, pair, t, draws[2:])

        first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, gradient)
        second = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, second, gradient)
        rate, scale = alpha / (1 - 0.9 ** (t + 1.0)), 1 / (1 - 0.999 ** (t + 1.0))
        layers = jax.tree.map(
            lambda w, m, v: w - rate * m / (jnp.sqrt(v * scale) + 1e-8), layers, first, second
        )
        over = ends[pair] | (length + 1 == max_steps)
        state, length = jnp.where(over, start, next_states[pair]), jnp.where(over, 0, length + 1)
        return (layers, first, second, ring, state, length), rewards[pair]

    def between_refreshes(key, run, number):
        learn = partial(dqn, values(run[0], jnp.arange(n_states)).max(1)) if replay else sarsa
        shape = period, 2 + batch * bool(replay)
        draws = jax.random.uniform(jax.random.fold_in(key, number), shape)
        return jax.lax.scan(
            partial(step, learn), run, (number * period + jnp.arange(period), draws)
        )

    def one_run(seed):
        weights_key, key = jax.random.split(jax.random.key(seed))
        layers, ring = initial(weights_key), jnp.zeros(replay or batch + 1, "int32")
        zeros = jax.tree.map(jnp.zeros_like, layers)
        run = layers, zeros, zeros, ring, jnp.int32(start), jnp.int32(0)
        periods = jnp.arange(steps // period)
        return jax.lax.scan(partial(between_refreshes, key), run, periods)[1].ravel()

    fitting = min(seeds, WEIGHTS_AT_A_TIME // network.n_weights(env))
    group = 2 ** int(np.log2(fitting)) if fitting > 1 else None
    run = jax.jit(partial(jax.lax.map, one_run, batch_size=group), compiler_options=OPTIONS)
    return lambda: np.asarray(run(np.arange(seeds)))
