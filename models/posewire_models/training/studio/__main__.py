"""Render people, run BlazePose on them, and fit the imitation of it that training uses."""

import argparse
import zipfile
from pathlib import Path

import numpy as np
from rich.progress import track

from posewire_models.training.data import blazepose_errors, corpus, postures
from posewire_models.training.data.sampler import Sampler
from posewire_models.training.studio.fit import Shots, fit
from posewire_models.training.studio.shoot import Studio
from posewire_models.whole_files import check_replaceable, replacing

_SHOTS_A_POSTURE = 4


def main() -> None:
    parser = argparse.ArgumentParser("python -m posewire_models.training.studio", description=__doc__)
    parser.add_argument("motion", type=Path, help="a folder of humanoid BVH files")
    parser.add_argument("--shots", type=int, default=10_000, help="sequences to render, at about ten a second")
    parser.add_argument("--out", type=Path, default=blazepose_errors.FILE)
    asked = parser.parse_args()
    check_replaceable(asked.out, _holds_error_model, "an imitation of BlazePose")

    rng = np.random.default_rng(0)
    synthetic = [postures.synthesise(rng) for _ in range(1 + asked.shots // _SHOTS_A_POSTURE)]
    studio = Studio(Sampler(corpus.load(corpus.find_files(asked.motion)), synthetic))
    model = fit(Shots.joined([studio.shoot(rng) for _ in track(range(asked.shots), "Rendering")]))
    with replacing(asked.out) as unfinished, unfinished.open("wb") as file:
        np.savez(file, **{name: tensor.numpy().astype(np.float16) for name, tensor in model.state_dict().items()})


def _holds_error_model(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with np.load(path) as arrays:
        return "time_shares" in arrays


main()
