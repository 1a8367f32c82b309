"""Results with chosen numbers, laid out as a sweep lays them out."""

import json

import numpy as np
import xarray as xr
from scipy import optimize, stats


def made_up(values, measure="returns", clock="episode", window=1, **axes):
    """Label `values`, which lie over (*axes, seed, clock)."""
    values = np.array(values, float)
    *_, seeds, length = values.shape
    runs = (*axes, "seed")
    return xr.Dataset(
        {
            measure: ((*runs, clock), values),
            "truncations": (runs, np.zeros(values.shape[:-1], int)),
            "diverged": (runs, np.zeros(values.shape[:-1], bool)),
        },
        axes | {"seed": range(seeds), clock: window * np.arange(1, length + 1), "window": window},
    )


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def stepped(rewards, ends, window=1, **axes):
    """The result of a budget of steps, from each step's reward and whether it ended an episode."""
    rewards, ends = np.broadcast_arrays(np.array(rewards, float), np.array(ends, bool))
    by_window = rewards.reshape(*rewards.shape[:-1], -1, window).mean(axis=-1)
    result = made_up(by_window, "rewards", "step", window, **axes)
    counts = ends.cumsum(axis=-1)[..., window - 1 :: window]
    result["episodes"] = result.rewards.copy(data=np.where(np.isnan(by_window), np.nan, counts))
    result["returns"] = result.rewards * np.nan  # No score may depend on this curve.
    return result


def hall_and_student(values, confidence=0.95):
    """The union of the two intervals, with Hall's ends found by a search for roots."""
    n, mean, sd = len(values), np.mean(values), np.std(values, ddof=1)
    skew, t = stats.skew(values, bias=False), stats.t.ppf((1 + confidence) / 2, n - 1)

    def excess(mu, quantile):
        x = (mean - mu) / sd
        return np.sqrt(n) * (x + skew * x**2 / 3 + skew**2 * x**3 / 27 + skew / (6 * n)) - quantile

    far = 1000 * sd
    ends = [optimize.brentq(excess, mean - far, mean + far, (each,)) for each in (t, -t)]
    ends += stats.ttest_1samp(values, 0).confidence_interval(confidence)
    return min(ends), max(ends)


def of_trials(values, trials, **axes):
    """Label `values`, over (trial, *axes, seed, episode), with a coordinate for each column."""
    result = made_up(values, trial=range(len(values)), **axes)
    return result.assign_coords({name: ("trial", list(each)) for name, each in trials.items()})


def of_environments(values, envs, measure="returns", clock="episode", **axes):
    """Label `values`, over (env, *axes, seed, clock), as a sweep of the dict `envs` would."""
    result = made_up(values, measure, clock, env=list(envs), **axes)
    result.attrs["settings"] = json.dumps(axes | {"max_steps": None})
    return result.assign_coords(environment=("env", [env.digest for env in envs.values()]))
