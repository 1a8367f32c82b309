"""Linear prediction in plain Python, on and off policy. "S&B" is Sutton and Barto, 2nd edition."""

import numpy as np
from plain_control import marked, online_lambda_return


class PlainPredictor:
    def __init__(self, env, policy, alpha, features=None, initial_weights=0.0, **settings):
        self.x = np.eye(env.n_states) if features is None else features
        self.w, self.second = np.zeros((2, self.x.shape[1]))
        self.w = self.w + initial_weights + settings.get("initial_v", 0)
        self.alpha, self.gamma, self.settings = alpha, env.gamma, settings
        behaviour = settings.get("behaviour_policy", policy)
        self.ratios = policy / np.where(behaviour > 0, behaviour, 1)

    @property
    def v(self):
        return self.x @ self.w

    @property
    def h(self):
        return self.x @ self.second

    def replay(self, history):
        algorithm = self.settings.get("algorithm", "td")
        if self.settings.get("trace_decay"):
            algorithm = "dutch" if self.settings.get("trace") == "dutch" else "traces"
        for _, rows in history.groupby("episode"):
            here, ahead = self.x[rows.state], self.x[rows.next_state]
            ahead[rows.terminated] = 0
            ratios = self.ratios[rows.state, rows.action]
            getattr(self, algorithm)(list(zip(here, ratios, rows.reward, ahead, strict=True)))
        return self

    def error(self, x, reward, following):
        return reward + self.gamma * following @ self.w - x @ self.w

    def td(self, steps, n=None):
        """Per-decision importance sampling with control variates (S&B 7.4).

        The states that wait at the episode's end share one reading of the last value. Monte Carlo
        finds all its returns before it changes any value.
        """
        n, seen, before = n or self.settings.get("n_step", 1), set(), self.w
        is_monte_carlo = self.settings.get("algorithm") == "monte_carlo"
        for first, (x, ratio, *_) in enumerate(steps):
            span = steps[first : first + n]
            if first == 0 or len(span) == n:
                last_value = span[-1][3] @ self.w
            target = span[-1][2] + self.gamma * last_value
            for i in reversed(range(len(span) - 1)):
                value = span[i][3] @ (before if is_monte_carlo else self.w)
                target = span[i][2] + self.gamma * (value + span[i + 1][1] * (target - value))
            if not (self.settings.get("first_visit") and tuple(x) in seen):
                self.w = self.w + self.alpha * ratio * (target - x @ self.w) * x
            seen.add(tuple(x))

    def monte_carlo(self, steps):
        self.td(steps, len(steps))

    def traces(self, steps):
        trace, decay = 0, self.gamma * self.settings["trace_decay"]
        for x, ratio, reward, following in steps:
            trace = ratio * marked(decay * trace, x, self.settings.get("trace"))
            self.w = self.w + self.alpha * self.error(x, reward, following) * trace

    def dutch(self, steps):
        at_start, so_far, decay = self.w, [], self.settings["trace_decay"]
        for x, _, reward, following in steps:
            so_far.append((x, reward, following @ self.w))
            self.w = online_lambda_return(at_start, so_far, self.alpha, self.gamma, decay)

    def tdc(self, steps):
        """S&B 11.7."""
        for x, ratio, reward, following in steps:
            error, guess = self.error(x, reward, following), x @ self.second
            self.w = self.w + self.alpha * ratio * (error * x - self.gamma * guess * following)
            self.second = self.second + self.settings["beta"] * ratio * (error - guess) * x

    def emphatic_td(self, steps):
        """S&B 11.8, with an interest of 1."""
        emphasis = 1
        for x, ratio, reward, following in steps:
            self.w = self.w + self.alpha * emphasis * ratio * self.error(x, reward, following) * x
            emphasis = 1 + self.gamma * ratio * emphasis
