"""Score Posewire on real videos with 3D truth, beside MediaPipe 0.10.21 on the same frames.

    python benchmarks/accuracy.py FOLDER [--only VARIANT...] [--shifts N] [--no-mirror] [--each-clip]

FOLDER holds videos, each with a NAME.truth.npz beside it; docs/accuracy.md has the format. One small change to a video
can decide whether a detector goes wrong, so each is tracked from several starting frames, as it is and mirrored. A run
is all the clips under one such change. The table has the mean of the runs, and the standard deviation between them.

MediaPipe is installed into an environment of its own the first time, which needs Python 3.11 or 3.12. Its landmarks are
kept in Posewire's cache folder.
"""

import argparse
import hashlib
import itertools
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

import peer_tracking
from posewire import Tracker
from posewire.files.motion import Motion
from posewire.files.video import Video
from posewire.tracking.clips import ObservedClip, track_clips
from posewire.tracking.observation import Observations
from posewire.tracking.offline import track_clips_offline
from posewire.tracking.person import Stages
from posewire.tracking.pose import Pose
from posewire_models.detector.default import default_detector
from posewire_models.detector.settings import DetectorSettings
from posewire_models.detector.store import cache_dir
from posewire_models.lifter import DEFAULT_MODEL
from posewire_models.whole_files import replacing
from posewire_protocol import skeleton
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError
from posewire_protocol.rotations import matrix_from_xyzw
from scoring import JOINTS, Scores, Trajectory, score

_TRUTH_SUFFIX = ".truth.npz"
_SCORED_BONES = ("UpperArm", "LowerArm", "Hand", "UpperLeg", "LowerLeg", "Foot")  # they start at `scoring.PARTS`
_SCORED_JOINTS = [joint for bone in _SCORED_BONES for joint in skeleton.pair(bone)]


@dataclass(frozen=True)
class Observing:
    """The settings that observations depend on. Variants with equal ones share a pass of the detector."""

    detector: DetectorSettings = field(default_factory=DetectorSettings)
    knows_focal_length: bool = True


@dataclass(frozen=True)
class Variant:
    """One way to set Posewire up."""

    observing: Observing = field(default_factory=Observing)
    model: str = DEFAULT_MODEL
    stages: Stages = field(default_factory=Stages)
    is_offline: bool = False

    def new_tracker(self, true_focal_px: float) -> Tracker:
        return Tracker(
            model=self.model,
            focal_px=true_focal_px if self.observing.knows_focal_length else None,
            detector=default_detector(self.observing.detector),
            stages=self.stages,
        )


_LIFTING_ONLY = Stages(rotation_filter=False, grounding=False)
_NO_SHORTCUTS = DetectorSettings(optical_flow=False, narrow_crop=False, eight_bits=False)
PEER = "mediapipe"
VARIANTS = {
    "default": Variant(),
    "offline": Variant(is_offline=True),
    "no-focal": Variant(Observing(knows_focal_length=False)),
    "no-shortcuts": Variant(Observing(_NO_SHORTCUTS)),
    "ensemble": Variant(model="ensemble"),
    "refiner-alone": Variant(stages=_LIFTING_ONLY),
    "ensemble-alone": Variant(model="ensemble", stages=_LIFTING_ONLY),
}


class Case(NamedTuple):
    video: Path
    truth: Trajectory
    focal_px: float


class Run(NamedTuple):
    """A change to every clip that ought not to matter."""

    is_mirrored: bool
    skipped_frames: int

    def frames(self, case: Case) -> Iterator[tuple[float, Array]]:
        for t, image in itertools.islice(Video(case.video), self.skipped_frames, None):
            yield t, cv2.flip(image, 1) if self.is_mirrored else image

    def truth(self, case: Case) -> Trajectory:
        return case.truth.mirrored() if self.is_mirrored else case.truth


class Outcome(NamedTuple):
    """Of one variant on one clip in one run."""

    found_pct: float  # of the frames
    scores: Scores | None  # None if nobody was found in any


def read_cases(folder: Path) -> list[Case]:
    cases = []
    for path in sorted(folder.glob(f"*{_TRUTH_SUFFIX}")):
        name = path.name.removesuffix(_TRUTH_SUFFIX)
        videos = [video for video in folder.iterdir() if video.stem == name]
        if len(videos) != 1:
            raise InputError(f"{path} needs one video beside it, such as {name}.mp4, and has {len(videos)}")
        with np.load(path) as truth:
            if not {"time", "joints", "focal_px"} <= set(truth):
                raise InputError(f"{path} needs the arrays time, joints and focal_px")
            if truth["joints"].shape != (len(truth["time"]), len(JOINTS), 3):
                raise InputError(f"{path}: joints must have the shape (times, {len(JOINTS)}, 3)")
            cases.append(Case(videos[0], Trajectory(truth["time"], truth["joints"]), float(truth["focal_px"])))
    if not cases:
        raise InputError(f"{folder} has no NAME{_TRUTH_SUFFIX}")
    return cases


def measure_ours(case: Case, run: Run, variants: dict[str, Variant]) -> dict[str, Outcome]:
    observers = {variant.observing: variant.new_tracker(case.focal_px) for variant in variants.values()}
    observed: dict[Observing, list[Observations]] = defaultdict(list)
    for t, image in run.frames(case):
        for observing, tracker in observers.items():
            observed[observing].append(tracker.observe_image(image, t))

    outcomes = {}
    for name, variant in variants.items():
        clip = ObservedClip(Observations.concatenate(deepcopy(observed[variant.observing])))
        track = track_clips_offline if variant.is_offline else track_clips
        (poses,) = track([variant.new_tracker(case.focal_px).person], [clip])
        found_pct = 100 * float(np.mean([pose.seen for pose in poses]))
        scores = score(_as_written(poses), run.truth(case), has_floor=variant.stages.grounding) if found_pct else None
        outcomes[name] = Outcome(found_pct, scores)
    return outcomes


def _as_written(poses: Sequence[Pose]) -> Trajectory:
    """The joints in the file that `posewire track` would write."""
    motion = Motion.from_poses(poses)
    rotations = skeleton.world_from_local(matrix_from_xyzw(motion.rotations))
    joints = motion.root[:, None] + skeleton.positions(rotations, motion.offsets)
    times = poses[0].t + motion.frame_time_s * np.arange(len(joints))
    return Trajectory(times, joints[:, _SCORED_JOINTS])


def measure_peer(case: Case, run: Run) -> Outcome:
    digest = hashlib.sha256(case.video.read_bytes() + repr(run).encode()).hexdigest()
    kept = cache_dir() / "mediapipe-0.10.21-landmarks" / f"{digest}.npz"
    if not kept.exists():
        times, landmarks = peer_tracking.find_landmarks(run.frames(case))
        with replacing(kept) as unfinished, unfinished.open("wb") as file:
            np.savez(file, times=times, landmarks=landmarks)
    with np.load(kept) as stored:
        found_pct = 100 * peer_tracking.is_found(stored["landmarks"]).mean()
        if not found_pct:
            return Outcome(0, None)
        result = peer_tracking.trajectory(stored["times"], stored["landmarks"], case.focal_px)
    return Outcome(found_pct, score(result, run.truth(case), has_floor=False))


def measure(cases: list[Case], runs: list[Run], names: list[str]) -> dict[str, list[list[Outcome]]]:
    """Each variant's outcomes, by run and then by clip."""
    variants = {name: VARIANTS[name] for name in names if name != PEER}
    outcomes: dict[str, list[list[Outcome]]] = {name: [[] for _ in runs] for name in names}
    for (number, run), case in itertools.product(enumerate(runs), cases):
        print(f"Run {number + 1} of {len(runs)}: {case.video.name}", file=sys.stderr)
        measured = measure_ours(case, run, variants) if variants else {}
        if PEER in names:
            measured[PEER] = measure_peer(case, run)
        for name, outcome in measured.items():
            outcomes[name][number].append(outcome)
    return outcomes


def table_row(label: str, runs: list[list[Outcome]]) -> list[str]:
    """A clip in which nobody was found counts as failed, and is in no figure but `found_pct`."""
    missing = [np.nan] * len(Scores._fields)
    figures = np.array([[(*(clip.scores or missing), clip.found_pct) for clip in run] for run in runs])
    run_means = np.ma.masked_invalid(figures).mean(1)
    failed = sum(clip.scores is None for run in runs for clip in run)
    return [label, *(_mean_and_spread(column.compressed()) for column in run_means.T), str(failed)]


def _mean_and_spread(values: Array) -> str:
    if len(values) < 2:
        return f"{values[0]:.1f}" if len(values) else "none"
    return f"{values.mean():.1f} ± {values.std(ddof=1):.1f}"


def print_table(rows: list[list[str]]) -> None:
    """In Markdown."""
    header = ["", *Scores._fields, "found_pct", "failed"]
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, ["-" * width for width in widths], *rows):
        print("|", " | ".join(map(str.ljust, row, widths)), "|")


def main() -> None:
    names = [PEER, *VARIANTS]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="VARIANT", help=", ".join(names))
    parser.add_argument("--shifts", type=int, default=3, metavar="N", help="start on each of the first N frames (3)")
    parser.add_argument("--no-mirror", action="store_true", help="leave the mirrored runs out")
    parser.add_argument("--each-clip", action="store_true", help="add a row for each clip")
    arguments = parser.parse_args()
    if arguments.shifts < 1:
        parser.error("--shifts must be at least 1")

    mirrorings = (False,) if arguments.no_mirror else (False, True)
    runs = [Run(is_mirrored, skipped) for is_mirrored in mirrorings for skipped in range(arguments.shifts)]
    try:
        cases = read_cases(arguments.folder)
        outcomes = measure(cases, runs, arguments.only)
    except InputError as error:
        raise SystemExit(f"Error: {error}") from None

    rows = [table_row(name, by_run) for name, by_run in outcomes.items()]
    if arguments.each_clip:
        for (name, by_run), (index, case) in itertools.product(outcomes.items(), enumerate(cases)):
            rows.append(table_row(f"{name}, {case.video.stem}", [[run[index]] for run in by_run]))
    print_table(rows)


if __name__ == "__main__":
    main()
