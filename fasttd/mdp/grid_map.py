"""Reading a map of a grid world as people type it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

KEY = "S start, G goal, C cliff, H hole, # wall, . or F floor"
_NAMES = {"START": "S", "GOAL": "G", "CLIFF": "C", "HOLE": "H", "WALL": "#", "FLOOR": "."}
_STANDARD = {letter: letter for letter in _NAMES.values()} | {"F": "."}
_EMPTY_CELL = re.compile(r"\S *\t *\t")
_TOUCHING = re.compile(r"\S\S")
_SPREADSHEET = {",": "\t", ";": "\t", '"': " "}  # What a saved table has between its cells.
_CODE_INDENT = 4
_BLANK_ADVICE = "write floor as '.', or pass legend={' ': 'floor'}"


class Legend:
    """What each letter of a map stands for."""

    def __init__(self, given: Mapping[str, str] | None) -> None:
        if not isinstance(given, Mapping | None):
            raise TypeError(f"legend must be a dict such as {{'X': 'wall'}}, not {given!r:.80}")
        self.own: dict[str, str] = {}  # The standard letter for each of the user's.
        for letter, meaning in (given or {}).items():
            standard = (_NAMES | _STANDARD).get(str(meaning).upper())
            if len(str(letter)) != 1 or standard is None:
                raise ValueError(
                    f"legend has {letter!r}: {meaning!r}; it must map one letter of the map to a "
                    f"kind of cell, as {{'X': 'wall'}} or {{'X': '#'}}. The kinds are {KEY}"
                )
            self.own[str(letter)] = standard
        self.meaning = _STANDARD | self.own

    def spelling(self, letter: str) -> str | None:
        """The key of `meaning` for a letter. Case matters only if the legend lists both."""
        for typed in (letter, letter.swapcase()):
            if typed in self.own:
                return typed
        standard = _STANDARD.get(letter.upper())
        return letter.upper() if standard in self.own else standard


def read_map(text: str | Sequence[str], legend: Legend) -> tuple[str, ...]:
    """Give the rows of a map, one letter to a cell, each spelled as a key of `legend.meaning`."""
    if not isinstance(text, str):
        if isinstance(text, np.ndarray) and text.dtype.kind in "SU":  # As FrozenLake's `desc` is.
            text = text.astype(str).tolist()
        if not (isinstance(text, Sequence) and all(map(_is_row, text))):
            raise TypeError(
                f"text must be the map itself, as a string or a list of rows, not {text!r:.80}"
            )
        text = "\n".join("".join(row).rstrip("\r\n") for row in text)
    text = text.removeprefix("\ufeff")
    if not (blank_cells := " " in legend.own):
        marks = {mark: space for mark, space in _SPREADSHEET.items() if mark not in legend.own}
        text = text.translate(str.maketrans(marks))
    if not text.strip():
        raise ValueError(f"the map is empty; draw it with {KEY}")
    lines = dict(enumerate(text.splitlines(), 1))
    spellings = {letter: legend.spelling(letter) for letter in set("".join(lines.values()))}
    unknown = {letter for letter, spelling in spellings.items() if spelling is None}
    _refuse_letters(lines, {letter for letter in unknown if blank_cells or not letter.isspace()})
    rows = _rows_with_blank_cells(lines) if blank_cells else _rows_without_spaces(lines)
    respell = str.maketrans(spellings)
    return tuple(row.translate(respell) for row in rows)


def _is_row(row: object) -> bool:
    if isinstance(row, list | tuple):
        return all(isinstance(cell, str) and len(cell) == 1 for cell in row)
    return isinstance(row, str)


def _refuse_letters(lines: dict[int, str], unknown: set[str]) -> None:
    for number, line in lines.items():
        if columns := [line.index(letter) for letter in unknown if letter in line]:
            letter = line[min(columns)]
            raise ValueError(
                f"the map has an unknown letter {letter!r} at line {number}, column "
                f"{min(columns) + 1}; use {KEY}, or say what it is with legend={{{letter!r}: ...}}"
            )


def _rows_with_blank_cells(lines: dict[int, str]) -> list[str]:
    """Every space is a cell, but for the indentation of a string that starts with a line break."""
    if not lines[1]:
        margin = min(len(line) - len(line.lstrip()) for line in lines.values() if line.strip())
        lines = {number: line[margin:] for number, line in lines.items()}
    drawn = [number for number, line in lines.items() if line]
    rows = {number: lines[number] for number in range(drawn[0], drawn[-1] + 1)}
    _refuse_ragged(rows, rows, ".", "every space is a cell")
    return list(rows.values())


def _rows_without_spaces(lines: dict[int, str]) -> list[str]:
    lines = {number: line for number, line in lines.items() if line.strip()}
    for number, line in lines.items():
        if empty := _EMPTY_CELL.search(line.rstrip()):
            raise ValueError(
                f"the map has an empty cell between separators at line {number}, "
                f"column {empty.end() - 1}; write floor as '.'"
            )
    _refuse_inner_blanks(lines)
    rows = {number: "".join(line.split()) for number, line in lines.items()}
    _refuse_ragged(lines, rows, r"\S", "a space is not a cell")
    _refuse_leading_blanks(lines)
    return list(rows.values())


def _refuse_inner_blanks(lines: dict[int, str]) -> None:
    """In `#S  G#`, among lines of that same width, the spaces may well be meant as cells."""
    if len({len(line.strip()) for line in lines.values()}) > 1:
        return
    for number, line in lines.items():
        if _TOUCHING.search(line) and (gap := re.search(r"\S\s+\S", line)):
            raise ValueError(
                f"the map has a space at line {number}, column {gap.start() + 2} that may be a "
                f"cell or a separator; space all of a row's cells or none, and {_BLANK_ADVICE}"
            )


def _refuse_leading_blanks(lines: dict[int, str]) -> None:
    """A row that starts further right than another may begin with a blank cell."""
    margins = {number: line[: -len(line.lstrip())] for number, line in lines.items()}
    if any("\t" in margin for margin in margins.values()):
        if not any("\t" in line.strip() for line in lines.values()):
            return  # These tabs are indentation, since they do not separate the cells.
    # A triple-quoted string can start on the line of its quotes, and then has no margin there.
    elif (
        margins.get(1) == ""
        and all(len(margins[number]) >= _CODE_INDENT for number in lines if number > 1)
        and len(set(map(len, lines.values()))) > 1
    ):
        del margins[1]
    least = min(map(len, margins.values()))
    for number, margin in margins.items():
        if len(margin) > least:
            raise ValueError(
                f"the map has a blank at line {number}, column {least + 1} that may be a cell or "
                f"indentation; line the rows up, and {_BLANK_ADVICE}"
            )


def _refuse_ragged(lines: dict[int, str], rows: dict[int, str], cell: str, note: str) -> None:
    """`cell` is a pattern that finds, in each of `lines`, the cells of its row."""
    # The commonest width is taken as right, so that a slip in the first row is blamed on that row.
    width = Counter(map(len, rows.values())).most_common(1)[0][0]
    model = next(number for number, row in rows.items() if len(row) == width)
    for number, row in rows.items():
        if len(row) != width:
            columns = [found.end() for found in re.finditer(cell, lines[number])]
            column = columns[width] if len(row) > width else max(columns, default=0) + 1
            raise ValueError(
                f"the map is ragged at line {number}, column {column}: that row has {len(row)} "
                f"cells and line {model} has {width} ({note})"
            )
