"""Wan, Naik and Sutton (2021), Learning and planning in average-reward Markov decision
processes."""

import fasttd as td


class DifferentialQ(td.Learner):
    """δ = r − R̄ + maxₐ Q(s′, a) − Q(s, a); Q(s, a) ← Q(s, a) + α δ; R̄ ← R̄ + η α δ."""

    eta: float = 0.5
    average = td.table()

    def learn(self, step: td.Step) -> None:
        ahead = self.q[step.next_state].max()
        error = step.reward - self.average + ahead - self.q[step.state, step.action]
        self.q[step.state, step.action] += self.alpha * error
        self.average += self.eta * self.alpha * error
