"""Differential Q-learning on the access-control queue, for each α and η.

After Wan, Naik and Sutton, Learning and Planning in Average-Reward Markov Decision Processes
(2021).
"""

import matplotlib.pyplot as plt

import fasttd as td

env = td.envs.access_control()
result = td.sweep(
    env,
    algorithm="differential_q",
    alpha=[0.0015625, 0.00625, 0.025, 0.1, 0.4],
    eta=[0.125, 0.25, 0.5, 1, 2],
    steps=80_000,
    window=2000,
    seeds=30,
    record="rewards",
)
print(td.best(result).to_string())
print("The best gain, without exploring, is", float(td.solve(env, criterion="average").gain))

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
td.plot.learning_curves(result.sel(alpha=0.025, eta=0.125), env, ax=left)
td.plot.sensitivity(result, "alpha", hue="eta", ax=right)
figure.savefig("access_control.png")
