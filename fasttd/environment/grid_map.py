"""Reading a map of a grid world as people type it."""

import re
from collections import Counter
from collections.abc import Sequence

LEGEND = "S start, G goal, C cliff, H hole, # wall, . or F floor"
_UNKNOWN = re.compile(r"[^SGCHFsgchf#.\s]")
_EMPTY_CELL = re.compile(r"\S *\t *\t")
_TOUCHING = re.compile(r"\S\S")


def read_map(text: str | Sequence[str]) -> tuple[str, ...]:
    """Give the rows of a map in capitals, with `.` for floor and no spaces."""
    if not isinstance(text, str):
        if not (isinstance(text, Sequence) and all(isinstance(row, str) for row in text)):
            raise TypeError(
                f"text must be the map itself, as a string or a list of rows, not {text!r:.80}"
            )
        text = "\n".join(row.rstrip() for row in text)
    numbered = enumerate(text.removeprefix("\ufeff").splitlines(), 1)
    lines = {number: line for number, line in numbered if line.strip()}
    if not lines:
        raise ValueError(f"the map is empty; draw it with {LEGEND}")
    for number, line in lines.items():
        if unknown := _UNKNOWN.search(line):
            raise ValueError(
                f"the map has an unknown letter {unknown[0]!r} at line {number}, "
                f"column {unknown.start() + 1}; use {LEGEND}"
            )
        if empty := _EMPTY_CELL.search(line.rstrip()):
            raise ValueError(
                f"the map has an empty cell between tabs at line {number}, "
                f"column {empty.end() - 1}; write floor as '.'"
            )
    _refuse_spaces_as_floor(lines)
    rows = {number: "".join(line.split()) for number, line in lines.items()}
    _refuse_ragged(lines, rows)
    cells = tuple(row.upper().replace("F", ".") for row in rows.values())
    if not any("S" in row for row in cells):
        raise ValueError("the map has no start; mark one or more cells with S")
    return cells


def _refuse_spaces_as_floor(lines: dict[int, str]) -> None:
    """In `#S  G#`, among lines of that same width, the spaces may well be meant as cells."""
    if len({len(line.strip()) for line in lines.values()}) > 1:
        return
    for number, line in lines.items():
        if _TOUCHING.search(line) and (gap := re.search(r"\S\s+\S", line)):
            raise ValueError(
                f"the map has a space at line {number}, column {gap.start() + 2} that may be a "
                "cell or a separator; write floor as '.', and space all of a row's cells or none"
            )


def _refuse_ragged(lines: dict[int, str], rows: dict[int, str]) -> None:
    # The commonest width is taken as right, so that a slip in the first row is blamed on that row.
    width = Counter(map(len, rows.values())).most_common(1)[0][0]
    model = next(number for number, row in rows.items() if len(row) == width)
    for number, row in rows.items():
        if len(row) != width:
            columns = [cell.end() for cell in re.finditer(r"\S", lines[number])]
            column = columns[width] if len(row) > width else columns[-1] + 1
            raise ValueError(
                f"the map is ragged at line {number}, column {column}: that row has {len(row)} "
                f"cells and line {model} has {width} (a space is not a cell)"
            )
