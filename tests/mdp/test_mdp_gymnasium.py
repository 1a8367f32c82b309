import pickle
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.envs.toy_text import FrozenLakeEnv
from gymnasium.utils.env_checker import check_env
from plain_mdp import outcomes_of, values_of
from scipy.stats import chisquare

import fasttd as td


def assert_steps_follow(real, env, steps=3000):
    """Step `real` at random: each outcome is one of `env`'s, at the rate that `env` gives."""
    rng, (state, _) = np.random.default_rng(0), real.reset(seed=0)
    surplus = variance = 0
    for _ in range(steps):
        assert env.reachable[state]
        action = int(rng.choice(np.flatnonzero(env.legal[state])))
        expected = outcomes_of(env, state, action)
        state, reward, terminated, truncated, _ = real.step(action)
        assert (state, reward, terminated) in expected
        likeliest = max(expected, key=expected.get)
        surplus += ((state, reward, terminated) == likeliest) - expected[likeliest]
        variance += expected[likeliest] * (1 - expected[likeliest])
        if terminated or truncated:
            state, _ = real.reset()
            assert env.start[state] > 0
    assert abs(surplus) <= 4 * np.sqrt(variance + 1e-9)


@pytest.mark.parametrize(
    ("name", "options", "limit"),
    [
        ("FrozenLake-v1", {}, 100),
        ("FrozenLake8x8-v1", {"success_rate": 0.7, "reward_schedule": (5, -2, -1)}, 200),
        ("CliffWalking-v1", {}, None),
        ("CliffWalkingSlippery-v1", {"max_episode_steps": 30}, 30),
        ("Taxi-v4", {"is_rainy": True}, 200),
    ],
)
def test_an_import_describes_what_the_real_environment_does(name, options, limit):
    env = td.MDP.from_gymnasium(name, **options)
    assert env.max_steps == limit
    assert_steps_follow(gym.make(name, **options), env)


def test_frozen_lake_and_taxi_have_their_known_values():
    lake, taxi = (
        td.MDP.from_gymnasium("FrozenLake-v1"),
        td.MDP.from_gymnasium("Taxi-v4", gamma=0.99),
    )
    assert values_of(lake, sweeps=2000)[0] == pytest.approx(14 / 17)
    assert values_of(taxi, sweeps=50) @ taxi.start == pytest.approx(6.327464)


def test_maps_agree_with_gymnasium_wherever_an_episode_can_be():
    lake = td.MDP.from_grid("SFFF\nFHFH\nFFFH\nHFFG", 2 / 3, {"F": 0, "H": 0, "G": 1})
    for ours, name in [(lake, "FrozenLake-v1"), (td.envs.cliff_walking(), "CliffWalking-v1")]:
        theirs = td.MDP.from_gymnasium(name)
        assert theirs.grid.cells == ours.grid.cells
        assert (theirs.reachable == ours.reachable).all()
        for state in np.flatnonzero(ours.reachable):
            for action, move in enumerate(theirs.grid.moves):
                expected = outcomes_of(ours, state, ours.grid.moves.index(move))
                assert outcomes_of(theirs, state, action) == pytest.approx(expected)


def test_the_slippery_cliff_has_two_outcomes_with_one_next_state():
    env = td.MDP.from_gymnasium("CliffWalkingSlippery-v1")
    span = env.outcomes.span(36 * 4 + 2)
    assert span.stop - span.start == 2
    expected = {(36, -1, False): 2 / 3, (36, -100, False): 1 / 3}
    assert outcomes_of(env, 36, 2) == pytest.approx(expected)


@pytest.mark.parametrize(("outer", "limit"), [(500, 100), (20, 20)])
def test_the_tightest_time_limit_holds(outer, limit):
    real = wrappers.RecordEpisodeStatistics(wrappers.TimeLimit(gym.make("FrozenLake-v1"), outer))
    assert td.MDP.from_gymnasium(real).max_steps == limit


def test_taxis_mask_is_used_only_on_request():
    real = gym.make("Taxi-v4")
    assert td.MDP.from_gymnasium(real).legal.all()
    masks = [real.unwrapped.action_mask(state) for state in range(500)]
    assert (td.MDP.from_gymnasium(real, action_mask=True).legal == masks).all()


def test_importing_leaves_the_callers_episode_alone():
    def play(interruption):
        real = gym.make("CliffWalkingSlippery-v1")
        real.reset(seed=1)
        interruption(real)
        return [real.step(0)[0] for _ in range(30)]

    assert play(td.MDP.from_gymnasium) == play(lambda real: None)


class Shaped(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, reward - 0.01, *rest


class Jackpot(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, 10 * reward, *rest


class Counting(FrozenLakeEnv):
    def step(self, action):
        self.log.append(action)
        return super().step(action)


class Impatient(FrozenLakeEnv):
    def step(self, action):
        return *super().step(action)[:3], True, {}


class Displaced(FrozenLakeEnv):
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.s = 2
        return 2, {}


class Hasty(wrappers.TimeLimit):
    def step(self, action):
        return super().step(2)


class Coin(gym.Env):
    """Numbered from 1, with a table of lists and no declared start."""

    observation_space, action_space = gym.spaces.Discrete(2, start=1), gym.spaces.Discrete(1)

    def __init__(self, starts=(2,), target=1):
        self.P, self.starts = [[[]], [[(1.0, target, 3, target == 1)]]], starts

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.choice(self.starts), {}


def lake():
    return gym.make("FrozenLake-v1")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: gym.make("Taxi-v4", fickle_passenger=True), "fickle_passenger"),
        (lambda: gym.make("Blackjack-v1"), "BlackjackEnv has no P table"),
        (lambda: wrappers.TimeLimit(wrappers.ClipReward(lake(), 0, 0.5), 9), "ClipReward"),
        (lambda: wrappers.FlattenObservation(lake()), "FlattenObservation"),
        (lambda: wrappers.TransformAction(lake(), lambda a: 3 - a, None), "TransformAction"),
        (lambda: wrappers.StickyAction(lake(), 0.25), "StickyAction"),
        (lambda: wrappers.Autoreset(lake()), "Autoreset"),
        (lambda: Hasty(lake(), 9), "Hasty"),
        (Shaped, "P does not describe Shaped: at state 0, .* reward -0.01"),
        (lambda: Jackpot(desc=["SHFG"], is_slippery=False), "state 2, action 2, .* reward 10"),
        (Impatient, "cut an episode short after 1 steps; pass max_steps"),
        (Displaced, "started in state 2"),
        (lambda: Coin(starts=(1, 2)), "pass start="),
        (lambda: Coin(target=0), "next_state is 0 at state 2, action 0"),
    ],
)
def test_what_p_does_not_describe_is_refused_with_the_cause(make, cause):
    with pytest.raises(ValueError, match=cause):
        td.MDP.from_gymnasium(make())


def test_the_advice_in_those_refusals_works():
    assert td.MDP.from_gymnasium(Impatient(), max_steps=1).max_steps == 1
    assert td.MDP.from_gymnasium(Displaced(), start=2).start[2] == 1


def test_a_subclass_that_keeps_to_its_table_is_accepted_and_untouched():
    real = Counting()
    real.log = []
    assert td.MDP.from_gymnasium(real).digest == td.MDP.from_gymnasium("FrozenLake-v1").digest
    assert real.log == []


def test_a_users_own_table_is_read():
    env = td.MDP.from_gymnasium(Coin())
    assert (env.state_labels, env.start.tolist()) == ((1, 2), [0, 1])
    assert outcomes_of(env, 1, 0) == {(0, 3, True): 1}


def test_bad_arguments_are_refused():
    with pytest.raises(TypeError, match="is_slippery can be given only with an id"):
        td.MDP.from_gymnasium(lake(), is_slippery=False)
    with pytest.raises(TypeError, match="one Gymnasium environment"):
        td.MDP.from_gymnasium(gym.make_vec("FrozenLake-v1", 2))
    with pytest.raises(ValueError, match="FrozenLakeEnv has none"):
        td.MDP.from_gymnasium(lake(), action_mask=True)


@pytest.mark.parametrize("max_steps", [None, 5])
@pytest.mark.parametrize("name", td.envs.__all__)
def test_an_export_passes_check_env_and_comes_back(name, max_steps):
    env = getattr(td.envs, name)(max_steps=max_steps).phases[0]
    check_env(env.to_gymnasium())
    back = td.MDP.from_gymnasium(pickle.loads(pickle.dumps(env.to_gymnasium())))
    for attribute in ("gamma", "max_steps", "state_labels", "action_labels", "grid"):
        assert getattr(back, attribute) == getattr(env, attribute)
    for ours, theirs in zip(env.outcomes, back.outcomes, strict=True):
        assert ours is theirs is None or np.allclose(ours, theirs, rtol=1e-14, atol=0)


def test_an_export_samples_its_outcomes_and_starts():
    env = td.MDP.from_grid("S.S\n..C\nSG.", slip=0.3, max_steps=20)
    real = env.to_gymnasium()
    assert_steps_follow(real, env)
    assert chisquare(list(Counter(real.reset()[0] for _ in range(900)).values()), 300).pvalue > 1e-4
    assert real.P[7][0][1] == (0.7, 7, 0, True)


def test_an_export_adds_noise_and_replaces_an_illegal_action():
    env = td.MDP([[0, 0]], [[3, 100]], reward_sd=2, legal=[[True, False]])
    real = env.to_gymnasium()
    assert real.reset(seed=0)[1]["action_mask"].tolist() == [1, 0]
    rewards = [real.step(1)[1] for _ in range(1600)]
    assert np.mean(rewards) == pytest.approx(3, abs=4 * 2 / np.sqrt(1600))
    assert np.std(rewards) == pytest.approx(2, abs=4 * 2 / np.sqrt(2 * 1600))
    with pytest.raises(ValueError, match="action must be at most 1, not 2"):
        real.step(2)


def test_an_export_truncates_at_the_limit_unless_it_terminates():
    real = td.MDP.from_grid("S.G", max_steps=2).to_gymnasium()
    for action, flags in [(3, (False, True)), (1, (True, False))]:
        real.reset(seed=0)
        assert [real.step(action)[2:4] for _ in range(2)] == [(False, False), flags]
    with pytest.raises(gym.error.ResetNeeded):
        real.step(0)


def test_start_follows_the_environments_own_numbering():
    assert td.MDP.from_gymnasium(Coin(starts=(1, 2)), start=2).start.tolist() == [0, 1]
    with pytest.raises(ValueError, match="start has 0, but P's states run from 1 to 2"):
        td.MDP.from_gymnasium(Coin(), start=0)


def test_a_bare_table_needs_only_a_start():
    P, whole = lake().unwrapped.P, td.MDP.from_gymnasium(lake())
    backwards = {state: dict(reversed(P[state].items())) for state in reversed(P)}
    for table in (P, backwards, [list(row.values()) for row in P.values()]):
        env = td.MDP.from_gymnasium(table, start=0)
        assert (env.digest, env.state_labels) == (whole.digest, None)
    with pytest.raises(ValueError, match="pass start="):
        td.MDP.from_gymnasium(P)


@pytest.mark.parametrize("end", [None, -1, "done", 99, [0, 0], np.zeros(2), np.nan])
def test_the_keys_of_a_table_are_labels_and_an_end_may_lead_anywhere(end):
    P = {
        (0, 1): {"go": [(1, end, 5, True)]},
        (0, 0): {"go": [(1, (0, 1), 1, False)], "quit": [(1, end, 2, True)]},
    }
    env = td.MDP.from_gymnasium(P, start=(0, 0))
    assert (env.state_labels, env.action_labels) == (((0, 0), (0, 1)), ("go", "quit"))
    assert values_of(env).tolist() == [6, 5]


class Described(gym.Wrapper):
    """Pays `bonus` more for each step, with a table that says `claimed`."""

    def __init__(self, env, bonus, claimed):
        super().__init__(env)
        self.bonus = bonus
        self.P = {
            state: {a: [(p, to, r + claimed, end) for p, to, r, end in row[a]] for a in row}
            for state, row in env.unwrapped.P.items()
        }

    def step(self, action):
        state, reward, *rest = self.env.step(action)
        return state, reward + self.bonus, *rest


def test_a_table_on_a_wrapper_describes_everything_inside_it():
    real = wrappers.RecordEpisodeStatistics(Described(lake(), -1, -1))
    real.reset(seed=0)
    generator = real.unwrapped.np_random.bit_generator.state
    env = td.MDP.from_gymnasium(real)
    assert real.unwrapped.np_random.bit_generator.state == generator
    assert (env.max_steps, env.grid.shape) == (100, (4, 4))
    assert_steps_follow(real, env)
    with pytest.raises(ValueError, match="P does not describe Described"):
        td.MDP.from_gymnasium(Described(lake(), -1, 0))


class OldStyle:
    """No base class, no spaces, no seed for `reset`, and one flag from `step`."""

    def __init__(self, prize=5):
        self.P = {0: {0: [(1.0, 1, 1, False)]}, 1: {0: [(1.0, None, 5, True)]}}
        self.prize = prize

    def reset(self):
        self.s = 0
        return 0

    def step(self, action):
        self.s += 1
        return self.s, [1, self.prize][self.s - 1], self.s == 2, {}


def test_the_old_interface_is_read_and_played():
    assert values_of(td.MDP.from_gymnasium(OldStyle())).tolist() == [6, 5]
    with pytest.raises(ValueError, match="P does not describe OldStyle: at state 1"):
        td.MDP.from_gymnasium(OldStyle(prize=4))
