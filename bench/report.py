"""Turn benchmarks into Markdown tables, for the terminal and for the docs."""

import math
import platform
import re
import statistics
from importlib.metadata import version

from cpuinfo import get_cpu_info

from fasttd.kernels.staging import has_avx512
from fasttd.machine import usable_cores

SHAPES_TITLE = "Shapes of problem, million steps/s on one core"


def tables_of(benchmarks):
    groups = {}
    for benchmark in filter(None, benchmarks):
        row = benchmark.param or benchmark.name.removeprefix("test_").replace("_", " ")
        row = row.encode().decode("unicode_escape")  # pytest escapes Greek letters.
        figures = benchmark.extra_info or {"seconds": benchmark.stats.min}
        groups.setdefault(benchmark.group or "other", {})[row] = figures
    if shapes := groups.get(SHAPES_TITLE):
        ratios = [figures["ratio"] for figures in shapes.values()]
        shapes["geometric mean"] = {"ratio": statistics.geometric_mean(ratios)}
    return {title: _table(rows) for title, rows in groups.items()}


def write_into(page, tables):
    """Replace what lies between `<!-- title -->` and `<!-- end -->`, for each table measured."""
    text = page.read_text("utf-8")
    for title, table in (tables | {"hardware": _hardware()}).items():
        block = rf"(<!-- {re.escape(title)} -->\n).*?(<!-- end -->)"
        text = re.sub(
            block, lambda found, new=table: f"{found[1]}{new}\n{found[2]}", text, flags=re.S
        )
    page.write_text(text, "utf-8")


def _table(rows):
    columns = list(dict.fromkeys(name for figures in rows.values() for name in figures))
    lines = [["", *columns]]
    lines += [[row, *(_figure(figures.get(c)) for c in columns)] for row, figures in rows.items()]
    widths = [max(4, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    cells = ([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])] for first, *rest in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def _figure(value):
    """Three significant digits, without an exponent."""
    if not value:
        return "" if value is None else "0"
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(value))))}f}"


def _hardware():
    libraries = ", ".join(f"{name} {version(name)}" for name in ("Numba", "NumPy"))
    cpu = get_cpu_info()
    return (
        f"Measured on {usable_cores()} cores of an {cpu['brand_raw']} (family {cpu['family']}) "
        f"with {'AVX-512' if has_avx512() else 'no AVX-512'}: {platform.system()}, "
        f"Python {platform.python_version()}, {libraries}."
    )
