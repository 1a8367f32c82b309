"""The manual, the notebook and the examples run as written."""

import inspect
import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest
from nbclient import NotebookClient

import fasttd as td

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FIGURES = runpy.run_path(ROOT / "examples" / "book_figures.py")["FIGURES"]


def code_of(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))


@pytest.mark.parametrize("page", [*filter(code_of, PAGES)], ids=lambda page: page.name)
def test_code_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = tmp_path / f"{page.stem}.py"
    script.write_text(code_of(page), "utf-8")
    assert "td" in runpy.run_path(str(script))


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\((docs/.*?)\)", PAGES[0].read_text("utf-8"), re.M)
    assert sorted(ROOT / page for page in listed) == PAGES[1:]


def public_names(module, prefix):
    """`__all__`, and any other function that a package takes from its modules."""
    names = set(module.__all__)
    if module is not td and hasattr(module, "__path__"):
        names |= {name for name, _ in inspect.getmembers(module, inspect.isfunction)}
    for name in names:
        member = getattr(module, name)
        if inspect.ismodule(member):
            yield from public_names(member, f"{prefix}.{name}")
        else:
            yield f"{prefix}.{name}"


def test_the_reference_has_a_line_for_each_public_name_and_no_other():
    text = (ROOT / "docs" / "reference.md").read_text("utf-8")
    constructors = [f"td.MDP.{name}" for name, _ in inspect.getmembers(td.MDP, inspect.ismethod)]
    expected = [*public_names(td, "td"), *(name for name in constructors if "._" not in name)]
    assert sorted(re.findall(r"^\| \[`(.*?)`\]\(", text, re.M)) == sorted(expected)


def test_the_tour_runs_and_its_progress_bar_is_a_widget():
    notebook = nbformat.read(ROOT / "examples" / "tour.ipynb", 4)
    quick_bar = "td.run.progress._QUIET_SECONDS = -1; td.sweep(env, episodes=1, seeds=9);"
    notebook.cells.append(nbformat.v4.new_code_cell(quick_bar))
    NotebookClient(notebook, resources={"metadata": {"path": ROOT}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 5
    assert "application/vnd.jupyter.widget-view+json" in outputs[-1].data
    assert not [output for output in outputs if output.get("name") == "stderr"]


@pytest.mark.parametrize("draw", FIGURES, ids=lambda draw: draw.__name__)
def test_the_books_figures_are_drawn(draw):
    figure = draw(10, 100) if draw.__name__ == "figure_6_3" else draw()
    assert figure.axes[0].lines
    assert figure is plt.gcf()


@pytest.mark.parametrize("study", ["access_control", "q_sigma", "river_swim"])
def test_the_published_studies_are_drawn(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / f"{study}.py"))
    assert (tmp_path / f"{study}.png").exists()
