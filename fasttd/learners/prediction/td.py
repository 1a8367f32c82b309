"""Sutton (1988), Learning to predict by the methods of temporal differences."""

import fasttd as td


class TemporalDifference(td.Learner):
    """V(s) ← V(s) + α ρ (r + γ V(s′) − V(s))."""

    def next_value(self, step: td.Step) -> td.Value:
        return self.v[step.next_state]
