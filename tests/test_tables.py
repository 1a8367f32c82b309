"""Labels decide, wherever a policy or a table is taken, and select in results."""

import dataclasses
import io
import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import fasttd as td

CLIFF = td.envs.cliff_walking(max_steps=100)
WALK = td.envs.random_walk()
RANDOM = xr.DataArray(np.random.default_rng(0).dirichlet(np.ones(4), 48), CLIFF.coords, name="p")
CARDS = td.MDP.from_function(
    lambda hand, draw: [(1, (hand[0] + draw, 2, True), hand[0] * draw, hand[0] + draw > 13)],
    start=(12, 2, True),
    actions=lambda hand: [1, 2],
)


def pivoted(table):
    """With sorted columns, and the rows in reverse."""
    rows = table.rename("value").to_series().reset_index()
    return rows.pivot(index="state", columns="action", values="value").iloc[::-1]


def saved(frame, **options):
    return pd.read_csv(io.StringIO(frame.to_csv()), **options)


def nameless(table):
    return pivoted(table).rename_axis(index=None, columns=None)


FORMS = {
    "pivoted": pivoted,
    "sideways": lambda table: pivoted(table).T,
    "nameless": nameless,
    "saved": lambda table: saved(pivoted(table)),
    "saved, with its index": lambda table: saved(pivoted(table), index_col=0),
    "saved sideways": lambda table: saved(pivoted(table).T, index_col=0),
    "nullable": lambda table: pivoted(table).convert_dtypes(),
    "long": lambda table: pivoted(table).stack(),
    "long, actions first": lambda table: pivoted(table).unstack(),
    "from a dict of pairs": lambda table: pd.Series(pivoted(table).stack().to_dict()),
    "DataArray of a frame": lambda table: xr.DataArray(nameless(table)),
    "numbered": lambda table: pd.DataFrame(table.values).iloc[::-1, ::-1],
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_table_is_read_by_its_labels(form):
    assert td.evaluate(CLIFF, form(td.solve(CLIFF).policy)).start_value == -13
    result = td.sweep(CLIFF, initial_q=form(RANDOM), alpha=0, episodes=1, record="q")
    assert_allclose(result.q[0], RANDOM)
    exploring = td.evaluate(CLIFF, td.epsilon_greedy(form(td.solve(CLIFF).q), 0.1))
    assert exploring.start_value == pytest.approx(-50.8, abs=1e-4)


def test_policies_from_a_frame_keep_its_labels():
    q = pd.DataFrame({"b": [0, 1.0], "a": [np.log(3), np.nan]}, index=["x", "y"])
    pd.testing.assert_frame_equal(td.boltzmann(q, 1), q.assign(b=[0.25, 1], a=[0.75, 0]))
    assert td.epsilon_greedy(q.loc["x"], 0.5).to_dict() == {"b": 0.25, "a": 0.75}


def test_a_table_with_nameless_rows_for_actions():
    best = nameless(td.solve(CLIFF).policy)
    assert td.evaluate(CLIFF, pd.DataFrame(best.to_dict("index"))).start_value == -13


@pytest.mark.parametrize(
    "call",
    [
        lambda p: td.sweep(CLIFF, behaviour_policy=p, episodes=3),
        lambda p: td.sweep(
            CLIFF, algorithm="expected_sarsa", target_policy=p, episodes=3, record="q"
        ),
        lambda p: td.predict(CLIFF, p, episodes=3, record="v"),
        lambda p: td.policy_iteration(CLIFF, p, episodes=3, max_rounds=1),
        lambda p: td.history(CLIFF, behaviour_policy=p, episodes=3),
    ],
)
def test_every_call_reads_a_policy_by_its_labels(call):
    assert call(pivoted(RANDOM)).equals(call(RANDOM.values))


def test_a_policy_may_name_its_actions():
    best = td.solve(CLIFF).policy
    for policy in (
        pivoted(best).idxmax(axis=1),
        pivoted(best).idxmax(axis=1).astype("category"),
        best.idxmax("action"),
        best.argmax("action").to_series()[::-1],
    ):
        assert td.evaluate(CLIFF, policy).start_value == -13


def test_tuples_for_states_and_numbers_for_actions():
    policy = pd.Series({(13, 2, 1): 2, (np.int64(12), 2, 1): 1})  # The rest have no actions.
    assert td.evaluate(CARDS, policy).start_value == 12 * 1 + 13 * 2
    stakes = td.MDP([[0, 0]], reward=[[10, 20]], terminated=True, action_labels=[1, 2])
    with pytest.raises(ValueError, match="may hold the labels of actions"):
        td.evaluate(stakes, pd.Series([1]))
    assert td.evaluate(stakes, pd.Series([1], name="action")).start_value == 10
    assert td.evaluate(stakes, [1]).start_value == 20


def test_a_long_batch_keeps_its_labels():
    batch = xr.concat([td.solve(CLIFF).policy, RANDOM], pd.Index(["best", "any"], name="who"))
    assert td.evaluate(CLIFF, batch.to_series()).start_value.sel(who="best") == -13


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pivoted(RANDOM).rename(columns={"up": "north"}), "the action 'north', which env lacks"),
        (RANDOM.assign_coords(action=list("nesw")), "the action 'n', which env lacks"),
        (RANDOM.assign_coords(state=RANDOM.state + 1), "the state 48, which env lacks"),
        (pivoted(RANDOM).rename(index={1: 0}), "has the state 0 twice"),
        (pivoted(RANDOM).drop(index=[5, 7]), "lacks 2 of env's states: 5, 7"),
        (pivoted(RANDOM).drop(columns="up"), "lacks 1 of env's actions: 'up'"),
        (pd.Series(["north"] * 48), "is 'north' at state 0"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_labels_that_do_not_match_are_refused(table, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        td.evaluate(CLIFF, table)


def test_values_of_states_are_no_axis_of_initial_q():
    with pytest.raises(ValueError, match="must have dimensions"):
        td.sweep(WALK, initial_q=td.solve(WALK).v, episodes=1)


def test_initial_v_is_a_table_or_an_axis_and_never_a_guess():
    def start(initial_v):
        return td.predict(WALK, [0] * 5, initial_v=initial_v, alpha=0, episodes=1).v.squeeze("seed")

    values = [0, 0.25, 0.5, 0.75, 1]
    for ambiguous in values, np.array(values), xr.DataArray(values):
        with pytest.raises(ValueError, match=r'dims="state".*dims="initial_v"'):
            start(ambiguous)
    assert_array_equal(start(xr.DataArray(values, dims="state")), values)
    assert_array_equal(start(pd.Series(values, WALK.coords["state"])[::-1]), values)
    assert_array_equal(start([0, 0, 1, 0, 0]), [0, 0, 1, 0, 0])
    assert_array_equal(start(xr.DataArray(values, dims="initial_v"))[:, 0], values)
    assert start(values[:4]).dims == ("initial_v", "state")


def test_features_are_read_by_their_labels():
    def learned(network):
        result = td.sweep(CLIFF, network=network, steps=50, record="q")
        assert "initial_q" not in result.coords
        return result.q.values

    plain = td.Network(hidden=(), features=CLIFF.grid.coordinates)
    frame = pd.DataFrame(CLIFF.grid.coordinates, columns=["y", "x"])[::-1]
    for features in frame, xr.DataArray(frame, dims=["state", "f"]).T:
        network = dataclasses.replace(td.Network(features=features), hidden=())
        assert_array_equal(learned(network), learned(plain))
    assert td.Network(features=frame) != td.Network(features=frame.reset_index(drop=True))
    with pytest.raises(ValueError, match="features has the state 48"):
        learned(td.Network(features=frame.rename(index={0: 48})))


def test_sel_finds_a_tuple(tmp_path):
    result = td.sweep(CARDS, alpha=1, epsilon=1, episodes=50, record="q")
    result.to_netcdf(tmp_path / "result.nc")
    stored = td.sweep(CARDS, alpha=1, epsilon=1, episodes=50, record="q", store=tmp_path / "store")
    for found in result, td.load(tmp_path / "result.nc"), stored, td.solve(CARDS):
        q = found.q.squeeze().compute()
        for label in (13, 2, True), (np.int64(13), 2, 1), "(13, 2, True)":
            assert q.sel(state=label).values.tolist() == [13, 26]
        assert q.sel(state=[(13, 2, True), (12, 2, True)], action=2).values.tolist() == [26, 24]
        assert q.to_pandas().iloc[::-1].loc[:, 2].loc["(13, 2, True)"] == 26
        with pytest.raises(KeyError):
            q.sel(state=(13, 2, False))
    with xr.open_dataset(tmp_path / "result.nc") as plain:
        assert plain.identical(result)
        assert (plain.q - result.q).shape == result.q.shape


def test_a_pivot_may_keep_the_heading_of_its_values():
    env = td.envs.cliff_walking()
    long = td.solve(env).policy.to_dataframe().reset_index()
    assert td.evaluate(env, long.pivot(index="state", columns="action")).start_value == -13
