"""The flags and their help. Nothing slow is imported here, and the library checks the values."""

import re
from argparse import ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from collections.abc import Sequence
from typing import Any, NoReturn

import fasttd as td

from ..statistics.vocabulary import MEASURES
from ..version import __version__

_SWEEP = """\
Learn with every combination of the settings, once for each seed. Print each setting's mean
score with its 95% confidence interval, the greedy paths, and the speed.

examples:
  python -m fasttd sweep cliff_walking --algorithm q_learning sarsa expected_sarsa \\
      --alpha 0.1 0.5 --epsilon 0.1 --episodes 500 --seeds 1000 --out result.nc
  python -m fasttd sweep dyna_maze --algorithm q_learning --planning-steps 0 5 50 \\
      --episodes 50 --measure lengths --score 11 50 --plot maze.png"""

_SETTINGS = """\
Give several values to sweep one. --alpha, --epsilon and --temperature also take a schedule, in
quotes: 'linear(start, end, over)', 'exponential(start, rate)', 'polynomial(start, power)'
or 'visit_count(power)'. --initial-q also takes 'normal(mean, sd)' or 'uniform(low, high)'."""

_SOLVE = """\
Print the exact optimal values and policy of a problem.

examples:
  python -m fasttd solve cliff_walking --epsilon 0.1
  python -m fasttd solve windy_gridworld --plot windy.png"""

_SCORED = [name for name in MEASURES if name != "rms_error"]  # That one is of `td.predict`.


def number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        advice = "; put spaces between values, and a point in decimals" if "," in text else ""
        raise ArgumentTypeError(f"{text!r} is not a number{advice}") from None


def whole(text: str) -> int:
    """Read a whole number, which may be written as 1e6."""
    if not number(text).is_integer():
        raise ArgumentTypeError(f"{text!r} is not a whole number")
    return int(float(text))


def number_or_call(text: str) -> float | str:
    """Read a number, or keep the text of a schedule or a distribution for `sweep` to build."""
    return text if "(" in text else number(text)


SETTINGS: dict[str, tuple[Any, str]] = {
    "algorithm": (str, "q_learning (default), sarsa, expected_sarsa, double_q or monte_carlo"),
    "alpha": (number_or_call, "the step size (default: 0.1)"),
    "epsilon": (number_or_call, "the chance of a random action (default: 0.1)"),
    "temperature": (number_or_call, "explore by Boltzmann's rule, in place of --epsilon"),
    "gamma": (number, "the discount (default: the problem's own)"),
    "initial_q": (number_or_call, "the first value of every action (default: 0)"),
    "update": (str, "learn after each 'step' (default) or each 'episode', given --max-steps"),
    "n_step": (whole, "the number of rewards in a target (default: 1)"),
    "trace_decay": (number, "the lambda of eligibility traces (default: 0)"),
    "trace": (str, "accumulating (default) or replacing traces"),
    "planning_steps": (whole, "Dyna-Q's updates from its model for each real step (default: 0)"),
}


class _Parser(ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(formatter_class=RawDescriptionHelpFormatter, **options)
        # Before Python 3.14, argparse takes -1e2 for a flag, and has no public option for this.
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf)", re.IGNORECASE)

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see {self.prog} --help)")


def parser(words: Sequence[str]) -> ArgumentParser:
    """Give a parser with the flags of the command that `words` name: listing them takes imports."""
    about = "Thousands of independent temporal-difference learners at once."
    top = _Parser(prog="fasttd", description=about, epilog="Each command has a --help.")
    top.add_argument("--version", action="version", version=f"fasttd {__version__}")
    commands = top.add_subparsers(dest="command", required=True, prog=top.prog)
    usage = "%(prog)s ENV (--episodes N | --steps N) [settings] [options]"
    about = "learn over a grid of settings and seeds"
    sweep = commands.add_parser("sweep", help=about, description=_SWEEP, usage=usage)
    about = "find the exact optimal values and policy"
    usage = "%(prog)s ENV [options]"
    solve = commands.add_parser("solve", help=about, description=_SOLVE, usage=usage)
    if "sweep" in words[:1]:
        _add_sweep(sweep)
    if "solve" in words[:1]:
        _add_solve(solve)
    return top


def _add_env(command: ArgumentParser) -> None:
    about = (
        f"a built-in problem ({', '.join(td.envs.__all__)}), a Gymnasium id such as FrozenLake-v1, "
        "or a map file of S start, G goal, C cliff, H hole, # wall and . floor"
    )
    command.add_argument("env", metavar="ENV", help=about)


def _add_sweep(command: ArgumentParser) -> None:
    _add_env(command)
    many: dict[str, Any] = {"nargs": "+", "action": "extend"}
    count: dict[str, Any] = {"type": whole, "metavar": "N"}

    add = command.add_argument_group("settings", _SETTINGS).add_argument
    for name, (kind, about) in SETTINGS.items():
        metavar = {str: "NAME", whole: "N"}.get(kind, "X")
        add(f"--{name.replace('_', '-')}", type=kind, metavar=metavar, help=about, **many)

    runs = command.add_argument_group("runs")
    add = runs.add_mutually_exclusive_group(required=True).add_argument
    add("--episodes", help="the length of each run, in episodes", **count)
    add("--steps", help="the length of each run, in steps", **count)
    add = runs.add_argument
    add("--seeds", default=100, help="run seeds 0 to N - 1 (default: 100)", **count)
    add("--max-steps", help="cut an episode short after this many steps", **count)
    add(
        "--target-policy",
        choices=["greedy"],
        help="what Expected SARSA averages over (default: the policy that acts)",
    )
    add("--threads", help="the number of threads (default: every core)", **count)
    add("--scheduler", metavar="ADDRESS", help="run on the Dask cluster with this scheduler")

    add = command.add_argument_group("output").add_argument
    add(
        "--measure",
        choices=_SCORED,
        metavar="NAME",
        help=f"what to score and plot: {', '.join(_SCORED)} (default: returns, or rewards where no "
        "episode can end)",
    )
    add(
        "--score",
        nargs=2,
        type=whole,
        metavar=("FIRST", "LAST"),
        help="score only these episodes or steps (default: all)",
    )
    add("--plot", metavar="FILE", help="draw the learning curves, as .png, .pdf or .svg")
    add("--out", metavar="FILE", help="write the result as netCDF")
    add("--store", metavar="FOLDER", help="keep the result here as it arrives; repeat to resume")
    add(
        "--record",
        metavar="NAME",
        help="what --out and --store keep besides the measure: returns, lengths, q, visits, "
        "regret, q_error (default: returns lengths)",
        **many,
    )
    add("--window", help="average the curves over every N episodes or steps", **count)
    add("--no-progress", dest="progress", action="store_false", help="show no progress bar")


def _add_solve(command: ArgumentParser) -> None:
    _add_env(command)
    add = command.add_argument
    add("--gamma", type=number, metavar="X", help=SETTINGS["gamma"][1])
    add("--epsilon", type=number, metavar="X", help="find the best policy that explores this much")
    add("--horizon", type=whole, metavar="N", help="stop after this many steps (default: never)")
    add(
        "--method",
        metavar="NAME",
        help="auto (default), policy_iteration, value_iteration, modified_policy_iteration or "
        "linear_program",
    )
    add(
        "--tolerance", type=number, metavar="X", help="the error allowed in a value (default: 1e-8)"
    )
    add("--plot", metavar="FILE", help="draw the values and the policy, as .png, .pdf or .svg")
    add("--out", metavar="FILE", help="write v, q and the policy as netCDF")
