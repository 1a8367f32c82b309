"""What statistics, plots and reports know about each measure, setting and algorithm."""

from typing import NamedTuple


class Measure(NamedTuple):
    label: str
    higher_is_better: bool | None = None
    per_episode: bool = False
    """It is the total of something over the steps of an episode."""
    snapshot: bool = False
    """It is taken at the end of each window, where the others are means over the window."""
    scales_with_gamma: bool = False
    """It is made of discounted values, so it cannot rank one γ against another."""
    share: bool = False
    """It is 1 where something happened and 0 where it did not."""


class Setting(NamedTuple):
    symbol: str
    in_titles: bool = False
    """A picture or a report states it even where it is not swept."""


class Algorithm(NamedTuple):
    label: str
    colour: str


# A function that is not told which measure to use takes the first of these that was recorded.
MEASURES = {
    "returns": Measure("Return per episode", True, per_episode=True),
    "rms_error": Measure("RMS error", False, scales_with_gamma=True),
    "regret": Measure("Regret", False, snapshot=True, scales_with_gamma=True),
    "q_error": Measure("RMS error of Q", False, snapshot=True, scales_with_gamma=True),
    "value_error": Measure("RMS value error", False, snapshot=True, scales_with_gamma=True),
    "projected_error": Measure("Projected error", False, snapshot=True, scales_with_gamma=True),
    "greedy_return": Measure("Greedy return", True, snapshot=True),
    "discounted_returns": Measure("Discounted return", True, scales_with_gamma=True),
    "online_regret": Measure("Regret so far", False, snapshot=True, scales_with_gamma=True),
    "rewards": Measure("Reward per step", True),
    "lengths": Measure("Steps per episode", False, per_episode=True),
    "episodes": Measure("Episodes so far", True, snapshot=True),
    "never_ends": Measure("Share that never end", False, snapshot=True, share=True),
}

SETTINGS = {
    "algorithm": Setting("algorithm", in_titles=True),
    "alpha": Setting("α", in_titles=True),
    "epsilon": Setting("ε", in_titles=True),
    "temperature": Setting("temperature", in_titles=True),
    "gamma": Setting("γ"),
    "trace_decay": Setting("λ"),
    "n_step": Setting("n"),
    "planning_steps": Setting("planning steps"),
    "seed": Setting("seed", in_titles=True),
}

# The colours are Okabe and Ito's, which colour-blind readers can tell apart.
ALGORITHMS = {
    "q_learning": Algorithm("Q-learning", "#D55E00"),
    "sarsa": Algorithm("SARSA", "#0072B2"),
    "expected_sarsa": Algorithm("Expected SARSA", "#009E73"),
    "double_q": Algorithm("Double Q-learning", "#CC79A7"),
    "monte_carlo": Algorithm("Monte Carlo", "#E69F00"),
    "td": Algorithm("TD", "#56B4E9"),
}

IN_TITLES = tuple(name for name, setting in SETTINGS.items() if setting.in_titles)
