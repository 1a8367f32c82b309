"""How often the 95% intervals hold the truth, which is taken from 100,000 runs on the cliff.

python -m bench.interval_coverage
"""

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

import fasttd as td

POOL, EXPERIMENTS, SEEDS = 100_000, 10_000, (5, 10, 30, 100)


def final(measure, algorithm, alpha, episodes=200):
    """Each run's figure for the second half of its episodes."""
    record = "regret" if measure == "never_ends" else measure
    settings = {"algorithm": algorithm, "alpha": alpha, "record": record, "progress": False}
    env = td.envs.cliff_walking()
    result = td.sweep(env, **settings, episodes=episodes, window=episodes // 2, seeds=POOL)
    return result[measure].to_numpy()[:, -1]


def coverage(measure, pools, seeds):
    """Draw experiments from one pool of scores, or from two whose difference is wanted."""
    chosen = np.random.default_rng(0).integers(POOL, size=(EXPERIMENTS, seeds))
    results = [xr.DataArray(pool[chosen], dims=("draw", "seed"), name=measure) for pool in pools]
    table = td.compare(*results) if len(pools) == 2 else td.summarize(*results)
    values = pools[0] - pools[1] if len(pools) == 2 else pools[0]
    truth, draws = values.mean(), values[chosen]
    margin = stats.t.ppf(0.975, seeds - 1) * stats.sem(draws, axis=1)
    ours = ((table["ci_low"] <= truth) & (truth <= table["ci_high"])).mean()
    student = (abs(draws.mean(axis=1) - truth) <= margin).mean()
    return f"{100 * ours:.0f} ({100 * student:.0f})"


if __name__ == "__main__":
    q_learning, sarsa = final("returns", "q_learning", 0.5), final("returns", "sarsa", 0.5)
    loops = [final("never_ends", "sarsa", alpha) for alpha in (0.5, 0.3)]
    cases = {
        "Q-learning, α = 0.5": ("returns", [q_learning]),
        "SARSA, α = 0.5": ("returns", [sarsa]),
        "SARSA, α = 0.9": ("returns", [final("returns", "sarsa", 0.9)]),
        "SARSA less Q-learning": ("returns", [sarsa, q_learning]),
        "never_ends, SARSA, α = 0.5": ("never_ends", loops[:1]),
        "never_ends, less that of α = 0.3": ("never_ends", loops),
    }
    rows = {name: {n: coverage(*case, n) for n in SEEDS} for name, case in cases.items()}
    print("Per cent covered for each number of seeds, with Student's interval in brackets")
    print(pd.DataFrame(rows).T)
