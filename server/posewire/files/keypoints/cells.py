"""CSV text to cells, and cells to numbers."""

import csv
import io
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

HEADER_WITHIN_LINES = 30
_SAMPLE_CHARACTERS = 200_000  # in which the separator is looked for
_MOST_COLUMNS = 10_000
_MOST_CELLS_IN_A_COMMENT = 3  # a longer line that starts with # is a header, as NumPy writes them
_MISSING = {"", "na", "n/a", "#n/a", "none", "null", "-"}


class TableLine(NamedTuple):
    number: int  # in the file, from 1
    cells: list[str]  # none, for a row of empty cells


def lines_in(text: str) -> Iterator[TableLine]:
    """With any usual separator. A row of empty cells is kept, as it may be a frame with nobody, unless none follows."""
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=_separator(text), skipinitialspace=True)
    empty_rows = 0
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if len(cells) > _MOST_COLUMNS:
                raise InputError(f"line {reader.line_num} has more than {_MOST_COLUMNS} columns")
            if not any(cells):
                empty_rows += len(cells) > 1
            elif not (cells[0].startswith("#") and len(cells) <= _MOST_CELLS_IN_A_COMMENT):
                yield from (TableLine(reader.line_num - back, []) for back in range(empty_rows, 0, -1))
                yield TableLine(reader.line_num, cells)
                empty_rows = 0
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} is not CSV: {error}") from None


def _separator(text: str) -> str:
    """Another mark wins over commas if it is half as common, since a comma may be a decimal mark."""
    longest = max(text[:_SAMPLE_CHARACTERS].splitlines()[:HEADER_WITHIN_LINES], key=len, default="")
    return next((mark for mark in "\t;|," if 2 * longest.count(mark) > longest.count(",")), " ")


def numbers(cells: list[str], line_number: int) -> Array:
    """NaN where a cell is empty or says that there is no value."""
    try:
        return np.array(cells, float)
    except ValueError:
        values = list(map(number_in, cells))
    if None in values:
        raise InputError(f"line {line_number}: {cells[values.index(None)][:40]!r} is not a number")
    return np.array(values)


def number_in(cell: str) -> float | None:
    """None for text."""
    try:
        return np.nan if cell.lower() in _MISSING else float(cell.replace(",", "."))
    except ValueError:
        return None
