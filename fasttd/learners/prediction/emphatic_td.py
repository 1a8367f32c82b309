"""Sutton, Mahmood and White (2016), An emphatic approach to the problem of off-policy
temporal-difference learning."""

import numpy as np

import fasttd as td


class EmphaticTD(td.Learner):
    """Fₜ = γ ρₜ₋₁ Fₜ₋₁ + 1, from 1 in each episode; w ← w + α Fₜ ρₜ δ x."""

    follow_on = td.table()
    last_episode = td.table()

    def learn(self, step: td.Step) -> None:
        emphasis = np.where(self.episodes == self.last_episode, self.follow_on, 0) + 1
        error = step.reward + self.gamma * self.v[step.next_state] - self.v[step.state]
        self.v[step.state] += self.alpha * emphasis * step.ratio * error
        self.follow_on, self.last_episode = self.gamma * step.ratio * emphasis, self.episodes
