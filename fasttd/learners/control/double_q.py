"""Van Hasselt (2010), Double Q-learning; for networks, van Hasselt, Guez and Silver (2016)."""

import fasttd as td


class DoubleDQN(td.Learner):
    """v(s′) = Q_target(s′, argmaxₐ Q_online(s′, a))."""

    def next_value(self, step: td.Step) -> td.Value:
        return self.q[step.next_state, self.online[step.next_state].argmax()]


class DoubleQ(td.Learner):
    """Q₁(s, a) moves toward r + γ Q₂(s′, argmaxₐ Q₁(s′, a)), after a coin says which is Q₁."""

    tables = td.table(2, "state", "action", initial="initial_q")
    with_network = DoubleDQN

    def values(self, state: td.Value) -> td.Value:
        return (self.tables[0, state] + self.tables[1, state]) * 0.5

    def learn(self, step: td.Step) -> None:
        coin = self.random(2)
        own, other = self.tables[coin], self.tables[1 - coin]
        ahead = other[step.next_state, own[step.next_state].argmax()]
        error = step.reward + self.gamma * ahead - own[step.state, step.action]
        own[step.state, step.action] += self.alpha * error
