"""De Asis, Hernandez-Garcia, Holland and Sutton (2018), Multi-step reinforcement learning: a
unifying algorithm."""

import fasttd as td


class QSigma(td.Learner):
    """v(s′) = σ ρ′ Q(s′, a′) + (1 − σ) Σₐ π(a | s′) Q(s′, a), and c = σ ρ + (1 − σ) π(a | s).

    It is SARSA at σ = 1 and tree backup at 0. Without a `target_policy`, ρ is 1.
    """

    sigma: float = 0.5

    def next_value(self, step: td.Step) -> td.Value:
        state, action = step.next_state, step.next_action
        sampled = self.ratio(state, action) * self.q[state, action]
        expected = (self.target_policy(state) * self.q[state]).sum()
        return self.sigma * sampled + (1 - self.sigma) * expected

    def carry(self, state: td.Value, action: td.Value) -> td.Value:
        share = self.target_policy(state)[action]
        return self.sigma * self.ratio(state, action) + (1 - self.sigma) * share
