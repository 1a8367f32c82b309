"""The environments of a call: one, or an axis of them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ..mdp.mdp import MDP, require_env
from .axes import key_labels


class Environments(list[MDP]):
    def __init__(self, given: object) -> None:
        self.labels: list[Any] | None = None
        """The coordinate `env`, if there is such an axis."""
        if isinstance(given, Mapping | list | tuple):
            by_key = given if isinstance(given, Mapping) else dict(enumerate(given))
            self.labels = key_labels("env", by_key)
            named = {f"env[{key!r}]": env for key, env in by_key.items()}
        else:
            named = {"env": given}
        super().__init__(
            require_env(env, may_switch=True, name=name) for name, env in named.items()
        )

    def each[Made](self, work: Callable[[MDP], Made]) -> dict[MDP, Made]:
        done = {}
        for env in dict.fromkeys(self):
            with self.blaming(env):
                done[env] = work(env)
        return done

    @contextmanager
    def blaming(self, env: MDP) -> Iterator[None]:
        """If there are several, make a refusal say which environment it is about."""
        try:
            yield
        except ValueError as error:
            if self.labels is None:
                raise
            raise ValueError(f"for env[{self.labels[self.index(env)]!r}], {error}") from None
