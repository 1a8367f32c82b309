"""The names that calls and results use, and advice on one that is unknown."""

import difflib
from collections.abc import Collection, Iterable

from .measures import MEASURES, OVER_TIME
from .settings import SETTINGS

OPTIONS = {
    "trials": (),
    "target_policy": (),
    "behaviour_policy": ("behavior_policy",),
    "episodes": ("n_episodes", "num_episodes"),
    "steps": ("num_steps", "timesteps", "total_timesteps"),
    "max_steps": ("max_episode_steps", "time_limit"),
    "eval_steps": (),
    "seeds": ("runs", "n_runs", "n_seeds", "num_seeds", "random_state"),
    "record": (),
    "window": (),
    "threads": ("n_jobs", "workers"),
    "progress": (),
    "store": (),
    "executor": (),
    "passes": ("epochs", "n_epochs"),
    "columns": (),
    "unknown_states": (),
}
"""The arguments that cannot be swept, and what other libraries call them."""

DIMENSIONS = (
    "env",
    "trial",
    "seed",
    "episode",
    "step",
    "state",
    "action",
    "feature",
    "weight_index",
)

RESERVED = {
    *SETTINGS,
    *OPTIONS,
    *DIMENSIONS,
    *MEASURES,
    *(name + OVER_TIME for name, measure in MEASURES.items() if measure.is_table),
    *("environment", "episodic", "finished", "skipped", "inferred_ends"),
    # The statistics label their answers with these, beside the settings.
    *("measure", "confidence", "mean", "win_rate", "held_out", "ci_low", "ci_high", "on_edge"),
    *("runs", "failed"),
}
"""Names that a learner's setting or table cannot have."""

_LIKELY = 0.8
"""The share of letters that a slip of the hand leaves in place."""


def suggestion(name: object, known: Collection[str]) -> str:
    """The end of a message, with one of the `known` names if it was likely meant."""
    meanings = {
        other: each
        for each in known
        for other in (SETTINGS[each].other_names if each in SETTINGS else OPTIONS.get(each, ()))
    }
    meanings |= {each: each for each in known}
    near = difflib.get_close_matches(str(name).lower(), meanings, n=1, cutoff=_LIKELY)
    return f"; did you mean {meanings[near[0]]}?" if near else ""


def refuse_unknown(names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        raise TypeError(
            f"this call has no setting or option called {name}{suggestion(name, known)}"
        )
