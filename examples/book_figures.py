"""Redraw experiments of Sutton and Barto's Reinforcement Learning, second edition.

python examples/book_figures.py [FOLDER]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import fasttd as td

RULES = ["q_learning", "sarsa", "expected_sarsa"]


def figure_5_2():
    """Monte Carlo with exploring starts plays blackjack. Dots mark where it is best to stick."""
    env = td.envs.blackjack(max_steps=30)
    result = td.sweep(
        env,
        algorithm="monte_carlo",
        first_visit=True,
        exploring_starts=True,
        alpha=td.schedules.visit_count(),
        epsilon=0,
        episodes=5_000_000,
        window=5_000_000,
        record="q",
    )
    tables = result.q.sel(seed=0), td.solve(env).q
    cards, totals = range(1, 11), range(12, 22)
    figure, axes = plt.subplots(2, 2, figsize=(9, 7.5), layout="constrained")
    for (left, right), ace in zip(axes, [True, False], strict=True):
        states = [env.state_labels.index((total, card, ace)) for total in totals for card in cards]
        learned, exact = (q.values[states].reshape(10, 10, 2) for q in tables)
        left.pcolormesh(cards, totals, learned.argmax(2), cmap="Pastel1", vmax=8)
        rows, columns = np.nonzero(exact.argmax(2) == 0)
        left.plot(columns + 1, rows + 12, "k.")
        values = right.pcolormesh(cards, totals, learned.max(2), vmin=-1, vmax=1)
        for ax, title in (left, "stick in red, hit in blue"), (right, "value"):
            ax.set(xlabel="Dealer's card", ylabel="Player's total", xticks=cards, yticks=totals)
            ax.set_title(f"{'Usable' if ace else 'No usable'} ace: {title}")
    figure.colorbar(values, ax=axes[:, 1])
    return figure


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


def figure_6_3(interim_runs=10_000, asymptotic_episodes=100_000):
    """Interim and asymptotic performance on the cliff. The book has 50,000 interim runs."""
    env, grid = td.envs.cliff_walking(), {"algorithm": RULES, "alpha": np.linspace(0.1, 1, 19)}
    figure, axes = plt.subplots(1, 2, figsize=(11, 4), sharey=True, layout="constrained")
    for ax, episodes, seeds in (axes[0], 100, interim_runs), (axes[1], asymptotic_episodes, 10):
        result = td.sweep(env, **grid, episodes=episodes, window=episodes, seeds=seeds)
        td.plot.sensitivity(result, ylim=(-160, 0), ax=ax)
    return figure


def figure_6_5():
    """Maximisation bias: how often each episode goes left from A."""
    env, algorithms = td.envs.maximisation_bias(), ["q_learning", "double_q"]
    result = td.sweep(
        env, algorithm=algorithms, episodes=300, seeds=2000, record="visits_over_time"
    )
    so_far = result.visits_over_time.sel(state="A", action=0, drop=True)
    left = so_far - so_far.shift(episode=1, fill_value=0)
    ax = td.plot.learning_curves(left.rename("share of left actions"))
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


def changing_maze(env, steps, change):
    settings = {"alpha": 1, "planning_steps": 50, "planning_bonus": [0, 0.001], "window": 10}
    result = td.sweep(env, **settings, steps=steps, seeds=100, record="rewards")
    ax = td.plot.learning_curves(10 * result.rewards.cumsum("step").rename("cumulative reward"))
    ax.axvline(change, color="grey", linestyle="--")
    return ax.figure


def figure_8_4():
    """Dyna-Q and Dyna-Q+ in a maze whose short way is blocked."""
    return changing_maze(td.envs.blocking_maze(), steps=3000, change=1000)


def figure_8_5():
    """The same where a shortcut opens. Only Dyna-Q+ finds it."""
    return changing_maze(td.envs.shortcut_maze(), steps=6000, change=3000)


def on_ten_groups(ax, exact, **settings):
    """Draw what is learned of the 1,000-state walk, beside the values that it should tend to."""
    env, policy = td.envs.long_walk(max_steps=5000), [0] * 1000
    features = td.features.groups(env, 10)
    result = td.predict(env, policy, features=features, episodes=100_000, record="v", **settings)
    limit = exact(env, policy, features)
    ax.plot(td.evaluate(env, policy).v, color="tab:red", label="true value")
    ax.plot(result.v.sel(seed=0), color="tab:blue", label="learned")
    ax.plot(limit.v, "k:", label=exact.__name__.replace("_", " "))
    ax.set(xlabel="State", ylabel="Value")
    ax.legend(loc="upper left")
    return limit


def figure_9_1():
    """Gradient Monte Carlo with ten groups of states finds the best fit."""
    figure, ax = plt.subplots(layout="constrained")
    limit = on_ten_groups(ax, td.best_fit, algorithm="monte_carlo", alpha=2e-5)
    shares = ax.twinx()
    shares.fill_between(limit.state, limit.distribution, color="grey", alpha=0.4)
    shares.set(ylabel="Share of steps", ylim=(0, 0.014))
    return figure


def figure_9_2():
    """TD's fixed point is further from the truth. On the right, n-step TD with twenty groups."""
    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.5), layout="constrained")
    on_ten_groups(left, td.fixed_point, alpha=2e-4)
    env, grid = td.envs.long_walk(), {"alpha": np.linspace(0, 1, 51), "n_step": 2 ** np.arange(10)}
    features = td.features.groups(env, 20)
    result = td.predict(env, [0] * 1000, features=features, **grid, episodes=10, seeds=100)
    td.plot.sensitivity(result, hue="n_step", ylim=(0.25, 0.55), ax=right)
    return figure


def figure_10_2():
    """Semi-gradient SARSA with eight tilings on Mountain Car."""
    env, alpha = td.envs.mountain_car(), np.array([0.1, 0.2, 0.5]) / 8
    settings = {"algorithm": "sarsa", "features": td.features.tiles(env, 8, 8), "epsilon": 0}
    result = td.sweep(env, **settings, alpha=alpha, episodes=500, seeds=100)
    ax = td.plot.learning_curves(result, measure="lengths", ylim=(100, 1000))
    ax.set_yscale("log")
    return ax.figure


def on_bairds_problem(errors=(), **settings):
    """Draw each weight, and any errors, of one run and as the mean of many."""
    env, record = td.envs.baird(), ["weights_over_time", *errors]
    settings |= td.envs.baird_settings()
    result = td.predict(env, **settings, steps=1000, window=2, seeds=1000, record=record)
    figure, axes = plt.subplots(1, 2, figsize=(11, 4), sharey=True, layout="constrained")
    views = {"One run": result.sel(seed=0), "Mean of 1,000 runs": result[record].mean("seed")}
    for ax, (title, view) in zip(axes, views.items(), strict=True):
        labels = [f"$w_{i}$" for i in range(1, 9)]
        ax.plot(view.step, view.weights_over_time.transpose("step", ...), label=labels)
        for error, style in zip(errors, ["k-", "k--"], strict=False):
            ax.plot(view.step, view[error], style, label=error.replace("_", " "))
        ax.set(xlabel="Step", title=title)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside right center")
    return figure


def figure_11_2():
    """Off-policy TD diverges on Baird's counterexample."""
    return on_bairds_problem(alpha=0.01)


def figure_11_5():
    """TDC takes the projected Bellman error to 0 there, long before the value error."""
    errors = ["value_error", "projected_error"]
    return on_bairds_problem(errors, algorithm="tdc", alpha=0.005, beta=0.05)


def figure_12_8():
    """True online TD(λ), which is the online λ-return algorithm, beside Figure 12.6's TD(λ)."""
    env, decays = td.envs.random_walk(19, -1), [0, 0.4, 0.8, 0.9, 0.95, 0.975, 0.99, 1]
    figure, axes = plt.subplots(1, 2, figsize=(11, 5), sharey=True, layout="constrained")
    for ax, trace in zip(axes, ["dutch", "accumulating"], strict=True):
        trials = [
            {"trace_decay": decay, "alpha": alpha}
            for decay in decays
            for alpha in np.linspace(0, 1, 51)
            if trace == "dutch" or alpha < 0.07 + 4.5 * (1 - decay)  # Beyond it, they blow up.
        ]
        result = td.predict(env, [0] * 19, trials=trials, trace=trace, episodes=10, seeds=100)
        td.plot.sensitivity(result, "alpha", hue="trace_decay", ylim=(0.25, 0.55), ax=ax)
        ax.set_title(f"{trace.capitalize()} traces")
    return figure


FIGURES = [draw for name, draw in [*globals().items()] if name.startswith(("example_", "figure_"))]

if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "figures")
    folder.mkdir(parents=True, exist_ok=True)
    for draw in FIGURES:
        draw().savefig(folder / f"{draw.__name__}.png", dpi=90)
        print(f"wrote {folder / draw.__name__}.png")
