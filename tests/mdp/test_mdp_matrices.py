import numpy as np
import pytest
from plain_mdp import outcomes_of, values_of
from scipy import sparse

import fasttd as td

RNG = np.random.default_rng(0)
P = RNG.random((5, 3, 5)) * (RNG.random((5, 3, 5)) < 0.5) + np.eye(5)[:, None]
P /= P.sum(axis=2, keepdims=True)
R = RNG.normal(size=P.shape)
NEXT = np.broadcast_to(np.arange(5), P.shape)


def per_action(array, kind=sparse.csr_matrix):
    return [kind(matrix) for matrix in array.swapaxes(0, 1)]


def objects(parts):
    return np.fromiter(parts, object)


FORMS = {
    "sas": (lambda x: x, None),
    "nested lists": (lambda x: x.tolist(), "sas"),
    "ass": (lambda x: x.swapaxes(0, 1), None),
    "list of dense": (lambda x: per_action(x, np.array), "ass"),
    "list of csr": (per_action, None),
    "list of lil": (lambda x: per_action(x, sparse.lil_array), None),
    "object array": (lambda x: np.array(per_action(x), object), None),
    "tuple of coo": (lambda x: tuple(per_action(x, sparse.coo_matrix)), None),
    "sparse and dense": (lambda x: [*per_action(x)[:2], x[:, 2]], None),
    "object array of dense": (lambda x: objects(per_action(x, np.array)), None),
    "object array of lists": (lambda x: objects(x.swapaxes(0, 1).tolist()), None),
    "array of objects": (lambda x: x.astype(object), None),
    "dict": (lambda x: dict(reversed([*enumerate(per_action(x))])), None),
    "list by state": (lambda x: [sparse.csc_array(matrix) for matrix in x], None),
    "3-d coo": (sparse.coo_array, None),
    "rows by state": (lambda x: sparse.csr_array(x.reshape(15, 5)), "sas"),
    "rows by action": (lambda x: sparse.vstack(per_action(x)), "ass"),
}


@pytest.mark.parametrize(("form", "layout"), FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("mark", [-np.inf, -1e9, np.finfo(float).min])
def test_every_form_gives_the_same_problem_as_arrays(form, layout, mark):
    legal = np.arange(15).reshape(5, 3) % 4 > 0
    weights = P * (legal | (np.arange(3) > 0))[:, :, None]  # Some illegal rows are empty.
    for reward in (R[:, :, 0], R):
        marked = np.where(legal.T, reward.T, mark).T
        given = form(marked) if reward is R else marked
        env = td.MDP.from_matrices(form(weights), given, layout=layout)
        assert env.digest == td.MDP(NEXT, reward, probability=P, legal=legal).digest


def test_the_forest_of_pymdptoolbox():
    wait, cut = [[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3
    env = td.MDP.from_matrices([wait, cut], [[0, 0], [0, 1], [4, 2]], gamma=0.9)
    assert values_of(env) == pytest.approx([26.244, 29.484, 33.484])


def test_square_p_asks_for_layout_on_putermans_two_states():
    moves, pay = [[[0.5, 0.5], [0, 1]], [[0, 1], [0.5, 0.5]]], [[5, 10], [-1, -np.inf]]
    with pytest.raises(ValueError, match="pass layout='sas'"):
        td.MDP.from_matrices(moves, pay)
    env = td.MDP.from_matrices(moves, pay, layout="sas", gamma=0.95)
    assert values_of(env) == pytest.approx([-60 / 7, -20])


def test_a_square_list_of_sparse_matrices_is_one_for_each_action():
    env = td.MDP.from_matrices([sparse.eye(2), sparse.csr_array([[0, 1], [0, 1]])], [3, 4])
    assert outcomes_of(env, 0, 1) == {(1, 3, False): 1}
    assert outcomes_of(env, 1, 0) == {(1, 4, False): 1}


def test_a_reward_for_each_row_follows_the_layout():
    stacked = sparse.vstack(per_action(P))
    env = td.MDP.from_matrices(stacked, R[:, :, 0].T.ravel(), layout="ass")
    assert env.digest == td.MDP(NEXT, R[:, :, 0], probability=P).digest


@pytest.mark.parametrize("terminal", [[3, 0], {0, 3}, np.isin(range(5), [0, 3])])
def test_entering_a_terminal_state_ends_and_its_own_rows_are_ignored(terminal):
    weights, reward = P.copy(), R.copy()
    weights[0], weights[3], reward[3] = 0, 7, np.nan
    env = td.MDP.from_matrices(weights, reward, terminal=terminal)
    assert env.start[1] == 1
    for state, action in np.ndindex(5, 3):
        row = P[state, action]
        expected = {(to, R[state, action, to], to in (0, 3)): row[to] for to in row.nonzero()[0]}
        expected = {(state, 0, True): 1} if state in (0, 3) else expected
        assert outcomes_of(env, state, action) == pytest.approx(expected)


def test_repeated_sparse_entries_add_up_and_the_caller_keeps_them():
    given = sparse.csr_array(([0.25, 0.0, 0.75, 1.0], [1, 0, 1, 0], [0, 3, 4]), shape=(2, 2))
    assert outcomes_of(td.MDP.from_matrices(given, [1, 2]), 0, 0) == {(1, 1, False): 1}
    assert given.data.tolist() == [0.25, 0, 0.75, 1]


PAIRS = {
    "P": P.reshape(15, 5),
    "R": R[..., 0].ravel(),
    "s_indices": np.arange(15) // 3,
    "a_indices": np.arange(15) % 3,
}


def edited(array, index, value):
    array = array.copy()
    array[index] = value
    return array


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"P": per_action(edited(P, (4, 1), 0.215)), "R": R[..., 0]}, "1.075 at state 4, action 1"),
        ({"P": edited(P, (2, 1), [1.5, -0.5, 0, 0, 0])}, "-0.5 at state 2, action 1"),
        ({"P": edited(P, (2, 1), 0)}, "totals 0 at state 2, action 1.*reward of -inf"),
        ({"P": 0 * P}, "totals 0 at state 0, action 0"),
        ({"P": P[:, :, :4]}, r"P has shape \(5, 3, 4\)"),
        ({"P": [1.0]}, r"P has shape \(1,\)"),
        ({"P": []}, "P is empty"),
        ({"P": P.reshape(15, 5)}, "pass s_indices= and a_indices=. Otherwise pass layout"),
        ({"P": P.reshape(15, 5)[1:]}, "pass s_indices= and a_indices="),
        ({"s_indices": [0], "a_indices": [0]}, r"must be a \(pair, next state\) matrix"),
        (PAIRS | {"layout": "sas"}, "not both"),
        (PAIRS | {"a_indices": None}, "a_indices is missing"),
        (PAIRS | {"a_indices": [0, 1]}, "P has 15 rows"),
        (PAIRS | {"a_indices": [0, 1, 1] * 5}, "rows 1 and 2 of P are both for state 0, action 1"),
        (PAIRS | {"s_indices": np.arange(15) // 3 + 1}, "s_indices is 5 at row 12"),
        ({"pay_terminal": True}, "pay_terminal needs terminal="),
        ({"P": [sparse.eye(5), sparse.eye(4)]}, r"P\[1\] has shape \(4, 4\)"),
        ({"layout": "ass"}, "does not fit layout='ass'"),
        ({"layout": "ssa"}, "layout must be one of"),
        ({"R": R[:, :, 0].T}, r"R has shape \(3, 5\); it must be \(state, action\) = \(5, 3\)"),
        ({"R": edited(R, (3, 2, 3), np.nan)}, "reward is nan at state 3, action 2"),
        ({"R": edited(R, 3, -np.inf)}, "state 3 has no legal action"),
        ({"terminal": [1, 5]}, "terminal is 5 at position 1"),
        ({"terminal": [-1]}, "terminal is -1"),
        ({"terminal": [0, 0, 0, 0, 1]}, "looks like a mask"),
        ({"terminal": [True]}, "as a mask"),
    ],
)
def test_bad_matrices_are_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        td.MDP.from_matrices(**{"P": P, "R": R} | changes)


def test_sparse_matrices_are_never_made_dense():
    n = 200_000  # States x states would be 320 GB.
    onward = sparse.eye_array(n, k=1)
    env = td.MDP.from_matrices(
        [onward, sparse.eye_array(n)], [-onward, 0 * onward], terminal=[n - 1]
    )
    assert outcomes_of(env, n - 2, 0) == {(n - 1, -1, True): 1}
    assert env.reachable.sum() == n - 1


@pytest.mark.parametrize("kind", [np.array, sparse.csr_matrix, sparse.lil_array])
def test_state_action_pairs_may_come_in_any_order_and_leave_some_out(kind):
    rows = np.random.default_rng(0).permutation([0, 1, 2, 4, 6, 8, 9, 10, 13, 14])
    legal = np.isin(np.arange(15), rows).reshape(5, 3)
    indices = {"s_indices": rows // 3, "a_indices": rows % 3}
    for reward, given in [
        (R[..., 0], R[..., 0].ravel()[rows]),
        (R[..., 0], R[..., 0]),
        (R, kind(R.reshape(15, 5)[rows])),
    ]:
        env = td.MDP.from_matrices(kind(P.reshape(15, 5)[rows]), given, **indices)
        assert env.digest == td.MDP(NEXT, reward, probability=P, legal=legal).digest


# From state 0, action 0 leads to the pit and action 1 to the prize.
EXITS = np.eye(3)[[[1, 2], [1, 1], [2, 2]]]
STATE_REWARD = np.array([-0.04, -1, 1])


@pytest.mark.parametrize(
    "reward",
    [
        STATE_REWARD,
        np.tile(STATE_REWARD[:, None], 2),
        np.tile(STATE_REWARD[:, None, None], (2, 3)),
        [[-0.04, -0.04], [-1, -np.inf], [1, -np.inf]],
    ],
)
def test_the_reward_of_a_terminal_state_is_paid_or_not_as_the_caller_says(reward):
    with pytest.raises(ValueError, match=r"terminal state 1 a reward of -1.*pay_terminal=True"):
        td.MDP.from_matrices(EXITS, reward, terminal=[1, 2])
    paid, unpaid = (
        td.MDP.from_matrices(EXITS, reward, terminal=[1, 2], pay_terminal=pay, gamma=0.9)
        for pay in (True, False)
    )
    assert values_of(paid) == pytest.approx([-0.04 + 0.9, -1, 1])
    assert values_of(unpaid) == pytest.approx([-0.04, 0, 0])


def test_a_reward_for_entering_a_terminal_state_needs_no_convention():
    env = td.MDP.from_matrices(EXITS, np.tile(STATE_REWARD, (3, 2, 1)), terminal=[1, 2])
    assert values_of(env) == pytest.approx([1, 0, 0])


@pytest.mark.parametrize(
    "row",
    [
        [0.8, 0.2, 1 - 0.8 - 0.2],
        [0.7, 0.3, 1 - 0.7 - 0.3],
        [0.99, 0.01, 1 - 0.99 - 0.01],
        np.float32([0.8, 0.2, np.float32(1) - np.float32(0.8) - np.float32(0.2)]),
    ],
)
def test_what_rounding_leaves_of_a_subtraction_is_no_chance_at_all(row):
    assert row[2] != 0
    listed = [(p, state, 0, False) for state, p in enumerate(row)]
    for env in (
        td.MDP.from_matrices([[row]] * 3, [0, 0, 0], start=row),
        td.MDP([[[0, 1, 2]]] * 3, 0, probability=row),
        td.MDP.from_function(lambda *pair: listed, dict(enumerate(row)), [0]),
        td.MDP.from_gymnasium({state: {0: listed} for state in range(3)}, start=0),
    ):
        assert np.flatnonzero(env.reachable).tolist() == [0, 1]


def test_a_large_cost_that_is_not_a_mask_stays():
    by_chance = edited(R, (2, 1, 2), -1e12)
    forced = edited(R[..., 0], 2, -1e12)
    for reward in (by_chance, forced, 1e12 * np.minimum(R[..., 0], 0)):
        assert td.MDP.from_matrices(P, reward).digest == td.MDP(NEXT, reward, probability=P).digest


def test_a_row_of_zeros_is_illegal_only_beside_a_penalty():
    moves = edited(P, (2, 1), 0)
    assert not td.MDP.from_matrices(moves, edited(R[..., 0], (2, 1), -999)).legal[2, 1]
    with pytest.raises(ValueError, match="totals 0 at state 2, action 1"):
        td.MDP.from_matrices(moves, edited(R[..., 0], (2, 1), -9))
