"""A flag for each setting of `sweep`, and for each that a built-in algorithm declares."""

from argparse import Namespace, _ArgumentGroup
from collections import defaultdict
from typing import Any

from ..learners.algorithm import built_in_names, read_algorithm
from ..plan.settings import settings_of
from .values import number_or_call, switch, whole

_READERS: dict[type, dict[str, Any]] = {
    float: {"type": number_or_call, "metavar": "X", "nargs": "+"},
    int: {"type": whole, "metavar": "N", "nargs": "+"},
    str: {"type": str, "metavar": "NAME", "nargs": "+"},
    bool: {"type": switch, "metavar": "true|false", "nargs": "*"},  # Alone, it means true.
}


def add_flags(group: _ArgumentGroup) -> None:
    for name, (kind, about) in _declared().items():
        flag = f"--{name.replace('_', '-')}"
        group.add_argument(flag, action="extend", help=about.replace("%", "%%"), **_READERS[kind])


def given_settings(arguments: Namespace) -> dict[str, Any]:
    """Several values make a list. What was not given is left to the defaults of `sweep`."""
    return {
        name: values if len(values) > 1 else values[0] if values else True
        for name in _declared()
        if (values := getattr(arguments, name)) is not None
    }


def _declared() -> dict[str, tuple[type, str]]:
    """Give the type and the help of each setting that can be written as a word."""
    algorithms = built_in_names(predicts=False)
    declared = {}
    for name, setting in settings_of("sweep").items():
        if setting.text in _READERS:
            choices = ", ".join(algorithms if name == "algorithm" else setting.choices)
            about = f"{setting.help}: {choices}" if choices else setting.help
            declared[name] = setting.text, about + _default(setting.default)
    owners = defaultdict(list)
    for algorithm in algorithms:
        for name, own in read_algorithm(algorithm, predicts=False).settings.items():
            owners[name].append(algorithm + _default(own.default))
            declared[name] = own.kind, f"a setting of {' and '.join(owners[name])}"
    return declared


def _default(value: object) -> str:
    return "" if value is None else f" (default: {str(value).lower()})"
