"""The textbook learners in plain Python, written apart from the kernels, to replay a history."""

import itertools
import math
from collections import Counter

import numpy as np

import fasttd as td

ACTING, LEARNING, PLANNING, INITIAL_VALUES = range(4)


def stream(seed, purpose):
    """The documented generator of a run, from NumPy's SFC64 and Python's integers."""
    words = []
    for position in range(3 * purpose + 1, 3 * purpose + 4):
        z = (seed + position * 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        words.append(z ^ z >> 31)
    generator = np.random.SFC64()
    generator.state = generator.state | {"state": {"state": np.array([*words, 1], np.uint64)}}
    generator.random_raw(12)
    return (int(generator.random_raw()) for _ in itertools.count())


def one_of(options, bits):
    return options[(bits % 2**32) * len(options) >> 32]


def random_mdp(seed, n_states=6, n_actions=3, n_outcomes=3, masked=True, **options):
    """Small whole rewards and few states make ties and self-loops common."""
    rng = np.random.default_rng(seed)
    shape = n_states, n_actions, n_outcomes
    legal = rng.random(shape[:2]) < (0.7 if masked else 2)
    legal[np.arange(n_states), rng.integers(n_actions, size=n_states)] = True
    if masked:
        legal[0] = np.arange(n_actions) > 0
    return td.MDP(
        rng.integers(n_states, size=shape),
        rng.integers(-2, 3, size=shape),
        probability=rng.dirichlet(np.ones(n_outcomes), size=shape[:2]),
        terminated=rng.random(shape) < 0.12,
        start=rng.dirichlet(np.ones(n_states)),
        legal=legal,
        **{"gamma": 0.9, "max_steps": 9} | options,
    )


class Clocked:
    """A schedule as a formula, beside the one that fasttd is given."""

    def __init__(self, schedule, clock, formula):
        self.schedule, self.clock, self.formula = schedule, clock, formula


def for_fasttd(settings):
    return {k: v.schedule if isinstance(v, Clocked) else v for k, v in settings.items()}


class PlainLearner:
    def __init__(self, env, seed, initial_q=0.0, **settings):
        self.env, self.settings = env, settings
        self.algorithm = settings.get("algorithm", "q_learning")
        self.gamma = settings.get("gamma", env.gamma)
        table = np.where(env.legal, initial_q, np.nan)
        self.tables = [table.copy() for _ in range(1 + (self.algorithm == "double_q"))]
        self.coins, self.plans = stream(seed, LEARNING), stream(seed, PLANNING)
        self.episode = self.steps = 0
        self.updates, self.arrivals = Counter(), Counter()
        self.model = {}
        self.choices = []
        """Each action that was chosen, with the probabilities that it should have been drawn by."""

    @property
    def q(self):
        return sum(self.tables) / len(self.tables)

    def rate(self, name, default, visits, steps):
        value = self.settings.get(name, default)
        if not isinstance(value, Clocked):
            return value
        return value.formula({"episode": self.episode, "step": steps, "visit": visits}[value.clock])

    def alpha(self, table, pair, count=True):
        self.updates[table, pair] += count
        return self.rate("alpha", 0.1, self.updates[table, pair], self.steps - 1)

    def greedy(self, state):
        best = self.q[state] == np.nanmax(self.q[state])
        return best / best.sum()

    def behaviour(self, state):
        legal, given = self.env.legal[state], self.settings.get("behaviour_policy")
        if "temperature" in self.settings:
            temperature = self.rate("temperature", None, self.arrivals[state], self.steps)
            weights = np.exp((self.q[state] - np.nanmax(self.q[state])) / temperature)
            return np.nan_to_num(weights) / np.nansum(weights)
        epsilon = self.rate("epsilon", 0.1 * (given is None), self.arrivals[state], self.steps)
        main = self.greedy(state) if given is None else given[state]
        return epsilon * legal / legal.sum() + (1 - epsilon) * main

    @property
    def off_policy(self):
        return "greedy" if self.algorithm == "q_learning" else self.settings.get("target_policy")

    def target(self, state):
        if self.off_policy is None:
            return self.behaviour(state)
        return self.greedy(state) if isinstance(self.off_policy, str) else self.off_policy[state]

    def value(self, state, action, terminated):
        if terminated:
            return 0.0
        if callable(self.algorithm):
            legal = self.env.legal[state]
            index = legal[:action].sum() if action is not None else 0
            return self.algorithm(self.q[state][legal], self.target(state)[legal], index)
        if self.algorithm in ("sarsa", "monte_carlo"):
            return self.q[state, action]
        return np.nansum(self.target(state) * self.q[state])

    def move_toward(self, pair, target, table=0):
        self.tables[table][pair] += self.alpha(table, pair) * (target - self.tables[table][pair])

    def one_step(self, pair, reward, state, action, terminated):
        if self.algorithm != "double_q":
            return self.move_toward(
                pair, reward + self.gamma * self.value(state, action, terminated)
            )
        bits = next(self.coins)
        own, other = self.tables[bits >> 63][state], self.tables[1 - (bits >> 63)][state]
        ahead = 0 if terminated else other[one_of(np.flatnonzero(own == np.nanmax(own)), bits)]
        return self.move_toward(pair, reward + self.gamma * ahead, bits >> 63)

    def plan(self, pair, reward, state, terminated):
        self.model.setdefault(pair[0], {})[pair[1]] = reward, state, None, terminated
        for _ in range(self.settings.get("planning_steps", 0)):
            bits = next(self.plans)
            start = one_of(list(self.model), bits)
            action = one_of(list(self.model[start]), bits >> 32)
            self.one_step((start, action), *self.model[start][action])

    def back_up(self, steps, ahead):
        """Update the first of `steps` from all of them."""
        target = steps[-1][1] + self.gamma * ahead
        for (_, reward, *_), (pair, *_) in zip(steps[-2::-1], steps[:0:-1], strict=True):
            if self.off_policy is not None:
                values = self.q[pair[0]].copy()
                values[pair[1]] = target
                target = np.nansum(self.target(pair[0]) * values)
            target = reward + self.gamma * target
        self.move_toward(steps[0][0], target)

    def with_traces(self, traces, pair, reward, *ahead):
        error = reward + self.gamma * self.value(*ahead) - self.q[pair]
        decay = self.gamma * self.settings["trace_decay"]
        if self.off_policy is not None:
            probability = self.target(pair[0])[pair[1]]
            decay *= probability > 0 if isinstance(self.off_policy, str) else probability
        traces *= decay
        traces[pair] = 1 if self.settings.get("trace") == "replacing" else traces[pair] + 1
        self.alpha(0, pair)
        for cell in zip(*np.nonzero(traces), strict=True):
            self.tables[0][cell] += self.alpha(0, cell, count=False) * error * traces[cell]

    def learner(self):
        """Takes an episode's steps through `send`, and None at its end."""
        n = math.inf if self.algorithm == "monte_carlo" else self.settings.get("n_step", 1)
        waiting, traces = [], np.zeros(self.env.legal.shape)
        while step := (yield):
            pair, reward, state, action, terminated = step
            if self.settings.get("trace_decay"):
                self.with_traces(traces, *step)
            elif n == 1:
                self.one_step(*step)
                self.plan(pair, reward, state, terminated)
            else:
                waiting.append(step)
                ahead = self.value(state, action, terminated)
                if len(waiting) == n:
                    self.back_up(waiting, ahead)
                    del waiting[0]
        while waiting:
            self.back_up(waiting, ahead)
            del waiting[0]
        yield

    def replay(self, history, chooses_first=None):
        deferred = self.settings.get("update") == "episode"
        if chooses_first is None:
            chooses_first = self.algorithm in ("sarsa", "monte_carlo")
        for self.episode, (_, rows) in enumerate(history.groupby("episode")):
            learner, steps = self.learner(), []
            next(learner)
            self.arrivals[rows.state.iloc[0]] += 1
            self.choices.append((rows.action.iloc[0], self.behaviour(rows.state.iloc[0])))
            for row in rows.itertuples():
                self.steps += 1
                self.arrivals[row.next_state] += not row.terminated
                action = None if row.terminated else row.next_action
                steps.append(
                    ((row.state, row.action), row.reward, row.next_state, action, row.terminated)
                )
                before = None if row.terminated else self.behaviour(row.next_state)
                if not deferred:
                    learner.send(steps.pop())
                if not row.terminated:
                    self.choices.append(
                        (action, before if chooses_first else self.behaviour(row.next_state))
                    )
            for step in [*steps, None]:
                learner.send(step)
        return self
