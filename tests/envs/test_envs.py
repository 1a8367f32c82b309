from collections import Counter, defaultdict
from itertools import product

import gymnasium
import numpy as np
import pytest
from plain_mdp import outcomes_of, values_of
from scipy.stats import chi2, chisquare

from fasttd import MDP, envs, evaluate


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
        (envs.cliff_walking, {"slip": 2}, "slip"),
        (envs.windy_gridworld, {"slip": -1}, "slip"),
        (envs.river_swim, {"n_states": 1}, "n_states"),
        (envs.blocking_maze, {"at": 0}, "at must be at least 1"),
        (envs.gambler, {"goal": 10**6}, "states x actions"),
        (envs.slippery_corridor, {"length": 1}, "length"),
        (envs.random_walk, {"n_states": 0}, "n_states"),
        (envs.windy_gridworld, {"king_moves": "no"}, "king_moves"),
    ],
)
def test_bad_options_are_refused(make, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make(**options)


def test_the_slippery_cliff_is_gymnasiums():
    ours, theirs = envs.cliff_walking(slip=2 / 3), MDP.from_gymnasium("CliffWalkingSlippery-v1")
    for state, action in product(range(37), range(4)):
        assert outcomes_of(ours, state, action) == pytest.approx(outcomes_of(theirs, state, action))


def test_a_slip_on_the_windy_grid_reaches_the_eight_neighbours_without_wind():
    found = outcomes_of(envs.windy_gridworld(slip=0.1), 46, 1)
    expected = {(cell, -1, cell == 37): 0.1 / 8 for cell in (35, 36, 37, 45, 47, 55, 56, 57)}
    assert found == pytest.approx(expected | {(27, -1, False): 0.9})


@pytest.mark.parametrize(
    ("env", "step", "moves"),
    [(envs.blocking_maze(), 1000, [10, 16]), (envs.shortcut_maze(), 3000, [16, 10])],
)
def test_the_shortest_way_through_a_changing_maze(env, step, moves):
    assert env.switch_steps == (step,)
    found = [values_of(phase) @ phase.start for phase in env.phases]
    assert found == pytest.approx(0.95 ** (np.array(moves) - 1))


def gain_of(env):
    """The rise of the optimal values at each step, once it has settled."""
    before, after = (values_of(env, gamma=1, sweeps=sweeps) for sweeps in (1000, 1001))
    return (after - before) @ env.start


def test_the_best_gain_of_access_control():
    env = envs.access_control()
    assert env.state_labels == tuple(product(range(11), (1, 2, 4, 8)))
    assert gain_of(env) == pytest.approx(2.747642, abs=1e-6)


def test_swimming_upstream_earns_the_share_of_time_spent_in_the_last_state():
    # In the long run, as much flows up between two neighbours as down.
    time = np.cumprod([1, 0.6 / 0.05, 7, 7, 7, 0.35 / 0.4])
    assert gain_of(envs.river_swim()) == pytest.approx(time[-1] / time.sum())
    assert outcomes_of(envs.river_swim(), 0, 0) == {(0, 0.005, False): 1}


@pytest.mark.parametrize(("size", "seed"), [(1, 0), (6, None), (9, 3)])
def test_one_sequence_of_actions_finds_the_treasure_of_the_deep_sea(size, seed):
    env = envs.deep_sea(size, seed)
    assert values_of(env) @ env.start == pytest.approx(0.99)
    assert values_of(env, random=True) @ env.start == pytest.approx(0.5**size - 0.005)
    assert envs.deep_sea(9, 1).digest != envs.deep_sea(9, 2).digest


def test_blackjack_does_what_gymnasiums_does():
    """Every start and transition of random play comes about as often as the model says."""
    env, game, rng = envs.blackjack(), gymnasium.make("Blackjack-v1"), np.random.default_rng(0)
    number = {label: index for index, label in enumerate(env.state_labels)}
    starts, seen = Counter(), defaultdict(Counter)
    game.reset(seed=0)
    for _ in range(25_000):
        (total, shown, ace), ended = game.reset()[0], False
        state = number[total, shown, "natural" if total == 21 else ace]
        starts[state] += 1
        while not ended:
            action = int(rng.random() < 0.6)
            observation, reward, ended, *_ = game.step(action)
            after = state if ended else number[observation]
            seen[state, action][after, reward, ended] += 1
            state = after
    models = [(outcomes_of(env, *pair), counts) for pair, counts in seen.items()]
    models.append(({state: env.start[state] for state in np.flatnonzero(env.start)}, starts))
    misfit = freedom = 0
    for chances, counts in models:
        assert set(counts) <= set(chances)
        expected = counts.total() * np.array(list(chances.values()))
        misfit += chisquare([counts[key] for key in chances], expected).statistic
        freedom += len(chances) - 1
    assert chi2.sf(misfit, freedom) > 1e-4


def test_the_books_value_of_a_soft_13_against_a_2():
    # Example 5.4: sticking only on 20 or 21 is worth -0.27726 there, from 10^8 episodes.
    env = envs.blackjack()
    v = evaluate(env, [int(total < 20) for total, _, _ in env.state_labels]).v
    assert v.sel(state=(13, 2, True)) == pytest.approx(-0.27726, abs=3e-4)
