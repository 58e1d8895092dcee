"""Tables and plots, as both studies write them."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from posewire_models.whole_files import first_bytes, replacing

_WIDTH_PX = 864
_HEIGHT_PX = 324
_DOTS_PER_INCH = 90
_PNG_HEADER_BYTES = 100  # they hold the picture's size, and the name of the program that drew it


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    """In Markdown, with one decimal for every float."""
    lines = [[f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row] for row in (header, *rows)]
    lines.insert(1, ["---"] * len(header))
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def holds_tables(path: Path) -> bool:
    """Whether a file has nothing but a study's tables, which set our figures beside the paper's."""
    lines = [line for line in path.read_bytes().splitlines() if line]
    return bool(lines) and b"| Paper" in lines[0] and all(line.startswith(b"| ") for line in lines)


@contextmanager
def plots(path: Path, titles: Sequence[str], x_label: str) -> Iterator[list[Axes]]:
    """A row of plots with one label under them all, saved when the block ends."""
    figure = Figure(figsize=(_WIDTH_PX / _DOTS_PER_INCH, _HEIGHT_PX / _DOTS_PER_INCH), layout="constrained")
    row = list(figure.subplots(1, len(titles), squeeze=False)[0])
    yield row
    for axes, title in zip(row, titles, strict=True):
        axes.set(title=title, xlabel=x_label)
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small")
    with replacing(path) as unfinished:
        figure.savefig(unfinished, dpi=_DOTS_PER_INCH)


def holds_plots(path: Path) -> bool:
    """Whether a file is a PNG that Matplotlib drew at exactly our size."""
    header = first_bytes(path, _PNG_HEADER_BYTES)
    return b"IHDR" + struct.pack(">II", _WIDTH_PX, _HEIGHT_PX) in header and b"Matplotlib" in header
