"""Sutton and Barto (2018), Reinforcement Learning: An Introduction, section 5.4."""

import fasttd as td


class MonteCarlo(td.Learner):
    """Q(sₜ, aₜ) moves toward rₜ + γ rₜ₊₁ + γ² rₜ₊₂ + …, after the episode."""

    first_visit: bool = False
    whole_episodes = True
    correction = "none"

    def next_value(self, step: td.Step) -> td.Value:
        """Stands for the rest of an episode that is cut short."""
        return self.q[step.next_state, step.next_action]
