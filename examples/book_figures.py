"""Redraw six experiments of Sutton and Barto's Reinforcement Learning, second edition.

python examples/book_figures.py [FOLDER]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import fasttd as td

RULES = ["q_learning", "sarsa", "expected_sarsa"]


def example_6_5():
    """SARSA in the windy gridworld."""
    env = td.envs.windy_gridworld()
    result = td.sweep(
        env,
        algorithm="sarsa",
        alpha=0.5,
        steps=8000,
        window=20,
        seeds=100,
        record=["episodes", "q"],
    )
    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
    td.plot.learning_curves(result, measure="episodes", ax=left)
    td.plot.policy(result, env, ax=right)
    return figure


def example_6_6():
    """Q-learning finds the shortest way along the cliff, and SARSA earns more by a safer one."""
    env = td.envs.cliff_walking()
    result = td.sweep(
        env, algorithm=RULES, alpha=0.5, episodes=500, seeds=1000, record=["returns", "q"]
    )
    layout = [["curves", rule] for rule in RULES]
    figure, axes = plt.subplot_mosaic(layout, figsize=(12, 6.5), layout="constrained")
    td.plot.learning_curves(result, env, ylim=(-100, 0), ax=axes["curves"])
    td.plot.policy(result, env, ax=[axes[rule] for rule in RULES])
    return figure


def figure_6_3(interim_runs=50_000, asymptotic_episodes=100_000):
    """Interim and asymptotic performance on the cliff."""
    env, grid = td.envs.cliff_walking(), {"algorithm": RULES, "alpha": np.linspace(0.1, 1, 19)}
    figure, axes = plt.subplots(1, 2, figsize=(11, 4), sharey=True, layout="constrained")
    for ax, episodes, seeds in (axes[0], 100, interim_runs), (axes[1], asymptotic_episodes, 10):
        result = td.sweep(env, **grid, episodes=episodes, window=episodes, seeds=seeds)
        td.plot.sensitivity(result, ylim=(-160, 0), ax=ax)
    return figure


def figure_6_5():
    """Maximisation bias. An episode takes two steps if it goes left, and one otherwise."""
    env = td.envs.maximisation_bias()
    result = td.sweep(env, algorithm=["q_learning", "double_q"], episodes=300, seeds=10_000)
    ax = td.plot.learning_curves((result.lengths - 1).rename("share of left actions"))
    ax.axhline(0.05, color="grey", linestyle="--")
    return ax.figure


def figure_7_2():
    """n-step TD on the 19-state random walk."""
    env, grid = td.envs.random_walk(19, -1), {"alpha": np.linspace(0, 1, 51)}
    result = td.predict(env, [0] * 19, **grid, n_step=2 ** np.arange(10), episodes=10, seeds=100)
    return td.plot.sensitivity(result, hue="n_step", ylim=(0.25, 0.55)).figure


def figure_8_2():
    """Dyna-Q in a maze. The first episode is the same for all, and is left out."""
    result = td.sweep(td.envs.dyna_maze(), planning_steps=[0, 5, 50], episodes=50, seeds=30)
    return td.plot.learning_curves(result, measure="lengths", episodes=slice(2, 50)).figure


FIGURES = [example_6_5, example_6_6, figure_6_3, figure_6_5, figure_7_2, figure_8_2]

if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "figures")
    folder.mkdir(parents=True, exist_ok=True)
    for draw in FIGURES:
        draw().savefig(folder / f"{draw.__name__}.png", dpi=90)
        print(f"wrote {folder / draw.__name__}.png")
