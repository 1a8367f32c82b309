import numpy as np
import pytest
from plain_mdp import outcomes_of, values_of

import fasttd as td
from fasttd.cli.named_environment import environment_from
from fasttd.mdp.path import draw_path, greedy_path

UP, RIGHT, DOWN, LEFT = range(4)
CLEAN = "S.#.\n.C.H\n...G"


def test_each_letter_has_its_effect():
    env = td.MDP.from_grid(CLEAN)
    assert outcomes_of(env, 0, RIGHT) == {(1, -1, False): 1}
    assert outcomes_of(env, 0, UP) == {(0, -1, False): 1}
    assert outcomes_of(env, 1, RIGHT) == {(1, -1, False): 1}
    assert outcomes_of(env, 1, DOWN) == {(0, -100, False): 1}
    assert outcomes_of(env, 6, RIGHT) == {(7, -100, True): 1}
    assert outcomes_of(env, 10, RIGHT) == {(11, -1, True): 1}
    assert values_of(env)[[0, 2, 7, 11]].tolist() == [-5, 0, 0, 0]


def test_rewards_are_for_the_cell_entered():
    env = td.MDP.from_grid(CLEAN, rewards={"f": -2, "#": -3, "g": 9})
    paid = [(4, UP, -2), (0, RIGHT, -2), (1, RIGHT, -3), (0, UP, -3), (10, RIGHT, 9), (11, UP, 0)]
    for state, action, reward in paid:
        assert [key[1] for key in outcomes_of(env, state, action)] == [reward]


def test_a_slip_goes_sideways_and_a_fall_goes_to_any_start():
    env = td.MDP.from_grid("S.S\n..C\n.G.", slip=0.2)
    assert env.start[[0, 2]].tolist() == [0.5, 0.5]
    falls = {(0, -100, False): 0.4, (2, -100, False): 0.4}
    expected = {(1, -1, False): 0.1, (7, -1, True): 0.1} | falls
    assert outcomes_of(env, 4, RIGHT) == pytest.approx(expected)


def test_the_layout_places_every_state():
    grid = td.MDP.from_grid(CLEAN).grid
    assert (grid.shape, grid.letters[6:8].tolist()) == ((3, 4), [".", "H"])
    assert grid.positions[7].tolist() == [1, 3]
    assert grid.coordinates[7].tolist() == [0.5, 1]
    assert td.MDP.from_grid("S.G").grid.coordinates.tolist() == [[0, 0], [0, 0.5], [0, 1]]


@pytest.mark.parametrize(
    "text",
    [
        "S . # .\n. C . H\n. . . G",
        "S.#.\n        .C.H\n        ...G",
        "S  .  # .\n.\tC\t.\tH\n...G  ",
        "\n\n    S.#.\n\n  .C.H\n\t...G\n   \n",
        "S,.,#,.\n.,C,.,H\n.,.,.,G\n,,,\n",
        '"S";".";"#";"."\n".";"C";".";"H"\n".";".";".";"G"',
        "sf#f\nfcfh\nfffg",
        "\ufeffS.#.\r\n.C.H\r\n...G\r\n",
        "S\u00a0.\u00a0#\u00a0.\r.C.H\r...G",
    ],
)
def test_a_map_as_people_type_it_reads_like_a_clean_one(text, tmp_path):
    (tmp_path / "map.txt").write_bytes(text.encode())
    clean = td.MDP.from_grid(CLEAN)
    for env in (
        td.MDP.from_grid(text),
        td.MDP.from_grid(text.splitlines(keepends=True)),
        environment_from(str(tmp_path / "map.txt")),
    ):
        assert (env.digest, env.grid) == (clean.digest, clean.grid)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"text": "\nS..\n  . x G"}, "unknown letter 'x' at line 3, column 5"),
        ({"text": "S..\n\n. .\n..G"}, "ragged at line 3, column 4: that row has 2 cells"),
        ({"text": " S...\n...\n..G"}, "ragged at line 1, column 5"),
        ({"text": "S #.\n#. G"}, "space at line 1, column 2"),
        ({"text": "S\t\tG\n.\t\t."}, "empty cell between separators at line 1, column 2"),
        ({"text": "S.. \n ..G"}, "blank at line 2, column 1"),
        ({"text": "\n      S . .\n    . . G"}, "blank at line 2, column 5"),
        ({"text": "S\t.\t\n\t.\tG"}, "blank at line 2, column 1"),
        ({"text": "S,.,\n,.,G"}, "blank at line 2, column 1"),
        ({"text": [" S.", ".G "]}, "blank at line 1, column 1"),
        ({"text": "S \n..G", "legend": {" ": "."}}, "ragged at line 2, column 3"),
        ({"text": "S.."}, "no way to end"),
        ({"text": "S#G"}, "no way to end"),
        ({"text": "SCH"}, "no way to end"),
        ({"legend": {"wall": "X"}}, "legend has 'wall': 'X'"),
        ({"legend": {"X": "lava"}}, "legend has 'X': 'lava'"),
        ({"text": "..G"}, "no start"),
        ({"text": " \n"}, "empty"),
        ({"slip": 1.5}, "slip .* not 1.5"),
        ({"rewards": {"goal": 1}}, "unknown letter 'goal'"),
        ({"rewards": {"G": np.nan}}, r"rewards\['G'\]"),
        ({"rewards": {".": 1, "F": 2}}, "both 1 and 2"),
    ],
)
def test_a_bad_map_is_refused_with_its_line_and_column(changes, message):
    with pytest.raises(ValueError, match=message):
        td.MDP.from_grid(**{"text": CLEAN} | changes)


def test_a_word_names_a_built_in_problem_or_a_gymnasium_id():
    assert environment_from("Cliff-Walking").digest == td.envs.cliff_walking().digest
    assert environment_from("FrozenLake8x8-v1").grid.shape == (8, 8)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cliff", "built-in problem: .*cliff_walking, "),
        ("missing.txt", "not a map file"),
        (".", "cannot read the map"),
        ("bad.txt", "in 'bad.txt', the map has an unknown letter '0' at line 1, column 2"),
        ("wide.txt", "not UTF-8"),
        ("Nothing-v0", "cannot make 'Nothing-v0'"),
        ("FrozenLake-v0", "FrozenLake-v1"),
        ("CartPole-v1", "no P table"),
    ],
)
def test_a_word_that_names_nothing_usable_gets_one_line(text, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bad.txt").write_text("S0G")
    (tmp_path / "wide.txt").write_text("S.G", encoding="utf-16")
    with pytest.raises(ValueError, match=message) as caught:
        environment_from(text)
    assert "\n" not in str(caught.value)


def drawn(env, actions):
    return draw_path(env, greedy_path(env, np.eye(env.n_actions)[actions])).splitlines()


@pytest.mark.parametrize("slip", [0, 0.2])
def test_the_greedy_path_is_drawn_to_its_end_or_its_loop(slip):
    env = td.MDP.from_grid("S.#\n..G", slip)
    ending = ["> v #", ". > G", "ends after 3 steps, with return -3"]
    looping = ["> < #", ". . G", "loops after 2 steps"]
    by_chance = ["by the likeliest outcomes"] if slip else []
    assert drawn(env, [RIGHT, DOWN, UP, UP, RIGHT, UP]) == ending + by_chance
    assert drawn(env, [RIGHT, LEFT, UP, UP, UP, UP]) == looping + by_chance


def test_walking_into_a_wall_is_a_loop_unless_a_slip_can_leave():
    assert drawn(td.MDP.from_grid("SG"), [UP, UP]) == ["^ G", "loops after 1 step"]
    assert greedy_path(td.MDP.from_grid("SG", slip=0.2), [[1, 0, 0, 0]] * 2).ends


def test_the_path_skips_illegal_actions_and_breaks_ties_away_from_loops():
    env = td.MDP([[1, 0, 1], [0, 0, 0]], 1, terminated=[[0], [1]], legal=[[0, 1, 1], [0, 1, 0]])
    path = greedy_path(env, [[9, 1, 1], [np.nan] * 3])
    assert (path.actions, path.ends) == ((2, 1), True)
    with pytest.raises(ValueError, match=r"q must have shape .*\(2, 3\)"):
        greedy_path(env, np.zeros((3, 2)))


def test_without_a_grid_the_states_are_listed_and_a_long_list_is_shortened():
    assert drawn(td.envs.maximisation_bias(), [0, 0])[0] == "A -> B -> end"
    ring = td.MDP((np.arange(100)[:, None] + 1) % 100, 0)
    states, verdict = drawn(ring, [0] * 100)
    assert "8 -> 9 -> ... -> 91" in states
    assert verdict == "loops after 100 steps"


@pytest.mark.parametrize(
    ("text", "legend"),
    [
        ("AoXo\noCoH\nOOOt", {"A": "S", "o": "floor", "X": "wall", "T": "goal"}),
        ("S 0 1 0\n0 C 0 H\n0 0 0 G", {0: ".", 1: "#"}),
        ("s.S.\n.C.H\n...F", {"s": "start", "S": "wall", "F": "goal"}),
        ("S # \n C H\n   G\n", {" ": "floor"}),
        (["S # ", " C H", "   G"], {" ": "floor"}),
        ("\n    S # \n     C H\n       G\n    ", {" ": "floor"}),
    ],
)
def test_a_legend_reads_other_letters(text, legend):
    env, clean = td.MDP.from_grid(text, legend=legend), td.MDP.from_grid(CLEAN)
    assert (env.digest, env.grid) == (clean.digest, clean.grid)


def test_letters_of_one_kind_may_pay_differently():
    legend = {"a": "goal", "b": "goal", "~": "floor"}
    env = td.MDP.from_grid("aS~b", legend=legend, rewards={"G": 1, "b": 10, "~": -3})
    assert outcomes_of(env, 1, LEFT) == {(0, 1, True): 1}
    assert outcomes_of(env, 1, RIGHT) == outcomes_of(env, 2, UP) == {(2, -3, False): 1}
    assert outcomes_of(env, 2, RIGHT) == {(3, 10, True): 1}


@pytest.mark.parametrize("limit", [{"gamma": 0.9}, {"max_steps": 5}])
def test_a_map_may_go_on_for_ever_if_it_says_so(limit):
    assert not td.MDP.from_grid("S..", **limit).can_end


def test_a_map_may_be_an_array_or_lists_of_letters():
    rows = ["SFH", "FFG"]
    for letters in (np.asarray(rows, "c"), np.array(rows), list(map(list, rows))):
        assert td.MDP.from_grid(letters).grid.cells == ("S.H", "..G")
