import pickle

import numpy as np
import pytest

import fasttd as td

LEFT, RIGHT = td.MDP.from_grid("GS#."), td.MDP.from_grid("#S.G")


def test_phases_and_steps_are_kept_and_pickled():
    env = pickle.loads(pickle.dumps(td.MDP.switching([LEFT, RIGHT, LEFT], np.array([5, 9]))))
    assert [phase.digest for phase in env.phases] == [LEFT.digest, RIGHT.digest, LEFT.digest]
    assert env.switch_steps == (5, 9)
    assert (LEFT.phases, LEFT.switch_steps) == ((LEFT,), ())


def test_the_digest_covers_every_phase_and_step():
    worlds = [([LEFT, RIGHT], 5), ([LEFT, RIGHT], 6), ([RIGHT, LEFT], 5), ([LEFT, LEFT], 5)]
    assert len({LEFT.digest, *(td.MDP.switching(*world).digest for world in worlds)}) == 5


def test_an_episode_carries_on_from_wherever_a_switch_finds_it():
    first = td.MDP([[1], [1], [2]], 0, terminated=[[False], [True], [True]])
    second = td.MDP([[0], [2], [2]], 0)
    env = td.MDP.switching([first, second], at=1)
    assert env.reachable.all()
    assert not env.can_end


def test_defaults_that_differ_must_be_settled():
    phases = [td.envs.cliff_walking(), td.envs.cliff_walking(0.1, gamma=0.9)]
    with pytest.raises(ValueError, match=r"differ in gamma, \[1.0, 0.9\]; pass gamma="):
        td.MDP.switching(phases, 5)
    assert td.MDP.switching(phases, 5, gamma=0.5).gamma == 0.5


def pair(**options):
    return td.MDP([[0, 1], [1, 0]], 0, **options)


@pytest.mark.parametrize(
    ("phases", "at", "message"),
    [
        ([LEFT, td.MDP.from_grid("SG")], 5, "into phase 1.* 4 and 2 states"),
        ([pair(), pair(), td.MDP([[0], [1]], 0)], [1, 2], "into phase 2.* 2 and 1 actions"),
        ([pair(), pair(state_labels=["a", "b"])], 5, "state 0 is labelled 0 in one and 'a'"),
        ([pair(), pair(legal=[[True, True], [False, True]])], 5, "action 0 is legal in state 1"),
        ([LEFT, td.MDP.from_grid(["S.", ".G"])], 5, r"grids of \(1, 4\) and \(2, 2\)"),
        ([LEFT, RIGHT], [5, 6], "1 for 2 phases, but has 2"),
        ([LEFT, RIGHT, LEFT], [5, 5], "must rise"),
        ([LEFT, RIGHT], 2.5, "at must be a whole number"),
        ([], [], "at least two"),
        (LEFT, 5, "a list of MDPs"),
        ([LEFT, "cliff"], 5, r"phases\[1\] must be a fasttd.MDP"),
        ([td.envs.blocking_maze(), td.envs.dyna_maze()], 5, r"phases\[0\] switches"),
    ],
)
def test_what_cannot_switch_is_refused_with_the_cause(phases, at, message):
    with pytest.raises((TypeError, ValueError), match=message):
        td.MDP.switching(phases, at)


@pytest.mark.parametrize(
    "call", [td.solve, lambda env: td.evaluate(env, [0] * 54), td.MDP.to_gymnasium]
)
def test_a_call_that_needs_fixed_dynamics_asks_for_a_phase(call):
    with pytest.raises(ValueError, match=r"env\.phases\[-1\]"):
        call(td.envs.blocking_maze())
