"""What every way of assigning credit offers, and the plainest way."""

from abc import ABC, abstractmethod

from ..learning.routines import Routines, Step
from ..runtime.workspace import Part


class Credit(Part, ABC):
    def __init__(self, routines: Routines) -> None:
        super().__init__(routines.space)
        self.routines, self.recipe = routines, routines.recipe

    @abstractmethod
    def learn(self, step: Step) -> None:
        """Take in an episode's next step."""

    def flush(self) -> None:
        """In one lane, make the updates that are still owed after an episode's last step."""


class OneStep(Credit):
    """The learner's own `learn`, after each step."""

    def learn(self, step: Step) -> None:
        self.routines.run(self.recipe.learn, **step._asdict())
