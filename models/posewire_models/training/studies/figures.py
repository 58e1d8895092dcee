"""Tables and plots, as both studies write them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from posewire_models.whole_files import replacing


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    """In Markdown, with one decimal for every float."""
    lines = [[f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row] for row in (header, *rows)]
    lines.insert(1, ["---"] * len(header))
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


@contextmanager
def plots(path: Path, titles: Sequence[str], across: str) -> Iterator[list[Axes]]:
    """A row of plots with one label under them all, saved when the block ends."""
    figure = Figure(figsize=(4.8 * len(titles), 3.6), layout="constrained")
    row = list(figure.subplots(1, len(titles), squeeze=False)[0])
    yield row
    for axes, title in zip(row, titles, strict=True):
        axes.set(title=title, xlabel=across)
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small")
    with replacing(path) as file:
        figure.savefig(file, dpi=90)
