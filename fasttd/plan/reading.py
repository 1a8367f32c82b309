"""Check the settings of a call, fill in their defaults, and lay them out as a design."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

from .. import checks
from .axes import TRIAL, axis_labels, key_labels, listed, read_trials
from .design import Column, Design
from .environments import Environments
from .names import refuse_unknown, suggestion
from .own import own_settings
from .settings import SETTINGS, Check, Setting, scheduled
from .tables import GivenFeatures, read_initial_table, read_initial_weights

_NETWORK_ALPHA = 0.001
_TABLES = {
    "initial_q": read_initial_table,
    "initial_v": read_initial_table,
    "initial_weights": read_initial_weights,
}


def read_design(
    envs: Environments,
    settings: Mapping[str, Setting],
    arguments: Mapping[str, Any],
    options: Collection[str],
) -> Design:
    """`settings` and `options` are what the call takes, and `arguments` what it was given.

    An argument that is None counts as not given. Any that is neither a setting nor an option must
    be a setting of one of the algorithms.
    """
    reader = _Reader(envs, arguments)
    read_algorithm = _once_each(settings["algorithm"].check)
    reader.read("algorithm", read_algorithm)
    reader.fill("algorithm", read_algorithm("algorithm", settings["algorithm"].default))
    own = own_settings(reader.columns["algorithm"].values)
    reader.refuse_unknown([*settings, *own], options)

    for name in sorted(settings, key=lambda name: name == "alpha"):
        check = settings[name].check
        if name == "features":
            check = _once_each(
                lambda name, given: None if given is None else GivenFeatures(envs, name, given)
            )
        elif name == "alpha" and all(reader.values("network")):
            check = scheduled  # A learning rate has no upper limit.
        if name != "algorithm":
            reader.read(name, check)
    if "temperature" in settings and arguments.get("behaviour_policy") is None:
        _fill_temperatures(reader)
    _fill_defaults(reader, settings)
    may_borrow = reader.columns["algorithm"].dims != (TRIAL,)
    for name, setting in own.items():
        reader.read(name, setting.check)
        reader.fill_from(name, "algorithm", partial(setting.default_for, may_borrow=may_borrow))
    limit = arguments.get("max_steps")
    limit = None if limit is None else checks.whole("max_steps", limit)
    reader.fill_from("max_steps", "env", lambda env: limit or env.max_steps)

    shown = {name for group in (settings, own) for name, each in group.items() if each.always_shown}
    return reader.design(["env", TRIAL, *SETTINGS, *own, "max_steps"], shown | reader.given)


def _fill_defaults(reader: "_Reader", settings: Mapping[str, Setting]) -> None:
    reader.fill_from("gamma", "env", lambda env: env.gamma)
    networks = reader.values("network")
    if any(networks) and None in reader.values("alpha"):
        if not all(networks):
            raise ValueError(
                "network has both a table (None) and a network, and no default alpha suits both; "
                "give alpha, such as [0.001, 0.1]"
            )
        reader.fill("alpha", _NETWORK_ALPHA)
    absent = {"initial_q", "initial_v"} - settings.keys()
    if any(temperature is not None for temperature in reader.values("temperature")):
        _choose_exploration(reader, settings["epsilon"].default)
        absent.add("epsilon")
    for name, setting in (SETTINGS | dict(settings)).items():
        if setting.default is not None and name not in absent:
            reader.fill(name, setting.default)


def _fill_temperatures(reader: "_Reader") -> None:
    """Some algorithms explore by Boltzmann unless they are told how to."""
    if None not in reader.values("epsilon") or None not in reader.values("temperature"):
        return
    dims, rows = reader.combinations("temperature", "epsilon", "algorithm")
    values = [
        algorithm.learner.default_temperature if given is None and epsilon is None else given
        for given, epsilon, algorithm in rows
    ]
    if values != [given for given, *_ in rows]:
        checked = [v if v is None else scheduled("default_temperature", v) for v in values]
        is_uniform = len(set(checked)) == 1
        reader.columns["temperature"] = Column(checked[:1]) if is_uniform else Column(checked, dims)


def _choose_exploration(reader: "_Reader", default_epsilon: float) -> None:
    """A cell has a temperature or an ε. Only trials can have some of each."""
    dims, pairs = reader.combinations("temperature", "epsilon")
    if any(temperature is not None and epsilon is not None for temperature, epsilon in pairs):
        raise ValueError("temperature does not combine with epsilon: each chooses how to act")
    values = [default_epsilon if pair == (None, None) else pair[1] for pair in pairs]
    reader.columns["epsilon"] = Column(values, dims)


class _Reader:
    """Gathers axes and columns. An entry is None until it is given or gets its default."""

    def __init__(self, envs: Environments, arguments: Mapping[str, Any]) -> None:
        self._envs, self._names = envs, list(arguments)
        self._arguments = {name: value for name, value in arguments.items() if value is not None}
        self._axes = {} if envs.labels is None else {"env": envs.labels}
        self.columns = {"env": Column(list(envs), tuple(self._axes))}
        self._trials: dict[str, list[Any]] = {}
        if "trials" in self._arguments:
            self._axes[TRIAL], self._trials = read_trials(self._arguments["trials"])
        self.given: set[str] = set()

    def refuse_unknown(self, settings: Collection[str], options: Collection[str]) -> None:
        known = [*settings, *options]
        refuse_unknown([name for name in self._names if name not in known], known)
        for name in self._trials:
            if name in (*options, "env", "seed"):
                raise ValueError(
                    f"trials has a column {name!r}, which cannot differ between trials; "
                    "give it to the call itself"
                )
            if name not in settings:
                raise ValueError(
                    f"trials has a column {name!r}, which is not a setting of this call or of its "
                    f"algorithms{suggestion(name, settings)}"
                )

    def read(self, name: str, check: Check) -> None:
        given = self._arguments.get(name)
        if name in self._trials:
            if given is not None:
                raise ValueError(f"{name} is both an argument and a column of trials; give it once")
            entries = zip(self._axes[TRIAL], self._trials[name], strict=True)
            values = [
                None if entry is None else check(f"{name} of trial {label!r}", entry)
                for label, entry in entries
            ]
            self.columns[name] = Column(values, (TRIAL,))
        elif given is None:
            return
        elif name in _TABLES and (table := _TABLES[name](self._envs, name, given)):
            self.columns[name] = Column([table])
        elif name == "features" and isinstance(given, Mapping):
            self._axes[name] = key_labels(name, given)
            values = [check(f"{name}[{key!r}]", value) for key, value in given.items()]
            self.columns[name] = Column(values, (name,))
        elif name != "features" and (items := listed(given)) is not None:
            values = [check(f"{name}[{i}]", item) for i, item in enumerate(items)]
            self._axes[name], self.columns[name] = (
                axis_labels(name, values),
                Column(values, (name,)),
            )
        else:
            self.columns[name] = Column([check(name, given)])
        self.given.add(name)

    def values(self, name: str) -> list[Any]:
        return self.columns[name].values if name in self.columns else [None]

    def fill(self, name: str, default: object) -> None:
        values, dims, *_ = self.columns.get(name, Column([None]))
        self.columns[name] = Column([default if each is None else each for each in values], dims)

    def fill_from(self, name: str, source: str, default_for: Callable[[Any], Any]) -> None:
        """Give each missing entry the default that goes with its cell's value of `source`."""
        if None not in self.values(name):
            return
        dims, pairs = self.combinations(name, source)
        defaults = {default_for(other) for value, other in pairs if value is None}
        if len(defaults) == 1:
            self.fill(name, *defaults)
        else:
            values = [default_for(other) if value is None else value for value, other in pairs]
            self.columns[name] = Column(values, dims)

    def combinations(self, *names: str) -> tuple[tuple[str, ...], list[tuple[Any, ...]]]:
        """The axes along which some settings vary, and their values at each place on those."""
        columns = {name: self.columns.get(name, Column([None])) for name in names}
        used = {dim for column in columns.values() for dim in column.dims}
        part = Design({dim: each for dim, each in self._axes.items() if dim in used}, columns)
        return part.dims, list(zip(*map(part.of_each_cell, names), strict=True))

    def design(self, order: list[str], shown: Collection[str]) -> Design:
        columns = {
            name: column._replace(shown=name in shown, given=name in self.given)
            for name in order
            if (column := self.columns.get(name))
            and (name in (*self.given, "max_steps") or any(v is not None for v in column.values))
        }
        return Design({dim: self._axes[dim] for dim in order if dim in self._axes}, columns)


def _once_each(check: Check) -> Check:
    """Trials repeat a few values. Each is read once, and two may not go by the same label."""
    by_identity: dict[object, tuple[object, Any]] = {}

    def read(name: str, given: object) -> Any:
        key = given if isinstance(given, str) else id(given)
        if key not in by_identity:
            by_identity[key] = given, check(name, given)  # Kept, so that its id is not reused.
        return by_identity[key][1]

    return read
