"""CSV text to cells, and cells to numbers."""

import csv
import io
import unicodedata
from collections.abc import Iterator

import numpy as np

from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

Line = tuple[int, list[str]]  # its number in the file, and its cells

HEADER_WITHIN = 30  # lines
_LONGEST_ROW = 10_000
_MISSING = {"", "na", "n/a", "#n/a", "none", "null", "-"}


def lines_in(text: str) -> Iterator[Line]:
    """With any usual separator. A row of empty cells is kept, as it may be a frame with nobody, unless none follows."""
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    longest = max(text[:200_000].splitlines()[:HEADER_WITHIN], key=len, default="")
    marks = (mark for mark in "\t;|," if 2 * longest.count(mark) > longest.count(","))  # a comma may be a decimal mark
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=next(marks, " "), skipinitialspace=True)
    blanks = 0
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if len(cells) > _LONGEST_ROW:
                raise InputError(f"line {reader.line_num} has more than {_LONGEST_ROW} columns")
            if not any(cells):
                blanks += len(cells) > 1
            elif not (cells[0].startswith("#") and len(cells) < 4):
                yield from ((reader.line_num - back, []) for back in range(blanks, 0, -1))
                yield reader.line_num, cells
                blanks = 0
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} is not CSV: {error}") from None


def numbers(cells: list[str], line: int) -> Array:
    """NaN where a cell is empty or says that there is no value."""
    try:
        return np.array(cells, float)
    except ValueError:
        return np.array([_number(cell, line) for cell in cells])


def _number(cell: str, line: int) -> float:
    try:
        return np.nan if cell.lower() in _MISSING else float(cell.replace(",", "."))
    except ValueError:
        raise InputError(f"line {line}: {cell[:40]!r} is not a number") from None
