"""The words on a picture."""

from collections.abc import Mapping

from ..statistics.runs import Runs

_NAMES = {
    "alpha": "α",
    "epsilon": "ε",
    "gamma": "γ",
    "trace_decay": "λ",
    "n_step": "n",
    "planning_steps": "planning steps",
}
_ALGORITHMS = {
    "q_learning": "Q-learning",
    "sarsa": "SARSA",
    "expected_sarsa": "Expected SARSA",
    "double_q": "Double Q-learning",
    "monte_carlo": "Monte Carlo",
    "td": "TD",
}
_MEASURES = {
    "returns": "Return",
    "lengths": "Steps per episode",
    "rewards": "Reward per step",
    "episodes": "Episodes so far",
    "regret": "Regret",
    "never_ends": "Share of policies that never end",
    "q_error": "RMS error of Q",
    "rms_error": "RMS error",
}


def literal(text: object) -> str:
    """Keep Matplotlib from reading a user's dollar signs as mathematics."""
    return str(text).replace("$", r"\$")


def axis_name(name: str) -> str:
    return literal(_NAMES.get(name, name))


def value_name(name: str, value: object) -> str:
    if name == "algorithm":
        return literal(_ALGORITHMS.get(str(value), value))
    return f"{value:g}" if isinstance(value, float) else literal(value)


def setting(values: Mapping[str, object]) -> str:
    """Describe settings as in "SARSA, α = 0.5"."""
    return ", ".join(
        ("" if name == "algorithm" else f"{axis_name(name)} = ") + value_name(name, value)
        for name, value in values.items()
    )


def measure_name(measure: str) -> str:
    return literal(_MEASURES.get(measure, measure))


def score_name(runs: Runs) -> str:
    """Name the score of a run, as in "Return, episodes 101 to 500"."""
    if runs.clock not in runs.data.coords:
        return measure_name(runs.measure)
    first, last = runs.span
    span = f" {last:,}" if first == last else f"s {first:,} to {last:,}"
    return f"{measure_name(runs.measure)}, {runs.clock}{span}"


def number(value: float) -> str:
    """Give about three digits, without an exponent where that is as short."""
    text = f"{value:.0f}" if 100 <= abs(value) < 1e5 else f"{value:.3g}"
    return text.replace("-", "−").replace("inf", "∞").replace("nan", "×")


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def mean_of(seeds: int) -> str:
    return "one run" if seeds == 1 else f"mean of {seeds:,} runs"


def with_interval(seeds: int, confidence: float) -> str:
    interval = f" with its {percent(confidence)} confidence interval" if seeds > 1 else ""
    return mean_of(seeds) + interval
