"""Sutton and Barto (2018), Reinforcement Learning: An Introduction, section 13.5, less its γᵗ."""

import fasttd as td


class ActorCritic(td.Learner):
    """δ = r + γ V(s′) − V(s); V(s) ← V(s) + α δ.

    `q` holds the preferences H, whose softmax is π: H(s, b) ← H(s, b) + α′ δ ([b = a] − π(b | s)),
    where α′ is `actor_alpha`.
    """

    actor_alpha: float = 0.1
    critic = td.table("state", linear=True)
    default_temperature = 1.0

    def learn(self, step: td.Step) -> None:
        error = step.reward + self.gamma * self.critic[step.next_state] - self.critic[step.state]
        self.critic[step.state] += self.alpha * error
        self.q[step.state] -= self.actor_alpha * error * self.policy(step.state)
        self.q[step.state, step.action] += self.actor_alpha * error
