"""A network that learns from a history, in float64 NumPy, written apart from the kernels."""

import copy
from itertools import pairwise

import numpy as np
from plain_learner import INITIAL_VALUES, LEARNING, stream


def unit(bits):
    return (bits >> 12) / 2**52


def initial_layers(env, network, seed):
    """[W, b] for each layer, or [W] for a linear network, uniform within ±1/√inputs."""
    draws, layers = stream(seed, INITIAL_VALUES), []
    for n, m in pairwise([inputs(env, network).shape[1], *network.hidden, env.n_actions]):
        shapes = [(n, m), (m,)] if network.hidden else [(n, m)]
        drawn = [np.reshape([unit(next(draws)) for _ in np.ndindex(s)], s) for s in shapes]
        layers.append([(2 * part - 1) / np.sqrt(n) for part in drawn])
    return layers


def inputs(env, network):
    return np.eye(env.n_states) if network.features is None else network.features.astype(float)


def flat(layers):
    return np.concatenate([part.ravel() for layer in layers for part in layer])


def forward(layers, x):
    """The inputs of each layer, and then the action values."""
    levels = [x]
    for depth, (w, *b) in enumerate(layers, 1):
        y = levels[-1] @ w + sum(b)
        levels.append(y if depth == len(layers) else np.maximum(y, 0))
    return levels


class PlainNetwork:
    """`alpha(t)` follows t steps, and `value(q, step, online_q)` is that of the next state."""

    def __init__(self, env, network, seed, alpha, value):
        self.env, self.network, self.alpha, self.value = env, network, alpha, value
        self.x, self.draws = inputs(env, network), stream(seed, LEARNING)
        self.layers = initial_layers(env, network, seed)
        self.target = copy.deepcopy(self.layers) if network.target_every else self.layers
        self.n_updates, self.m, self.v = 0, 0, 0

    def q(self, layers=None):
        return np.where(self.env.legal, forward(layers or self.layers, self.x)[-1], np.nan)

    def learn(self, history):
        network, steps, waiting = self.network, list(history.itertuples()), []
        for t, step in enumerate(steps):
            if network.episodes_per_update:
                waiting.append(step)
                ends = step.terminated or step.truncated
                if ends and step.episode % network.episodes_per_update == 0:
                    self.update(waiting, t)
                    waiting = []
            elif network.replay:
                ring = {i % network.replay: steps[i] for i in range(t + 1)}
                draws = [unit(next(self.draws)) for _ in range(min(t + 1, network.batch))]
                self.update([ring[int(draw * len(ring))] for draw in draws], t)
            else:
                self.update(steps[: t + 1][-network.batch :], t)
        return self

    def update(self, batch, t):
        gradient = self.gradient(batch)
        self.n_updates += 1
        if self.network.optimizer == "adam":
            self.m, self.v = 0.9 * self.m + 0.1 * gradient, 0.999 * self.v + 0.001 * gradient**2
            m, v = self.m / (1 - 0.9**self.n_updates), self.v / (1 - 0.999**self.n_updates)
            gradient = m / (np.sqrt(v) + 1e-8)
        for part in (part for layer in self.layers for part in layer):
            part -= self.alpha(t) * gradient[: part.size].reshape(part.shape)
            gradient = gradient[part.size :]
        if self.network.target_every and self.n_updates % self.network.target_every == 0:
            self.target = copy.deepcopy(self.layers)

    def targets(self, batch):
        online, target = self.q(), self.q(self.target)
        ahead = [
            0 if s.terminated else self.value(target[s.next_state], s, online[s.next_state])
            for s in batch
        ]
        return np.array([s.reward for s in batch]) + self.env.gamma * np.array(ahead)

    def gradient(self, batch):
        *levels, q = forward(self.layers, self.x[[s.state for s in batch]])
        taken = np.eye(self.env.n_actions)[[s.action for s in batch]]
        errors = taken * (q - self.targets(batch)[:, None])
        errors = (errors.clip(-1, 1) if self.network.loss == "huber" else errors) / len(batch)
        parts = []
        for (w, *b), x in zip(self.layers[::-1], levels[::-1], strict=True):
            parts.insert(0, [x.T @ errors, *(errors.sum(0) for _ in b)])
            errors = errors @ w.T * (x > 0)
        return flat(parts)
