"""Rummery and Niranjan (1994), On-line Q-learning using connectionist systems."""

import fasttd as td


class Sarsa(td.Learner):
    """v(s′) = Q(s′, a′), where a′ is the action taken next."""

    correction = "none"

    def next_value(self, step: td.Step) -> td.Value:
        return self.values(step.next_state)[step.next_action]
