"""Everything that can be kept of a run, declared once.

The command line reads this module to print its help, so it imports nothing that is slow to load.
"""

from typing import NamedTuple

CLOCK = "clock"
"""Stands for the dimension `episode` or `step`, whichever counts the budget."""
OVER_TIME = "_over_time"
"""After a table's name, it asks for that table at the end of each window."""

_BOTH = ("sweep", "predict")


class Measure(NamedTuple):
    label: str
    help: str = ""
    higher_is_better: bool | None = None
    calls: tuple[str, ...] = _BOTH
    """Those whose `record` takes it. With none, it comes unasked or with another."""
    dims: tuple[str, ...] = (CLOCK,)
    dtype: type = float
    needs_steps: bool = False
    """It exists only with a budget of steps."""
    brings: tuple[str, ...] = ()
    """Measures that are recorded along with it, where they exist."""
    preference: int = 9
    """A function that is not told which curve to use takes the one with the lowest."""
    per_episode: bool = False
    """It is the total of something over the steps of an episode."""
    total_of: str | None = None
    """The curve over steps of which it is that total; with none, each step counts 1."""
    snapshot: bool = False
    """It is taken at the end of each window, where the others are means over the window."""
    cumulative: bool = False
    """It holds all that came before, so a range of it is scored by its last value."""
    judges_values: bool = False
    """It holds a run's values against an exact answer; see run/yardsticks.py."""
    scales_with_gamma: bool = False
    """It is made of discounted values, so it cannot rank one γ against another."""
    share: bool = False
    """It is 1 where something happened and 0 where it did not."""

    @property
    def is_table(self) -> bool:
        """Whether it can also be recorded over time."""
        return bool(self.calls) and CLOCK not in self.dims


_PER_STEP = ("rewards", "episodes")

# In the order of a result's variables, which is part of a store's identity.
MEASURES = {
    "v": Measure("State value", "the final state values", calls=("predict",), dims=("state",)),
    "rms_error": Measure(
        "RMS error",
        "the distance from the exact values of the policy, or of target_policy",
        higher_is_better=False,
        preference=1,
        scales_with_gamma=True,
        judges_values=True,
    ),
    "returns": Measure(
        "Return per episode",
        "the sum of an episode's rewards",
        higher_is_better=True,
        brings=_PER_STEP,
        preference=0,
        per_episode=True,
        total_of="rewards",
    ),
    "lengths": Measure(
        "Steps per episode",
        "the steps of an episode",
        higher_is_better=False,
        brings=_PER_STEP,
        preference=7,
        per_episode=True,
    ),
    "q": Measure(
        "Action value",
        "the final action values",
        calls=("sweep", "learn_from"),
        dims=("state", "action"),
    ),
    "regret": Measure(
        "Regret",
        "what the greedy policy would lose against the optimum",
        higher_is_better=False,
        calls=("sweep",),
        brings=("never_ends",),
        preference=2,
        snapshot=True,
        scales_with_gamma=True,
        judges_values=True,
    ),
    "q_error": Measure(
        "RMS error of Q",
        "the distance from q*",
        higher_is_better=False,
        calls=("sweep",),
        preference=3,
        snapshot=True,
        scales_with_gamma=True,
        judges_values=True,
    ),
    "visits": Measure(
        "Visits", "how often each action was taken", dims=("state", "action"), dtype=int
    ),
    "weights": Measure(
        "Weight", "the final weights of a network or of features", dims=("weight_index",)
    ),
    "rewards": Measure(
        "Reward per step",
        "the reward of a step",
        higher_is_better=True,
        needs_steps=True,
        preference=6,
    ),
    "episodes": Measure(
        "Episodes so far",
        "the episodes that have ended or been cut",
        higher_is_better=True,
        needs_steps=True,
        preference=8,
        snapshot=True,
    ),
    "discounted_returns": Measure(
        "Discounted return",
        "the sum of an episode's rewards, discounted by γ",
        higher_is_better=True,
        brings=(*_PER_STEP, "discounted_rewards"),
        preference=5,
        per_episode=True,
        total_of="discounted_rewards",
        scales_with_gamma=True,
    ),
    "discounted_rewards": Measure("Discounted reward per step", calls=(), needs_steps=True),
    "greedy_return": Measure(
        "Return of the greedy policy",
        "the exact expected return of the greedy policy within eval_steps",
        higher_is_better=True,
        preference=4,
        snapshot=True,
        judges_values=True,
    ),
    "online_regret": Measure(
        "Cumulative regret",
        "what the run has lost so far against the optimum, while it learned",
        higher_is_better=False,
        preference=4,
        snapshot=True,
        cumulative=True,
    ),
    "value_error": Measure(
        "RMS value error",
        "the distance from the exact values, weighted by the time spent in each state",
        higher_is_better=False,
        calls=("predict",),
        preference=4,
        snapshot=True,
        scales_with_gamma=True,
        judges_values=True,
    ),
    "projected_error": Measure(
        "RMS projected Bellman error",
        "the part of the Bellman error that the features could remove",
        higher_is_better=False,
        calls=("predict",),
        preference=4,
        snapshot=True,
        scales_with_gamma=True,
        judges_values=True,
    ),
    "never_ends": Measure(
        "Share that never end",
        "whether the greedy policy may never end an episode",
        higher_is_better=False,
        calls=(),
        snapshot=True,
        share=True,
    ),
    "truncations": Measure("Episodes cut short", calls=(), dims=(), dtype=int),
    "total_steps": Measure("Steps", calls=(), dims=(), dtype=int),
    "diverged": Measure("Diverged", calls=(), dims=(), dtype=bool),
}

SCORED = tuple(
    sorted(
        (name for name, measure in MEASURES.items() if measure.higher_is_better is not None),
        key=lambda name: MEASURES[name].preference,
    )
)
"""The curves that can rank runs, in order of preference."""

ALWAYS_RECORDED = tuple(name for name, measure in MEASURES.items() if not measure.dims)
