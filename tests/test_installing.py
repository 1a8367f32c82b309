"""A clone with or without symbolic links, and the sdist and the wheel that are built from it."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from importlib.metadata import PathDistribution
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
FOLDERS = ["bench", "fasttd", "kernels", "tests"]


def clone(folder, has_links):
    """Without links, Git leaves a file that holds the link's target."""
    for name in FOLDERS:
        skipped = ["__pycache__", "kernels"] if name == "fasttd" else ["__pycache__"]
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns(*skipped))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    link = folder / "fasttd" / "kernels"
    if not has_links:
        link.write_text("../kernels")
    elif os.name == "nt":
        pytest.skip("Windows makes links only for administrators")
    else:
        link.symlink_to("../kernels")
    return folder


def python(folder, *arguments):
    command = [sys.executable, "-E", *arguments]
    return subprocess.check_output(command, cwd=folder, text=True).strip()


def build(source, kind):
    python(source, "-m", "hatchling", "build", "--target", kind)
    (built,) = (source / "dist").iterdir()
    return built


def files_in(folder, pattern="*"):
    paths = (path.relative_to(folder) for path in folder.rglob(pattern) if path.is_file())
    return {path.as_posix() for path in paths if "__pycache__" not in path.parts}


def kernels_seen_from(folder):
    program = "import fasttd as td, fasttd.kernels.compile as it; td.sweep; print(it.__file__)"
    return Path(python(folder, "-c", program)).parent.resolve()


def test_a_clone_without_links_runs_in_place(tmp_path):
    assert kernels_seen_from(clone(tmp_path, has_links=False)) == tmp_path.resolve() / "kernels"


@pytest.mark.parametrize("origin", ["clone with links", "clone without links", "sdist"])
def test_a_wheel_holds_every_module_and_the_command(tmp_path, origin):
    source = clone(tmp_path / "clone", has_links=origin != "clone without links")
    if origin == "sdist":
        with tarfile.open(build(source, "sdist")) as archive:
            archive.extractall(tmp_path / "sdist", filter="data")
        (source,) = (tmp_path / "sdist").iterdir()
        assert files_in(source / "tests") == files_in(ROOT / "tests")
        assert kernels_seen_from(source) == source.resolve() / "kernels"
    site = tmp_path / "site"
    with zipfile.ZipFile(build(source, "wheel")) as wheel:
        wheel.extractall(site)

    modules = files_in(ROOT / "fasttd", "*.py") - {"kernels.py"}
    modules |= {f"kernels/{name}" for name in files_in(ROOT / "kernels", "*.py")}
    assert files_in(site / "fasttd") >= modules | {"py.typed"}
    (metadata,) = set(site.iterdir()) - {site / "fasttd"}
    assert kernels_seen_from(site) == site.resolve() / "fasttd" / "kernels"
    script = PathDistribution(metadata).entry_points.select(group="console_scripts")["fasttd"]
    program = f"from {script.module} import {script.attr} as main; main()"
    assert python(site, "-c", program, "--help").startswith("usage: fasttd")
