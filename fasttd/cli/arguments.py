"""The flags and their help. Nothing slow is imported here, and the library checks the values."""

import re
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from typing import Any, NoReturn

import fasttd as td

from ..plan.measures import MEASURES, SCORED
from ..version import __version__
from .values import number, whole

_SWEEP = """\
Learn with every combination of the settings, once for each seed. Print each setting's mean
score with its 95% confidence interval, the greedy paths, and the speed.

examples:
  python -m fasttd sweep cliff_walking --algorithm q_learning sarsa expected_sarsa \\
      --alpha 0.1 0.5 --epsilon 0.1 --episodes 500 --seeds 1000 --out result.nc
  python -m fasttd sweep dyna_maze --algorithm q_learning --planning-steps 0 5 50 \\
      --episodes 50 --measure lengths --score 11 50 --plot maze.png"""

_SETTINGS = """\
Give several values to sweep one. Write a schedule in quotes: 'linear(start, end, over)',
'exponential(start, rate)', 'polynomial(start, power)' or 'visit_count(power)'; and likewise a
distribution: 'normal(mean, sd)' or 'uniform(low, high)'."""

_SOLVE = """\
Print the exact optimal values and policy of a problem.

examples:
  python -m fasttd solve cliff_walking --epsilon 0.1
  python -m fasttd solve windy_gridworld --plot windy.png"""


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
    from .settings import add_flags

    _add_env(command)
    many: dict[str, Any] = {"nargs": "+", "action": "extend"}
    count: dict[str, Any] = {"type": whole, "metavar": "N"}

    add_flags(command.add_argument_group("settings", _SETTINGS))

    runs = command.add_argument_group("runs")
    add = runs.add_mutually_exclusive_group(required=True).add_argument
    add("--episodes", help="the length of each run, in episodes", **count)
    add("--steps", help="the length of each run, in steps", **count)
    add = runs.add_argument
    add("--seeds", default=100, help="run seeds 0 to N - 1 (default: 100)", **count)
    add("--max-steps", help="cut an episode short after this many steps", **count)
    add("--eval-steps", help="the steps within which greedy_return is earned", **count)
    add(
        "--target-policy",
        choices=["greedy"],
        help="the policy to learn about, where the algorithm has one (default: the one that acts)",
    )
    add("--threads", help="the number of threads (default: every core)", **count)
    add("--scheduler", metavar="ADDRESS", help="run on the Dask cluster with this scheduler")

    recorded = [name for name, measure in MEASURES.items() if "sweep" in measure.calls]
    brought = [each for name in recorded for each in MEASURES[name].brings]
    scored = [name for name in SCORED if name in (*recorded, *brought)]
    add = command.add_argument_group("output").add_argument
    add(
        "--measure",
        choices=scored,
        metavar="NAME",
        help=f"what to score and plot: {', '.join(scored)} (default: returns, or rewards where no "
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
        help=f"what --out and --store keep besides the measure: {', '.join(recorded)}, an "
        "algorithm's own table, or a table over time, as in q_over_time (default: returns lengths)",
        **many,
    )
    add("--window", help="average the curves over every N episodes or steps", **count)
    add("--no-progress", dest="progress", action="store_false", help="show no progress bar")


def _add_solve(command: ArgumentParser) -> None:
    from ..plan.settings import SETTINGS

    _add_env(command)
    add = command.add_argument
    add(
        "--criterion",
        choices=["discounted", "average"],
        help="average maximises the long-run reward per step (default: discounted)",
    )
    add("--gamma", type=number, metavar="X", help=SETTINGS["gamma"].help)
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
