"""`posewire` with the detector in float, on its whole square, for every picture, to measure its shortcuts against."""

from pathlib import Path

from posewire.commands.main import main
from posewire_models.detector import blazepose, follower, store


def float_only(folder: Path | None = None) -> store.DetectorFiles:
    files = store.detector_files(folder)
    return files._replace(quick_landmarks=files.landmarks)


if __name__ == "__main__":
    vars(blazepose).update(detector_files=float_only)
    vars(follower).update(_SPARE=1, _CARRY_S=0)
    main()
