"""Lan, Pan, Fyshe and White (2020), Maxmin Q-learning."""

from functools import reduce

import numpy as np

import fasttd as td


class MaxminQ(td.Learner):
    """One Qᵢ(s, a), drawn at random, moves toward r + γ maxₐ minⱼ Qⱼ(s′, a)."""

    n_tables: int = 2
    tables = td.table("n_tables", "state", "action", initial="initial_q")

    def values(self, state: td.Value) -> td.Value:
        return reduce(np.minimum, [table[state] for table in self.tables])

    def learn(self, step: td.Step) -> None:
        own = self.tables[self.random(self.n_tables)]
        target = step.reward + self.gamma * self.values(step.next_state).max()
        own[step.state, step.action] += self.alpha * (target - own[step.state, step.action])
