"""The manual, the notebook and the examples run as written."""

import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest
from nbclient import NotebookClient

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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_tour_runs_and_its_progress_bar_is_a_widget():
    notebook = nbformat.read(ROOT / "examples" / "tour.ipynb", 4)
    quick_bar = "td.run.progress._QUIET_SECONDS = -1; td.sweep(env, episodes=1, seeds=9);"
    notebook.cells.append(nbformat.v4.new_code_cell(quick_bar))
    NotebookClient(notebook, resources={"metadata": {"path": ROOT}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 4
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
