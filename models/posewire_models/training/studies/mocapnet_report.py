"""The MocapNET study's tables and plots, with the paper's figures beside ours."""

from pathlib import Path

import numpy as np

from posewire_models.training.studies.figures import plots, table
from posewire_models.training.studies.ledger import Result
from posewire_models.training.studies.mocapnet import FULL_SVD, NO_PCA, SETTINGS, Setting

# From the paper's Tables 1 and 2, in the order of SETTINGS: the error after Procrustes alignment in millimetres, and
# that of the root's X in centimetres, which it gives for the first nineteen.
_THEIR_MM: tuple[float, ...]
_THEIR_MM = (86.3, 85.8, 83.9, 81.8, 82.9, 80.1, 86.2, 82.6, 88.4, 84.7, 91.3, 83.6, 103.2, 100.8, 100.8, 100.9, 89.0)
_THEIR_MM += (91.9, 89.0, 112.4, 126.3, 137.7, 141.9, 155.6, 153.4)
_THEIR_X_CM: tuple[float, ...]
_THEIR_X_CM = (158.2, 154.9, 152.9, 147.0, 139.3, 132.2, 130.0, 119.7, 37.6, 31.1, 19.3, 15.8, 18.7, 14.6, 16.8, 13.1)
_THEIR_X_CM += (20.3, 15.9, 15.0)
_THEIRS = dict(zip(SETTINGS, _THEIR_MM, strict=True)), dict(zip(SETTINGS, _THEIR_X_CM, strict=False))
_THEIR_VARIANCE = {20: "95", 50: "98", 80: "99.8", 210: "99.9999"}  # per cent


def report(results: dict[str, Result], out: Path) -> str:
    """Write the plots to `out`, and return the tables."""
    ours = (
        {setting: results[str(setting)]["mean_mm"] for setting in SETTINGS},
        {setting: results[str(setting)]["root_cm"][0] for setting in SETTINGS},
    )
    _plot_scree(results["scree"], out / "mocapnet-scree.png")
    _plot_errors(ours, out / "mocapnet-error.png")
    kept = {name: 100 * np.cumsum(results["scree"][name]) for name in ("upper", "lower")}
    scree = table(
        ["Dimensions", "Variance kept, upper body (%)", "Lower body (%)", "Paper (%)"],
        ([size, *(f"{own[size - 1]:.4f}" for own in kept.values()), text] for size, text in _THEIR_VARIANCE.items()),
    )
    rows = (
        [s.method, s.dimensions, f"{s.thousands}K", ours[0][s], _THEIRS[0][s], ours[1][s], _THEIRS[1].get(s, "")]
        for s in SETTINGS
    )
    header = ["Reduction", "Dimensions", "Encoder", "Pose (mm)", "Paper", "Root's X (cm)", "Paper"]
    return f"{scree}\n{table(header, rows)}"


def _plot_scree(scree: Result, path: Path) -> None:
    with plots(path, ["Share of the variance", "Share that is left out"], "PCA dimensions") as (each, left):
        for name, shares in scree.items():
            sizes = np.arange(1, len(shares) + 1)
            each.semilogy(sizes, shares, label=name)
            left.semilogy(sizes, np.cumsum(shares[::-1])[::-1] - shares, label=name)
        left.semilogy(
            list(_THEIR_VARIANCE), [1 - float(x) / 100 for x in _THEIR_VARIANCE.values()], "kx", label="paper"
        )
        for axes in (each, left):
            axes.set_ylim(1e-8, 1)


def _plot_errors(ours: tuple[dict[Setting, float], ...], path: Path) -> None:
    with plots(path, ["Pose error after alignment (mm)", "Error of the root's X (cm)"], "Input dimensions") as row:
        for axes, own, theirs in zip(row, ours, _THEIRS, strict=True):
            for colour, thousands in (("C0", 32), ("C1", 105)):
                line = [s for s in SETTINGS if s.method in (FULL_SVD, NO_PCA) and s.thousands == thousands]
                for who, errors, style in (("ours", own, "o-"), ("paper", theirs, "x--")):
                    sizes, values = [s.dimensions for s in line], [errors[s] for s in line]
                    axes.plot(sizes, values, style, color=colour, label=f"{thousands}K, {who}")
