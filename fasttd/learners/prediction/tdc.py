"""Sutton, Maei, Precup, Bhatnagar, Silver, Szepesvári and Wiewiora (2009), Fast gradient-descent
methods for temporal-difference learning with linear function approximation."""

import fasttd as td


class GradientCorrection(td.Learner):
    """w ← w + α ρ (δ x − γ (h·x) x′); h ← h + β ρ (δ − h·x) x."""

    beta: float = 0.05
    h = td.table("state", linear=True)

    def learn(self, step: td.Step) -> None:
        error = step.reward + self.gamma * self.v[step.next_state] - self.v[step.state]
        expected_error = self.h[step.state]
        self.v[step.state] += self.alpha * step.ratio * error
        self.v[step.next_state] -= self.alpha * step.ratio * self.gamma * expected_error
        self.h[step.state] += self.beta * step.ratio * (error - expected_error)
