"""UCB against ε-greedy on RiverSwim, by the reward that each loses while it learns.

The problem is after Strehl and Littman, An Analysis of Model-based Interval Estimation for Markov
Decision Processes (2008). Each algorithm has its own setting to tune, so the runs are trials.
"""

import matplotlib.pyplot as plt

import fasttd as td

env = td.envs.river_swim(max_steps=20)
trials = [{"algorithm": "q_learning", "epsilon": epsilon} for epsilon in (0.1, 0.5, 0.9)]
trials += [{"algorithm": "ucb_q", "epsilon": 0, "bonus": bonus} for bonus in (0.1, 1, 3)]
result = td.sweep(
    env,
    trials=trials,
    episodes=3000,
    window=20,
    seeds=100,
    record=["online_regret", "greedy_return"],
)
print(td.summarize(result, measure="online_regret", episodes=slice(2981, 3000)).to_string())

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.5), layout="constrained")
td.plot.learning_curves(result, measure="online_regret", ax=left)
td.plot.learning_curves(result, env, measure="greedy_return", ax=right)
figure.savefig("river_swim.png")
