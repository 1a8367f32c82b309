"""More plain learners of action values, from the papers' equations. A table is one-hot features."""

import numpy as np
from plain_learner import PlainLearner, one_of


class PlainLinear(PlainLearner):
    """The textbook's rules with features, corrections, dutch traces, first visits and Dyna-Q+."""

    def __init__(self, env, seed, features=None, initial_weights=0.0, **settings):
        super().__init__(env, seed, **settings)
        self.x = np.eye(env.n_states) if features is None else features
        first = np.zeros((self.x.shape[1], env.n_actions)) + np.reshape(initial_weights, (-1, 1))
        self.weights = [first + settings.get("initial_q", 0) for _ in self.tables]
        self.tried_at = np.zeros(env.legal.shape)
        self.add(0)

    def add(self, change, table=0):
        self.weights[table] = self.weights[table] + change
        self.tables = [np.where(self.env.legal, self.x @ w, np.nan) for w in self.weights]

    def gradient(self, pair):
        return np.outer(self.x[pair[0]], np.arange(self.env.n_actions) == pair[1])

    def move_toward(self, pair, target, table=0):
        error = target - self.tables[table][pair]
        self.add(self.alpha(table, pair) * error * self.gradient(pair), table)

    def correction(self, default):
        return self.settings.get("correction", "none" if self.off_policy is None else default)

    def carry(self, pair, correction):
        state, action = pair
        chance = self.target(state)[action]
        return {
            "none": lambda: 1,
            "tree": lambda: chance,
            "importance": lambda: chance / self.behaviour(state)[action],
            "retrace": lambda: min(1, chance / self.behaviour(state)[action]),
            "watkins": lambda: self.greedy(state)[action] > 0,
        }[correction]()

    def back_up(self, steps, ahead):
        """G = r + γ (v(s') + c (G' - Q(s', a'))), from the last of `steps` to the first."""
        correction, target = self.correction("tree"), steps[-1][1] + self.gamma * ahead
        for _, reward, state, action, _ in steps[-2::-1]:
            if correction != "none":
                share = self.carry((state, action), correction)
                target = self.value(state, action, False) + share * (target - self.q[state, action])
            target = reward + self.gamma * target
        if not (self.settings.get("first_visit") and steps[0][0] in self.seen):
            self.move_toward(steps[0][0], target)
        self.seen.add(steps[0][0])

    def with_traces(self, _, pair, reward, *ahead):
        alpha, decay, gradient = (
            self.alpha(0, pair),
            self.settings["trace_decay"],
            self.gradient(pair),
        )
        if self.settings.get("trace") == "dutch":
            self.so_far.append((gradient, reward, self.value(*ahead)))
            redone = online_lambda_return(self.at_start, self.so_far, alpha, self.gamma, decay)
            return self.add(redone - self.weights[0])
        error = reward + self.gamma * self.value(*ahead) - self.q[pair]
        default = "watkins" if isinstance(self.off_policy, str) else "tree"
        decayed = self.gamma * decay * self.carry(pair, self.correction(default)) * self.traces
        self.traces = marked(decayed, gradient, self.settings.get("trace"))
        return self.add(alpha * error * self.traces)

    def plan(self, pair, reward, state, terminated):
        """With a bonus, an action never tried is thought to stay put and pay 0 (S&B 8.3)."""
        if not (bonus := self.settings.get("planning_bonus")):
            return super().plan(pair, reward, state, terminated)
        untried = dict.fromkeys(np.flatnonzero(self.env.legal[pair[0]]), (0, pair[0], None, False))
        self.model.setdefault(pair[0], untried)[pair[1]] = reward, state, None, terminated
        self.tried_at[pair] = self.steps
        for _ in range(self.settings["planning_steps"]):
            bits = next(self.plans)
            start = one_of(list(self.model), bits)
            action = one_of(list(self.model[start]), bits >> 32)
            paid, *ahead = self.model[start][action]
            paid += bonus * np.sqrt(self.steps - self.tried_at[start, action])
            self.one_step((start, action), paid, *ahead)
        return None

    def learner(self):
        self.traces, self.seen, self.so_far, self.at_start = 0, set(), [], self.weights[0]
        return super().learner()


def marked(traces, gradient, kind):
    return np.where(gradient != 0, gradient, traces) if kind == "replacing" else traces + gradient


def online_lambda_return(weights, steps, alpha, gamma, decay):
    """The forward view of dutch traces (S&B 12.4): redo the episode with the returns known so far.

    A step is the gradient, the reward, and the next value as it stood at the time.
    """
    returns, later = [], steps[-1][2]
    for _, reward, ahead in reversed(steps):
        returns.append(later := reward + gamma * ((1 - decay) * ahead + decay * later))
    for (gradient, *_), target in zip(steps, reversed(returns), strict=True):
        weights = weights + alpha * (target - np.sum(weights * gradient)) * gradient
    return weights


class PlainQSigma(PlainLinear):
    """De Asis, Hernandez-Garcia, Holland and Sutton (2018)."""

    def correction(self, default):
        return "sigma"

    def carry(self, pair, correction):
        sigma = self.settings["sigma"]
        return sigma + (1 - sigma) * self.target(pair[0])[pair[1]]

    def value(self, state, action, terminated):
        if terminated:
            return 0.0
        sigma, expected = self.settings["sigma"], np.nansum(self.target(state) * self.q[state])
        return sigma * self.q[state, action] + (1 - sigma) * expected


class PlainUCB(PlainLinear):
    off_policy = "greedy"

    def behaviour(self, state):
        counts = np.array([self.updates[0, (state, a)] for a in range(self.env.n_actions)])
        doubt = np.sqrt(np.log(counts.sum() + 1) / np.maximum(counts, 1))
        bound = self.q[state] + np.where(counts == 0, np.inf, self.settings["bonus"] * doubt)
        best = np.isclose(bound, np.nanmax(bound), rtol=1e-12, atol=1e-12)
        return best / best.sum()


class PlainDifferential(PlainLinear):
    """Wan, Naik and Sutton (2021), and S&B 10.3."""

    average = 0.0

    def one_step(self, pair, reward, state, action, terminated):
        ahead = 0
        if not terminated:
            on_policy = self.algorithm == "differential_sarsa"
            ahead = self.q[state, action] if on_policy else np.nanmax(self.q[state])
        step = self.alpha(0, pair) * (reward - self.average + ahead - self.q[pair])
        self.add(step * self.gradient(pair))
        self.average += self.settings["eta"] * step


class PlainActorCritic(PlainLinear):
    """S&B 13.5, without the factor γ^t."""

    def __init__(self, env, seed, **settings):
        super().__init__(env, seed, **{"temperature": 1} | settings)
        self.critic_weights = np.zeros(self.x.shape[1])

    @property
    def critic(self):
        return self.x @ self.critic_weights

    def one_step(self, pair, reward, state, _, terminated):
        error = reward + self.gamma * self.critic[state] * (not terminated) - self.critic[pair[0]]
        self.critic_weights += self.alpha(0, pair) * error * self.x[pair[0]]
        score = self.gradient(pair) - np.outer(self.x[pair[0]], self.behaviour(pair[0]))
        self.add(self.settings["actor_alpha"] * error * score)


class PlainMaxmin(PlainLinear):
    """Lan, Pan, Fyshe and White (2020)."""

    def __init__(self, env, seed, **settings):
        super().__init__(env, seed, **settings)
        self.weights *= settings["n_tables"]
        self.add(0)

    @property
    def q(self):
        return np.min(self.tables, axis=0)

    def one_step(self, pair, reward, state, _, terminated):
        table = one_of(range(len(self.tables)), next(self.coins) >> 32)
        ahead = 0 if terminated else np.nanmax(self.q[state])
        self.move_toward(pair, reward + self.gamma * ahead, table)


PLAIN = {
    "q_sigma": PlainQSigma,
    "ucb_q": PlainUCB,
    "differential_q": PlainDifferential,
    "differential_sarsa": PlainDifferential,
    "actor_critic": PlainActorCritic,
    "maxmin_q": PlainMaxmin,
}
