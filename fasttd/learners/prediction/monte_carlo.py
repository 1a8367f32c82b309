"""Sutton and Barto (2018), Reinforcement Learning: An Introduction, section 5.1."""

import fasttd as td


class MonteCarloPrediction(td.Learner):
    """V(sₜ) moves toward rₜ + γ rₜ₊₁ + γ² rₜ₊₂ + …, after the episode."""

    first_visit: bool = False
    whole_episodes = True
