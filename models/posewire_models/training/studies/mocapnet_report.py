"""The MocapNET study's tables and plots, with the paper's figures beside ours."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from posewire_models.training.studies.figures import plots, table
from posewire_models.training.studies.mocapnet import FULL_SVD, NO_PCA, SETTINGS, Reduction
from posewire_models.training.studies.results import StudyResult

SCREE_FILE = "mocapnet-scree.png"
ERROR_FILE = "mocapnet-error.png"


class _Errors(NamedTuple):
    pose_mm: float  # after Procrustes alignment
    root_x_cm: float | None = None


# From the paper's Tables 1 and 2, by method, dimensions and thousands of parameters.
_PAPER_ERRORS = {
    Reduction(FULL_SVD, 15, 32): _Errors(86.3, 158.2),
    Reduction(FULL_SVD, 15, 105): _Errors(85.8, 154.9),
    Reduction(FULL_SVD, 30, 32): _Errors(83.9, 152.9),
    Reduction(FULL_SVD, 30, 105): _Errors(81.8, 147.0),
    Reduction(FULL_SVD, 60, 32): _Errors(82.9, 139.3),
    Reduction(FULL_SVD, 60, 105): _Errors(80.1, 132.2),
    Reduction(FULL_SVD, 90, 32): _Errors(86.2, 130.0),
    Reduction(FULL_SVD, 90, 105): _Errors(82.6, 119.7),
    Reduction(FULL_SVD, 120, 32): _Errors(88.4, 37.6),
    Reduction(FULL_SVD, 120, 105): _Errors(84.7, 31.1),
    Reduction(FULL_SVD, 150, 32): _Errors(91.3, 19.3),
    Reduction(FULL_SVD, 150, 105): _Errors(83.6, 15.8),
    Reduction(FULL_SVD, 180, 32): _Errors(103.2, 18.7),
    Reduction(FULL_SVD, 180, 105): _Errors(100.8, 14.6),
    Reduction(FULL_SVD, 210, 32): _Errors(100.8, 16.8),
    Reduction(FULL_SVD, 210, 105): _Errors(100.9, 13.1),
    Reduction(NO_PCA, 323, 32): _Errors(89.0, 20.3),
    Reduction(NO_PCA, 323, 105): _Errors(91.9, 15.9),
    Reduction(NO_PCA, 323, 153): _Errors(89.0, 15.0),
    Reduction("randomised PCA", 150, 105): _Errors(112.4),
    Reduction("randomised PCA", 210, 105): _Errors(126.3),
    Reduction("FastICA", 150, 105): _Errors(137.7),
    Reduction("FastICA", 210, 105): _Errors(141.9),
    Reduction("factor analysis", 150, 105): _Errors(155.6),
    Reduction("factor analysis", 210, 105): _Errors(153.4),
}
_PAPER_VARIANCE_KEPT = {20: "95", 50: "98", 80: "99.8", 210: "99.9999"}  # per cent, by dimensions


def report(results: dict[str, StudyResult], out: Path) -> str:
    """Write the plots to `out`, and return the tables."""
    errors = {s: _Errors(results[str(s)]["mean_mm"], results[str(s)]["root_cm"][0]) for s in SETTINGS}
    _plot_scree(results["scree"], out / SCREE_FILE)
    _plot_errors(errors, out / ERROR_FILE)
    return f"{_scree_table(results['scree'])}\n{_error_table(errors)}"


def _scree_table(scree: StudyResult) -> str:
    upper, lower = (100 * np.cumsum(scree[name]) for name in ("upper", "lower"))
    rows = [
        [size, f"{upper[size - 1]:.4f}", f"{lower[size - 1]:.4f}", paper]
        for size, paper in _PAPER_VARIANCE_KEPT.items()
    ]
    return table(["Dimensions", "Variance kept, upper body (%)", "Lower body (%)", "Paper (%)"], rows)


def _error_table(errors: dict[Reduction, _Errors]) -> str:
    rows = []
    for setting, ours in errors.items():
        paper = _PAPER_ERRORS[setting]
        figures = [ours.pose_mm, paper.pose_mm, ours.root_x_cm, paper.root_x_cm or ""]
        rows.append([setting.method, setting.dimensions, f"{setting.thousands}K", *figures])
    return table(["Reduction", "Dimensions", "Encoder", "Pose (mm)", "Paper", "Root's X (cm)", "Paper"], rows)


def _plot_scree(scree: StudyResult, path: Path) -> None:
    with plots(path, ["Share of the variance", "Share that is left out"], "PCA dimensions") as (each, left_out):
        for name, fractions in scree.items():
            sizes = np.arange(1, len(fractions) + 1)
            each.semilogy(sizes, fractions, label=name)
            left_out.semilogy(sizes, np.cumsum(fractions[::-1])[::-1] - fractions, label=name)
        paper = [1 - float(per_cent) / 100 for per_cent in _PAPER_VARIANCE_KEPT.values()]
        left_out.semilogy(list(_PAPER_VARIANCE_KEPT), paper, "kx", label="paper")
        for axes in (each, left_out):
            axes.set_ylim(1e-8, 1)


def _plot_errors(ours: dict[Reduction, _Errors], path: Path) -> None:
    with plots(path, ["Pose error after alignment (mm)", "Error of the root's X (cm)"], "Input dimensions") as row:
        for axes, measure in zip(row, _Errors._fields, strict=True):
            for colour, thousands in (("C0", 32), ("C1", 105)):
                settings = [s for s in SETTINGS if s.method in (FULL_SVD, NO_PCA) and s.thousands == thousands]
                sizes = [setting.dimensions for setting in settings]
                for whose, errors, style in (("ours", ours, "o-"), ("paper", _PAPER_ERRORS, "x--")):
                    values = [getattr(errors[setting], measure) for setting in settings]
                    axes.plot(sizes, values, style, color=colour, label=f"{thousands}K, {whose}")
