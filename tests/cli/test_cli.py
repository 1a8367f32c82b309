import os
import re
import subprocess
import sys
import time

import numpy as np
import pytest
import xarray as xr
from distributed import LocalCluster
from numba.core.compiler_lock import global_compiler_lock

import fasttd as td
from fasttd.cli import sweep as command
from fasttd.cli.arguments import parser
from fasttd.cli.main import main
from fasttd.learners import control

CLIFF = td.envs.cliff_walking()
SWEEP = "sweep cliff_walking --episodes 500 --seeds 200"
ALONG_THE_EDGE = "> > > > > > > > > > > v\n^ C C C C C C C C C C G\nends after 13 steps"


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Run a command in an empty folder, and give what it prints."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "40")

    def run(words, *more, status=0):
        assert main([*words.split(), *more]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


@pytest.fixture
def calls(monkeypatch):
    """Note the arguments of `td.sweep`, and stop there."""
    noted = []

    def sweep(env, **arguments):
        noted.append(arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(td, "sweep", sweep, raising=False)
    return noted


@pytest.mark.parametrize(("command", "slow"), [([], "numpy"), (["sweep"], "numba|pandas")])
def test_help_imports_no_slow_library(command, slow):
    words = [sys.executable, "-X", "importtime", "-m", "fasttd", *command, "--help"]
    imports = subprocess.run(words, capture_output=True, text=True, check=True).stderr
    assert not re.search(slow, imports)


@pytest.mark.parametrize("name", ["sweep", "solve"])
def test_a_commands_help_names_every_problem(capsys, name):
    with pytest.raises(SystemExit):
        main([name, "--help"])
    assert set(td.envs.__all__) <= set(re.findall(r"\w+", capsys.readouterr().out))


def test_sweep_prints_draws_and_saves_what_the_library_gives(run, tmp_path):
    printed = run(f"{SWEEP} --alpha 0.1 0.5 --score 101 500 --out r.nc --plot curves.svg")
    expected = td.sweep(CLIFF, alpha=[0.1, 0.5], episodes=500, seeds=200)
    xr.testing.assert_identical(xr.load_dataset("r.nc"), expected)
    row = re.search(r"^ +0.5 +(\S+) +\[(\S+), (\S+)\] +(\S+)$", printed, re.MULTILINE).groups()
    summary = td.summarize(expected, episodes=slice(101, 500)).loc[0.5]
    length = expected.lengths.sel(alpha=0.5, episode=slice(101, 500)).mean()
    np.testing.assert_allclose(np.array(row, float), [*summary[:3], length], atol=0.05)
    assert ALONG_THE_EDGE in printed
    assert f"{int(expected.lengths.sum()):,} steps in" in printed
    assert "best ε-greedy policy" in (tmp_path / "curves.svg").read_text(encoding="utf-8")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["curves.svg", "r.nc"]


def test_saving_memory_changes_nothing_that_is_printed(run):
    words = "sweep cliff_walking --episodes 60 --seeds 200 --alpha 0.1 0.5 --score 21 60"
    whole = run(words, "--out", "r.nc")
    assert run(words).splitlines()[:-1] == whole.splitlines()[:-1]


def test_of_many_settings_only_the_best_has_its_path_drawn(run):
    alphas = [f"{0.01 * place:g}" for place in range(1, 13)]
    printed = run("sweep cliff_walking --episodes 30 --seeds 50 --alpha 0.9", *alphas)
    assert re.findall(r"^alpha=\S+$", printed, re.MULTILINE) == ["alpha=0.9"]


def test_runs_that_were_cut_short_are_counted(run):
    printed = run("sweep cliff_walking --episodes 3 --seeds 200 --max-steps 5 --measure lengths")
    assert re.search(r"runs cut short\n +5.00 +\[5.00, 5.00\] +200\n", printed)


def test_the_speed_leaves_out_compiling(run, monkeypatch):
    real, clock = td.sweep, [0.0]

    def sweep(env, **arguments):
        result = real(env, **arguments)
        with global_compiler_lock:
            clock[0] += 100
        clock[0] += 2
        return result

    monkeypatch.setattr(td, "sweep", sweep)
    monkeypatch.setattr(command, "perf_counter", lambda: clock[0])
    monkeypatch.setattr("numba.core.event.timer", lambda: clock[0])
    assert " steps in 2 s, not counting compiling" in run(SWEEP)


def test_every_setting_reaches_the_library(run, calls):
    words = (
        "sweep dyna_maze --steps 1e3 --algorithm sarsa --algorithm double_q --temperature 2 "
        "--gamma 0.9 --update step episode --n-step 1 4 --trace-decay 0.5 --trace replacing "
        "--planning-steps 5 --target-policy greedy --max-steps 9 --threads 1 --window 10 "
        "--record visits --measure regret --no-progress --initial-q -1 normal(0,2) --alpha"
    )
    assert run(words, "linear(1, 0.1, over=200, by=step)", status=130) == "fasttd: interrupted\n"
    assert calls == [
        {"steps": 1000, "algorithm": ["sarsa", "double_q"], "temperature": 2, "gamma": 0.9}
        | {"update": ["step", "episode"], "n_step": [1, 4], "trace_decay": 0.5, "seeds": 100}
        | {"trace": "replacing", "planning_steps": 5, "target_policy": "greedy", "max_steps": 9}
        | {"threads": 1, "window": 10, "record": ["visits", "regret"], "progress": False}
        | {"episodes": None, "eval_steps": None}
        | {"initial_q": [-1, td.distributions.normal(0, 2)]}
        | {"alpha": td.schedules.linear(1, 0.1, 200, by="step")}
    ]


def test_an_algorithms_own_settings_and_switches_are_flags(run, calls):
    words = "--n-tables 2 4 --sigma linear(1,0,9) --eta 0.25 --first-visit --exploring-starts"
    run(f"{SWEEP} {words} false True --correction tree --planning-bonus 1e-3", status=130)
    expected = {"n_tables": [2, 4], "sigma": td.schedules.linear(1, 0, 9), "eta": 0.25}
    expected |= {"first_visit": True, "exploring_starts": [False, True], "correction": "tree"}
    assert calls[0].items() >= (expected | {"planning_bonus": 0.001}).items()
    assert "bonus" not in calls[0]


def test_a_new_file_of_an_algorithm_brings_its_flags(run, calls, monkeypatch, tmp_path, capsys):
    source = "import fasttd as td\nclass Shy(td.Learner):\n    caution: float = 0.75\n"
    (tmp_path / "shy.py").write_text(source)
    monkeypatch.setattr(control, "__path__", [*control.__path__, str(tmp_path)])
    for module in "cli.settings", "learners.algorithm":
        monkeypatch.setattr(f"fasttd.{module}.built_in_names", lambda predicts: ["shy"])
    run(f"{SWEEP} --caution 1 2", status=130)
    assert calls[0]["caution"] == [1, 2]
    with pytest.raises(SystemExit):
        main(["sweep", "--help"])
    assert "a setting of shy (default: 0.75)" in " ".join(capsys.readouterr().out.split())


def test_help_survives_a_pipe_that_has_no_greek():
    words, narrow = (
        [sys.executable, "-m", "fasttd", "sweep", "--help"],
        {"PYTHONIOENCODING": "cp1252"},
    )
    assert b"--trace-decay" in subprocess.check_output(words, env=os.environ | narrow)


def test_solve_for_the_average_reward(run):
    # Every step that avoids the cliff costs 1.
    assert run("solve cliff_walking --criterion average").startswith("Gain: -1 (reward per step")


def test_the_store_and_a_client_of_the_scheduler_reach_the_library(run, calls):
    loopback = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, processes=False, **loopback) as cluster:
        run(f"{SWEEP} --store kept --scheduler {cluster.scheduler_address}", status=130)
    assert calls[0]["store"].name == "kept"
    assert calls[0]["executor"].status == "closed"
    assert calls[0]["record"] == ["returns", "lengths"]


def test_a_resumed_store_prints_the_same_but_claims_no_speed(run):
    words = "sweep cliff_walking --episodes 60 --alpha 0.1 0.5 --seeds"
    assert "steps per second" in run(f"{words} 100 --store kept")
    *resumed, speed = run(f"{words} 200 --store kept").splitlines()
    assert resumed == run(f"{words} 200").splitlines()[:-1]
    assert "per second" not in speed


def test_the_examples_in_the_help_parse():
    helps = [each.description for each in parser([])._subparsers._group_actions[0].choices.values()]
    examples = re.findall(r"python -m fasttd (.*)", "\n".join(helps).replace("\\\n", ""))
    commands = [parser(words).parse_args(words).command for words in map(str.split, examples)]
    assert commands == ["sweep", "sweep", "solve", "solve"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "required: command"),
        ("sweep cliff_walking", "--episodes --steps is required"),
        ("sweep cliff --episodes 5", "'cliff' is not a map file"),
        (f"{SWEEP} --alpha 0.1,0.5", "--alpha: '0.1,0.5' is not a number; put spaces"),
        (f"{SWEEP} --n-step 1.5", "--n-step: '1.5' is not a whole number"),
        (f"{SWEEP} --seeds 0", "--seeds must be at least 1, not 0"),
        (f"{SWEEP} --alpha print(1)", "call of one of exponential"),
        (f"{SWEEP} --alpha linear(1,0", "--alpha: 'linear(1,0': '(' was never closed"),
        (f"{SWEEP} --alpha linear(1,0,x)", "over must be a whole number, not 'x'"),
        (f"{SWEEP} --score 1 501", "--score 1 to 501 is not a range"),
        (f"{SWEEP} --score 5 500 --window 10", "would split a window"),
        (f"{SWEEP} --window 7", "--window 7 must divide"),
        (f"{SWEEP} --measure rewards", "needs --steps"),
        (f"{SWEEP} --out missing/r.nc", "cannot write --out missing/r.nc: No such file"),
        (f"{SWEEP} --out .", "not a writable file"),
        (f"{SWEEP} --out missing/", "not a writable file"),
        (f"{SWEEP} --out a --plot ./a", "would overwrite --out"),
        (f"{SWEEP} --plot curves", "must end in one of"),
        (f"{SWEEP} --plot a.png --alpha {' '.join(str(i / 99) for i in range(61))}", "61 lines"),
        ("solve gambler --gamma 2", "gamma must be"),
    ],
)
def test_a_mistake_is_one_line_before_any_work(run, calls, tmp_path, words, message):
    printed = run(words, status=2)
    assert message in printed
    assert printed.count("\n") == 1
    assert not calls
    assert not list(tmp_path.iterdir())


def test_the_librarys_errors_are_one_line(run):
    assert re.fullmatch(
        r"fasttd: error: alpha\[1\] .* 7.0\n", run(f"{SWEEP} --alpha 1 7", status=2)
    )


def test_a_failed_write_keeps_the_old_file(run, monkeypatch, tmp_path):
    def fill_the_disk(_, path, **options):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    (tmp_path / "r.nc").write_text("old")
    monkeypatch.setattr(xr.Dataset, "to_netcdf", fill_the_disk)
    assert "--out r.nc: No space left" in run("solve cliff_walking --out r.nc", status=2)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_solve_a_grid_world(run, tmp_path):
    printed = run("solve cliff_walking --out s.nc --plot policy.PNG")
    assert printed.startswith("Start value: -13 (gamma=1)")
    assert ALONG_THE_EDGE in printed
    assert xr.load_dataset("s.nc").start_value == -13
    assert (tmp_path / "policy.PNG").read_bytes().startswith(b"\x89PNG")
    assert run("solve cliff_walking --epsilon 0.1").startswith("Start value: -20.707")


def test_solve_a_map_file_and_leave_it_alone(run, tmp_path):
    (tmp_path / "map.txt").write_text("S . G\n")
    assert run("solve map.txt --gamma 0.5").startswith("Start value: -1.5 ")
    assert "would overwrite the map" in run("solve map.txt --out map.txt", status=2)


def test_solve_lists_and_draws_the_states_of_any_other_problem(run, tmp_path):
    printed = run("solve gambler --plot policy.svg")
    assert "Action" in (tmp_path / "policy.svg").read_text(encoding="utf-8")
    assert re.search(r"^ +25 +0.16 +25$", printed, re.MULTILINE)
    assert "and 59 more" in printed


@pytest.mark.parametrize(
    ("words", "heading"),
    [
        ("cliff_walking --steps 12", "Return per episode, steps 1 to 12,"),
        ("garnet --steps 50", "Reward per step, steps 1 to 50,"),
        ("garnet --steps 50 --max-steps 10", "Return per episode, steps 1 to 50,"),
    ],
)
def test_a_budget_of_steps_always_has_a_score_and_a_picture(run, words, heading):
    printed = run(f"sweep {words} --plot curves.png")
    assert printed.startswith(heading)
    assert "nan" not in printed


def test_sarsa_beats_q_learning_over_steps_on_the_cliff(run):
    printed = run("sweep cliff_walking --algorithm sarsa q_learning --alpha 0.7 --steps 10000")
    sarsa, q_learning = map(float, re.findall(r"^ +\w+ +(\S+) +\[", printed, re.MULTILINE))
    assert sarsa > q_learning


def test_a_tie_of_returns_is_reported_with_the_lengths_that_differ(run):
    printed = run("sweep dyna_maze --planning-steps 0 5 --episodes 20 --seeds 20")
    assert "All 2 settings tie on returns; told apart by lengths." in printed
    slow, quick = map(float, re.findall(r"\[1.00, 1.00\] +(\S+)", printed))
    assert slow > quick


@pytest.mark.parametrize(
    "words", ["dyna_maze", "cliff_walking --gamma 0.5 0.9 --measure q_error"], ids=["tie", "gamma"]
)
def test_no_setting_is_called_the_best_unless_it_is(run, words):
    alphas = [f"{0.05 * place:g}" for place in range(1, 14)]
    assert "best" not in run(f"sweep {words} --episodes 3 --seeds 20 --alpha", *alphas)


def test_the_sweep_records_what_was_asked_and_few_runs_are_repeated_for_paths(run, monkeypatch):
    real, noted = td.sweep, []

    def sweep(env, **arguments):
        noted.append((arguments["seeds"], arguments["record"], arguments["progress"]))
        return real(env, **arguments)

    monkeypatch.setattr(td, "sweep", sweep)
    run("sweep cliff_walking --steps 2e6 --window 1e6 --seeds 60 --no-progress")
    assert noted == [(60, ["returns", "lengths"], False), (6, "q", False)]


@pytest.mark.parametrize("text", ["-1e2", "-1E+2", "-100.", "-.1e3", "-1_00", "-100"])
def test_a_negative_number_is_a_value_however_it_is_written(run, calls, text):
    run(f"sweep cliff_walking --initial-q {text} 0 {text} --episodes 5", status=130)
    assert calls[0]["initial_q"] == [-100, 0, -100]


@pytest.mark.parametrize(("flags", "shown"), [([], True), (["--no-progress"], False)])
def test_the_progress_bar_can_be_turned_off(capsys, monkeypatch, flags, shown):
    monkeypatch.setattr("fasttd.run.progress._QUIET_SECONDS", -1)
    assert main([*SWEEP.split(), *flags]) == 0
    assert bool(capsys.readouterr().err) == shown


def test_a_result_is_not_written_under_another_formats_suffix(run):
    assert "must end in .nc" in run("solve cliff_walking --out values.csv", status=2)


@pytest.mark.parametrize("text", ["S.G#.", "S.."])
def test_curves_are_drawn_though_some_state_never_ends(run, tmp_path, text):
    (tmp_path / "map.txt").write_text(text)
    run("sweep map.txt --episodes 10 --max-steps 20 --plot curves.png")
    assert (tmp_path / "curves.png").stat().st_size


def test_a_world_that_switches_is_shown_as_it_ends(run):
    open_on_the_left = re.compile(r"^[.^] # # # # # # # #", re.MULTILINE)
    assert open_on_the_left.search(run("solve blocking_maze"))
    assert open_on_the_left.search(run("sweep blocking_maze --steps 1001 --seeds 2"))
    assert not open_on_the_left.search(run("sweep blocking_maze --steps 1000 --seeds 2"))


def test_a_lost_scheduler_is_one_line():
    loopback = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, processes=False, **loopback) as cluster:
        words = f"-m fasttd {SWEEP} --no-progress --scheduler {cluster.scheduler_address}".split()
        impatient = os.environ | {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "2s"}
        process = subprocess.Popen([sys.executable, *words], env=impatient, stderr=subprocess.PIPE)
        while not cluster.scheduler.tasks and process.poll() is None:
            time.sleep(0.05)
    assert re.fullmatch(rb"fasttd: error: .*scheduler was lost.*\n", process.communicate()[1])
