"""Q(σ) on the stochastic windy grid: between tree backup, at σ = 0, and SARSA, at 1.

After De Asis, Hernandez-Garcia, Holland and Sutton, Multi-step Reinforcement Learning: A Unifying
Algorithm (2018). Their dynamic σ starts at 1, and shrinks by 5% with each episode.
"""

import numpy as np

import fasttd as td

result = td.sweep(
    td.envs.windy_gridworld(slip=0.1),
    algorithm="q_sigma",
    sigma=[0, 0.5, 1, td.schedules.exponential(1, 0.95)],
    n_step=[1, 3, 5],
    alpha=np.linspace(0.1, 1, 10),
    episodes=100,
    window=100,
    seeds=100,
)
print(td.best(result, over=["alpha", "n_step"]).to_string())

axes = td.plot.sensitivity(result, "alpha", hue="sigma", ylim=(-140, -60))
axes.flat[0].figure.savefig("q_sigma.png")
