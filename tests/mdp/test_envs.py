from collections import Counter

import numpy as np
import pytest
from plain_mdp import outcomes_of, values_of
from scipy.stats import chisquare

from fasttd import envs


@pytest.mark.parametrize(
    ("env", "optimum"),
    [
        (envs.cliff_walking(), -13),
        (envs.windy_gridworld(), -15),
        (envs.windy_gridworld(king_moves=True), -7),
        (envs.dyna_maze(), 0.95**13),
        (envs.gambler(), 0.4),
        (envs.gambler(heads=0.5, goal=9), 4 / 9),
        (envs.maximisation_bias(), 0),
        (envs.slippery_corridor(6, slip=0), -5),
        # The time to leave cell k for the next is t(k) = (1 + 0.2 t(k - 1)) / 0.8.
        (envs.slippery_corridor(), -(1.25 + 1.5625 + 1.640625 + 1.66015625)),
    ],
)
def test_the_optimal_start_value(env, optimum):
    assert values_of(env) @ env.start == pytest.approx(optimum)


def test_the_books_tables_of_random_policies():
    five, four = envs.gridworld_5x5(), envs.gridworld_4x4()
    assert values_of(five, random=True)[:5] == pytest.approx([3.3, 8.8, 4.4, 5.3, 1.5], abs=0.05)
    assert values_of(five)[1] == pytest.approx(10 / (1 - 0.9**5))
    assert values_of(four, random=True)[:8] == pytest.approx([0, -14, -20, -22, -14, -18, -20, -20])


def test_a_random_walks_values_lie_on_a_line():
    assert values_of(envs.random_walk()) == pytest.approx(np.arange(1, 6) / 6)
    long = envs.random_walk(19, left_reward=-1)
    assert values_of(long, sweeps=3000) == pytest.approx(np.arange(-9, 10) / 10, abs=1e-9)
    assert long.start[9] == 1


def test_cliff_cells_have_rows_but_are_never_occupied():
    env = envs.cliff_walking()
    assert env.legal.all()
    assert np.flatnonzero(env.reachable).tolist() == list(range(37))


def test_a_stochastic_wind_varies_only_where_it_blows():
    env = envs.windy_gridworld(stochastic_wind=True)
    assert outcomes_of(env, 50, 1) == pytest.approx({(51, -1, False): 1})
    gusts = {(47, -1, False): 1 / 3, (37, -1, True): 1 / 3, (27, -1, False): 1 / 3}
    assert outcomes_of(env, 56, 1) == pytest.approx(gusts)


def test_the_gambler_may_stake_nothing_or_what_is_needed():
    env = envs.gambler()
    assert outcomes_of(env, 30, 0) == {(30, 0, False): 1}
    assert np.flatnonzero(env.legal[97]).tolist() == [0, 1, 2, 3]
    assert values_of(env, sweeps=60)[[0, 25, 75, 100]] == pytest.approx([0, 0.16, 0.64, 0])


def test_maximisation_bias_is_noisy_only_in_b():
    env = envs.maximisation_bias()
    assert env.legal.sum(axis=1).tolist() == [2, 10]
    assert outcomes_of(env, 0, 0) == {(1, 0, False): 1}
    assert env.outcomes.reward.tolist() == [0] * 2 + [-0.1] * 10
    assert env.outcomes.reward_sd.tolist() == [0] * 2 + [1] * 10


@pytest.mark.parametrize(("n_states", "n_subsets"), [(4, 6), (8, 28)])
def test_garnet_draws_distinct_successors_uniformly_from_its_seed(n_states, n_subsets):
    env = envs.garnet(n_states, 500, 2, seed=1)
    subsets = Counter(map(frozenset, env.outcomes.next_state.reshape(-1, 2).tolist()))
    assert [len(subset) for subset in subsets] == [2] * n_subsets
    assert chisquare(list(subsets.values())).pvalue > 1e-4
    assert envs.garnet(n_states, 500, 2, seed=1).digest == env.digest
    assert envs.garnet(n_states, 500, 2, seed=2).digest != env.digest
    assert not env.can_end


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (envs.garnet, {"n_states": 3}, "branching must be at most 3, not 5"),
        (envs.garnet, {"n_states": 10**8, "branching": 10**6}, "GB of memory"),
        (envs.gambler, {"heads": 1.2}, "heads"),
        (envs.gambler, {"goal": 10**6}, "states x actions"),
        (envs.slippery_corridor, {"length": 1}, "length"),
        (envs.random_walk, {"n_states": 0}, "n_states"),
        (envs.windy_gridworld, {"king_moves": "no"}, "king_moves"),
    ],
)
def test_bad_options_are_refused(make, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make(**options)
