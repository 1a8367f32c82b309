"""A network's updates, against finite differences, NumPy and the tabular rule."""

import numpy as np
import pytest
from plain_learner import random_mdp
from plain_network import PlainNetwork, flat, forward, initial_layers

import fasttd as td

SEED = 5
ENV = random_mdp(1, n_states=9, n_actions=5)
FEATURES = np.random.default_rng(0).normal(size=(9, 19))


def best(q, step, online):
    return np.nanmax(q)


def taken(q, step, online):
    return q[step.next_action]


def judged(q, step, online):
    return q[np.nanargmax(online)]


def under_boltzmann(q, step, online):
    return np.nansum(q * np.exp(q / 0.7)) / np.nansum(np.exp(q / 0.7))


def halfway(values, probabilities, action):
    return (values.max() + values.min()) / 2


def run(env, **settings):
    result = td.sweep(env, seeds=[SEED], record=["q", "weights"], **settings).squeeze()
    return result, td.history(env, SEED, **settings)


CASES = {
    "dqn, with batches in two parts": (
        td.Network(hidden=(70,), batch=150, replay=170, target_every=7),
        best,
        {"steps": 200},
    ),
    "double dqn on features": (
        td.Network(hidden=(85, 7, 18), features=FEATURES, batch=11, replay=40, target_every=9),
        judged,
        {"algorithm": "double_q", "steps": 100},
    ),
    "linear expected sarsa after each episode": (
        td.Network(hidden=(), features=FEATURES, batch=6, loss="squared", optimizer="sgd"),
        under_boltzmann,
        {"algorithm": "expected_sarsa", "temperature": 0.7, "update": "episode", "episodes": 20},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_run_is_that_of_numpy(case):
    network, value, settings = CASES[case]
    result, history = run(ENV, network=network, alpha=0.003, **settings)
    plain = PlainNetwork(ENV, network, SEED, lambda t: 0.003, value).learn(history)
    assert history.truncated.any()
    assert history.terminated.any()
    assert ENV.legal[history.state, history.action].all()
    np.testing.assert_allclose(result.weights, flat(plain.layers), atol=2e-5)
    np.testing.assert_allclose(result.q, plain.q(), atol=5e-5)


def test_rows_that_sleep_follow_dense_adam_under_a_schedule_and_a_rule_of_ones_own():
    env, network = random_mdp(2, n_states=120, n_actions=26), td.Network(hidden=(5,), batch=2)
    alpha = td.schedules.linear(0.01, 0.002, over=1000, by="step")
    result, history = run(env, network=network, algorithm=halfway, alpha=alpha, steps=900)
    assert (history.reset_index().groupby("state")["index"].diff() > 300).sum() > 5
    plain = PlainNetwork(
        env,
        network,
        SEED,
        lambda t: 0.01 - 8e-6 * t,
        lambda q, *_: (np.nanmax(q) + np.nanmin(q)) / 2,
    )
    np.testing.assert_allclose(result.weights, flat(plain.learn(history).layers), atol=2e-5)


def test_one_adam_update():
    network = CASES["dqn, with batches in two parts"][0]
    result, history = run(ENV, network=network, alpha=1, steps=1)
    plain = PlainNetwork(ENV, network, SEED, None, best)
    gradient = plain.gradient(list(history.itertuples()))
    moved = result.weights - flat(plain.layers)
    np.testing.assert_allclose(moved, -gradient / (abs(gradient) + 1e-8), atol=4e-6)


def test_the_update_after_episodes_is_the_gradient_of_the_mean_loss_by_finite_differences():
    env = td.envs.garnet(9, 3, 2, max_steps=150)
    network = td.Network(hidden=(6, 5), episodes_per_update=2, optimizer="sgd")
    settings = {"network": network, "algorithm": "sarsa", "alpha": 2}
    result, history = run(env, episodes=3, **settings)  # The third episode awaits a fourth.
    batch = list(history[history.episode <= 2].itertuples())
    plain = PlainNetwork(env, network, SEED, lambda t: 2, taken)
    targets, pairs = plain.targets(batch), (history.state[:300], history.action[:300])

    def errors():
        return abs(targets - forward(plain.layers, plain.x)[-1][pairs])

    def loss_with(part, index, change):
        part[index] += change
        loss = np.where(errors() < 1, errors() ** 2 / 2, errors() - 0.5).mean()
        part[index] -= change
        return loss

    assert errors().min() < 1 < errors().max()
    slopes = [
        (loss_with(part, index, 1e-6) - loss_with(part, index, -1e-6)) / 2e-6
        for layer in plain.layers
        for part in layer
        for index in np.ndindex(part.shape)
    ]
    np.testing.assert_allclose((flat(plain.layers) - result.weights) / 2, slopes, atol=1e-6)

    result, history = run(env, episodes=6, **settings)
    np.testing.assert_allclose(result.weights, flat(plain.learn(history).layers), atol=2e-5)


def test_a_linear_one_hot_network_acts_and_learns_as_a_table_does():
    network = td.Network(hidden=(), batch=1, loss="squared", optimizer="sgd")
    ((initial,),) = initial_layers(ENV, network, SEED)
    settings = {"alpha": 0.3, "epsilon": 0.2, "episodes": 60, "seeds": [SEED]}
    settings["record"] = ["returns", "q", "visits", "q_error", "regret"]
    neural = td.sweep(ENV, network=network, **settings)
    tabular = td.sweep(ENV, initial_q=initial, **settings)
    for name in settings["record"]:
        np.testing.assert_allclose(neural[name], tabular[name], atol=1e-5)
