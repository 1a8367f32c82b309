"""Q-learning that acts by the bound of Auer, Cesa-Bianchi and Fischer (2002)."""

import numpy as np

import fasttd as td


class UpperConfidenceQ(td.Learner):
    """Acts on Q(s, a) + bonus √(ln(N(s) + 1) / N(s, a)), and takes an untried action first."""

    bonus: float = 1.0
    count = td.table("state", "action")

    def preferences(self, state: td.Value) -> td.Value:
        count = self.count[state]
        bound = self.q[state] + self.bonus * np.sqrt(np.log(count.sum() + 1) / count)
        return np.where(count > 0, bound, np.inf)

    def learn(self, step: td.Step) -> None:
        self.count[step.state, step.action] += 1
        super().learn(step)
