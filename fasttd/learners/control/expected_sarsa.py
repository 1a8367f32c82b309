"""Van Seijen, van Hasselt, Whiteson and Wiering (2009), A theoretical and empirical analysis of
Expected Sarsa."""

import fasttd as td


class ExpectedSarsa(td.Learner):
    """v(s′) = Σₐ π(a | s′) Q(s′, a)."""

    correction = "none"

    def next_value(self, step: td.Step) -> td.Value:
        return (self.target_policy(step.next_state) * self.values(step.next_state)).sum()
