"""Watkins (1989), Learning from delayed rewards."""

import fasttd as td


class QLearning(td.Learner):
    """v(s′) = maxₐ Q(s′, a)."""

    target = "greedy"

    def next_value(self, step: td.Step) -> td.Value:
        return self.values(step.next_state).max()
