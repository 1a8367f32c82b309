"""How near Mountain Car on a grid comes to Gymnasium's: policies from the one, played in both.

python -m bench.mountain_car_in_gymnasium
"""

import gymnasium
import numpy as np

import fasttd as td

LIMIT = 200  # Gymnasium's own.


def steps_in_gymnasium(actions, resolution, episodes=100):
    """The mean length of an episode, taking the action of the nearest point of the grid."""
    real, steps = gymnasium.make("MountainCar-v0"), 0
    low, high = np.array([[-1.2, -0.07], [0.5, 0.07]])
    for seed in range(episodes):
        observation, done = real.reset(seed=seed)[0], False
        while not done:
            row, column = np.rint((observation - low) / (high - low) * (resolution - 1)).astype(int)
            observation, _, ended, cut, _ = real.step(actions[row * resolution + column])
            steps, done = steps + 1, ended or cut
    return steps / episodes


def learned(env, seeds=10):
    settings = {"algorithm": "sarsa", "alpha": 0.1 / 8, "epsilon": 0, "trace_decay": 0.9}
    features = td.features.tiles(env, 8, 8)
    result = td.sweep(env, features=features, **settings, episodes=2000, seeds=seeds, record="q")
    return result.q.values.argmax(-1)


if __name__ == "__main__":
    print("| `resolution` | Optimal: grid | Gymnasium | Learned: grid | Gymnasium |")
    for resolution in 21, 51, 101, 201:
        env, figures = td.envs.mountain_car(resolution), []
        for policies in td.solve(env).policy.values.argmax(-1)[None], learned(env):
            figures.append(-td.evaluate(env, policies, horizon=LIMIT).start_value.mean().item())
            figures.append(np.mean([steps_in_gymnasium(each, resolution) for each in policies]))
        print(f"| {resolution} |", " | ".join(f"{figure:.1f}" for figure in figures), "|")
