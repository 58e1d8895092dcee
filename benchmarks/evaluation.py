"""Score and time `posewire evaluate` on our motion capture, written in VideoPose3D's Human3.6M layout.

    python benchmarks/evaluation.py accuracy FOLDER_OF_BVH... [--model NAME] [--cameras 1]
    python benchmarks/evaluation.py scale FOLDER_OF_BVH... [--frames 540000]

No Human3.6M data is involved: the cameras and the wider skeleton only resemble its own.
"""

import argparse
import importlib
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from posewire.evaluation.dataset import on_disk
from posewire.evaluation.h36m import TEST_SUBJECTS, TRAIN_SUBJECTS
from posewire.evaluation.options import Options
from posewire.evaluation.run import evaluate
from posewire_models.lifter import DEFAULT_MODEL
from posewire_protocol.arrays import Array

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
h36m = importlib.import_module("helpers.h36m")

TRAIN_TO_TEST = 2.9  # how many times more frames the other subjects have


def accuracy(files: list[Path], model: str, cameras: int) -> None:
    """Each folder of BVH files counts as one action."""
    rows = (("own", 0, False), ("like S9", 0, False), ("like S9", 4, False), ("like S9", 0, True))
    print("| Skeleton | 2D noise, px | Mode | MPJPE | P-MPJPE | N-MPJPE | MPJVE | PCK | AUC | Bone | Frames |")
    for name, noise_px, offline in rows:
        bones = None if name == "own" else h36m.S9_BONES
        takes = [
            h36m.Session("S9", f"{path.parent.name} {path.stem}", h36m.from_bvh(path, bones), noise_px, cameras)
            for path in files
        ]
        with tempfile.TemporaryDirectory() as folder:
            got = evaluate(on_disk(h36m.write_videopose3d(folder, takes)), Options(offline=offline), model)
        figures = (got.mpjpe_mm, got.p_mpjpe_mm, got.n_mpjpe_mm, got.mpjve_mm, got.pck_percent, got.auc_percent)
        cells = [f"{figure:.1f}" for figure in (*figures, got.bone_length_mm)]
        print(
            f"| {name}", noise_px, "offline" if offline else "live", *cells, f"{got.frames:,} |", sep=" | ", flush=True
        )


def scale(files: list[Path], model: str, frames: int) -> None:
    """Files as large as the real ones: they hold the training subjects too, which are read but not scored."""
    motion = np.concatenate([h36m.from_bvh(path, h36m.S9_BONES) for path in files[:40]]).astype(np.float32)
    rng = np.random.default_rng(0)

    def sessions(subjects: tuple[str, ...], total: float) -> list[object]:
        names = [(subject, action + end) for subject in subjects for action in h36m.ACTIONS for end in ("", " 1")]
        weights = rng.lognormal(0, 0.35, len(names))
        lengths = (total / 4 * weights / weights.sum()).round().astype(int)
        return [h36m.Session(*name, stretch(n), 2.0) for name, n in zip(names, lengths, strict=True)]

    def stretch(length: int) -> Array:
        return motion.take(rng.integers(len(motion)) + np.arange(length), 0, mode="wrap")

    with tempfile.TemporaryDirectory() as folder:
        takes = sessions(TEST_SUBJECTS, frames) + sessions(TRAIN_SUBJECTS, TRAIN_TO_TEST * frames)
        paths = h36m.write_videopose3d(folder, takes)
        out = Path(folder) / "result.json"
        del takes
        command = [sys.executable, "-m", "posewire", "evaluate", *paths, "--model", model, "-o", out]
        started = time.monotonic()
        peak = 0
        cpu_s = 0.0
        process = psutil.Popen(command)
        while process.poll() is None:
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
            cpu_s = sum(process.cpu_times()[:4])
            time.sleep(0.05)
        seconds = time.monotonic() - started
        megabytes = sum(path.stat().st_size for path in paths) / 1e6
        print(
            f"{json.loads(out.read_text())['frames']:,} frames from {megabytes:.0f} MB of files: {seconds:.1f} s, "
            f"{cpu_s:.1f} s of CPU, and {peak / 1e6:.0f} MB at the peak"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=("accuracy", "scale"))
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--cameras", type=int, choices=range(1, 5), default=1)
    parser.add_argument("--frames", type=int, default=540_000)
    asked = parser.parse_args()
    found = sorted(path for folder in asked.folders for path in folder.rglob("*.bvh"))
    if asked.action == "accuracy":
        accuracy(found, asked.model, asked.cameras)
    else:
        scale(found, asked.model, asked.frames)
