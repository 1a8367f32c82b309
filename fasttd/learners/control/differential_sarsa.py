"""Sutton and Barto (2018), Reinforcement Learning: An Introduction, section 10.3."""

import fasttd as td


class DifferentialSarsa(td.Learner):
    """δ = r − R̄ + Q(s′, a′) − Q(s, a); Q(s, a) ← Q(s, a) + α δ; R̄ ← R̄ + η α δ."""

    eta: float = 0.5
    average = td.table()

    def learn(self, step: td.Step) -> None:
        ahead = self.q[step.next_state, step.next_action]
        error = step.reward - self.average + ahead - self.q[step.state, step.action]
        self.q[step.state, step.action] += self.alpha * error
        self.average += self.eta * self.alpha * error
