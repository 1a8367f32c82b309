"""Q-learning on the cliff as it is usually written in Python. Each gives the steps it took."""

import random

import numpy as np


def plain_python(env, alpha, epsilon, episodes):
    """Lists and the standard library, which beat NumPy on single numbers."""
    columns = env.outcomes.next_state, env.outcomes.reward, env.outcomes.terminated
    model = list(zip(*(column.tolist() for column in columns), strict=True))
    q, actions = [[0.0] * env.n_actions for _ in range(env.n_states)], range(env.n_actions)
    rng, start, steps = random.Random(0), int(env.start.argmax()), 0
    for _ in range(episodes):
        state, done = start, False
        while not done:
            row = q[state]
            best = max(row)
            if rng.random() < epsilon:
                action = rng.choice(actions)
            elif row.count(best) == 1:
                action = row.index(best)
            else:
                action = rng.choice([a for a in actions if row[a] == best])
            state, reward, done = model[state * len(actions) + action]
            row[action] += alpha * (reward + (0 if done else max(q[state])) - row[action])
            steps += 1
    return steps


def over_gymnasium(env, alpha, epsilon, episodes):
    q, rng = np.zeros((env.observation_space.n, env.action_space.n)), np.random.default_rng(0)
    steps = 0
    for _ in range(episodes):
        state, done = env.reset()[0], False
        while not done:
            row = q[state]
            options = (
                range(len(row)) if rng.random() < epsilon else np.flatnonzero(row == row.max())
            )
            action = int(options[int(rng.random() * len(options))])
            state, reward, done, _, _ = env.step(action)
            row[action] += alpha * (reward + (0 if done else q[state].max()) - row[action])
            steps += 1
    return steps


def with_table_rl(env, alpha, epsilon, episodes):
    import table_rl

    n_states, n_actions = env.observation_space.n, env.action_space.n
    step_size = table_rl.step_size_schedulers.ConstantStepSize(alpha)
    explorer = table_rl.explorers.ConstantEpsilonGreedy(epsilon, n_actions)
    agent, steps = table_rl.learners.QLearning(n_states, n_actions, step_size, explorer, 1.0), 0
    for _ in range(episodes):
        state, done = env.reset()[0], False
        while not done:
            state, reward, done, cut, _ = env.step(agent.act(state, True))
            agent.observe(state, reward, done, cut, training_mode=True)
            steps += 1
    return steps
