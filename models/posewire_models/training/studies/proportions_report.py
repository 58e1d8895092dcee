"""The sweep's tables and plot, with the paper's figures beside ours."""

from pathlib import Path

import numpy as np

from posewire_models.training.studies.figures import plots, table
from posewire_models.training.studies.proportions import ALPHAS, REACHES, SEEDS, FineTuning
from posewire_models.training.studies.results import StudyResult
from posewire_protocol.arrays import Array

PLOT_FILE = "proportions.png"
_MEASURES = {"mpjpe": "MPJPE", "p_mpjpe": "P-MPJPE", "penalised": "Penalised lengths", "bones": "All bones"}
# The paper's MPJPE and P-MPJPE on Human3.6M, from its Tables I and II.
_PAPER_ERRORS = {0: "44.3, 34.6", 80: "44.24, 34.62", 100: "44.24, 34.62", 200: "44.22, 34.61"}
_PAPER_ERRORS |= dict.fromkeys((1000, 5000, 10_000, 100_000), "44.20, 34.60")


def report(results: dict[str, StudyResult], out: Path) -> str:
    """Write the plot to `out`, and return the tables."""
    errors = {reach: _errors(results, reach) for reach in REACHES}
    with plots(out / PLOT_FILE, [f"Change in error at the {reach} (mm)" for reach in REACHES], "alpha") as row:
        for axes, at_reach in zip(row, errors.values(), strict=True):
            for title, changes in zip(_MEASURES.values(), (at_reach - at_reach[0]).transpose(2, 0, 1), strict=True):
                axes.errorbar(ALPHAS, changes.mean(1), changes.std(1, ddof=1), marker="o", capsize=2, label=title)
            axes.set_xscale("symlog", linthresh=1)
            axes.set_xlim(left=-0.2)
    return "\n".join(_table(reach, at_reach) for reach, at_reach in errors.items())


def _errors(results: dict[str, StudyResult], reach: str) -> Array:
    """(alphas, seeds, measures)."""
    runs = ([results[str(FineTuning(seed, reach, alpha))] for seed in SEEDS] for alpha in ALPHAS)
    return np.array([[[run[name] for name in _MEASURES] for run in seeds] for seeds in runs])


def _table(reach: str, errors: Array) -> str:
    """The first row is the error without the penalty. The others are changes from it, taken seed by seed."""
    rows = []
    for alpha, at_alpha in zip(ALPHAS, errors, strict=True):
        values = at_alpha - errors[0] if alpha else at_alpha
        sign = "+" if alpha else ""
        cells = (f"{seeds.mean():{sign}.2f} ± {seeds.std(ddof=1):.2f}" for seeds in values.T)
        rows.append([f"{alpha:,}", *cells, _PAPER_ERRORS.get(alpha, "")])
    return table([f"alpha, at the {reach}", *_MEASURES.values(), "Paper's MPJPE, P-MPJPE"], rows)
