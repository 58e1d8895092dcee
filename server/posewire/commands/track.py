"""`posewire track`."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from posewire.commands import options
from posewire.commands.options import console, progress_bar, warn_of_damage
from posewire.files import writers
from posewire.files.clip import KeypointClip
from posewire.files.devices import read_devices
from posewire.files.gap_report import describe_gaps
from posewire.files.motion import Motion
from posewire.files.preview import check_preview_target, write_preview
from posewire.files.video import Video
from posewire.tracker import MOST_CAMERAS, Tracker
from posewire.tracking.clips import ObservedClip, track_clips
from posewire.tracking.observation import Observations
from posewire.tracking.offline import track_clips_offline
from posewire.tracking.person import Stages
from posewire.tracking.pose import Pose
from posewire.tracking.synchronisation import synchronise
from posewire.tracking.views.takes import track_take
from posewire_models.detector.default import load_networks
from posewire_models.detector.settings import DetectorSettings
from posewire_models.lifter import DEFAULT_MODEL
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

# Keypoint files wait to be tracked side by side, until there are this many or they hold this many frames.
_MOST_BATCHED_INPUTS = 48
_MOST_BATCHED_FRAMES = 50_000
_BLANK_GREY = 40  # behind the points in a keypoint file's preview


@dataclass(frozen=True)
class _Job:
    """An input that has been read, and waits to be tracked."""

    path: Path
    target: Path
    source: KeypointClip | Video
    tracker: Tracker
    clip: ObservedClip


def track(
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT...", help="Videos, or keypoint files.")],
    out: Annotated[str, typer.Option("--out", "-o", help="The BVH file, or a folder for one file an input.")],
    focal_px: options.FocalPx = None,
    height: options.Height = None,
    size: options.Size = None,
    fps: options.Fps = None,
    layout: options.Layout = None,
    devices: Annotated[Path | None, typer.Option(help="A headset's recording of the same take, as JSON.")] = None,
    model: options.Model = DEFAULT_MODEL,
    offline: Annotated[bool, typer.Option("--offline", help="Use later frames too: smoother and closer.")] = False,
    views: Annotated[bool, typer.Option("--views", help="The inputs are one take from several cameras.")] = False,
    preview: Annotated[Path | None, typer.Option(help="Also write a .webm or .mp4 showing the result.")] = None,
    detector_dir: options.DetectorDir = None,
) -> None:
    """Turn videos or keypoint files into BVH files."""
    if views and len(inputs) > MOST_CAMERAS:
        raise InputError(f"--views takes at most {MOST_CAMERAS} inputs, not {len(inputs)}")
    takes = inputs[:1] if views else inputs  # each is named after its first input
    targets = _targets(takes, out)
    if preview:
        _check_preview(preview, takes, inputs)
    new_tracker = partial(
        Tracker,
        model=model,
        focal_px=focal_px,
        height_m=height,
        detector_dir=detector_dir,
        stages=Stages(gap_blending=False),
    )
    new_tracker()  # refuse bad options once, not once an input
    headset = read_devices(devices) if devices else None

    def read(path: Path, worn: tuple[Array, Array] | None) -> tuple[KeypointClip | Video, Observations]:
        source = options.open_input(path, focal_px, size, fps, layout)
        if not isinstance(source, Video):
            return source, source.observations()
        load_networks(DetectorSettings(folder=detector_dir))  # any download shows its own progress first
        return source, _observe(source, new_tracker(), worn)

    def jobs() -> Iterator[_Job]:
        for path, target in zip(takes, targets, strict=True):
            with _reporting(path):
                writers.check_motion_target(target)
                source, observations = read(path, headset)
                clip = synchronise(observations, *headset) if headset else ObservedClip(observations)
                yield _Job(path, target, source, new_tracker(), clip)

    if views and len(inputs) > 1:
        first = list(jobs())
        others = []
        for path in inputs[1:]:
            with _reporting(path):
                others.append(read(path, None)[1])
        if len(first) + len(others) < len(inputs):
            raise typer.Exit(1)
        _write(first[0], _track_views(first[0], others, inputs, offline), preview)
        return

    written = 0
    for batch in _batches(jobs()):
        for job, poses in zip(batch, _track(batch, offline), strict=True):
            with _reporting(job.path):
                _write(job, poses, preview)
                written += 1
    if written < len(takes):
        raise typer.Exit(1)


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    """One bad input does not stop the rest."""
    try:
        yield
    except (InputError, OSError) as error:
        console.print(f"Error: {path}: {error}", style="red")


def _observe(video: Video, tracker: Tracker, headset: tuple[Array, Array] | None) -> Observations:
    """`tracker` is only for detecting. It is given the devices, so that its detector follows their wearer."""
    samples = deque(zip(*headset, strict=True) if headset else ())
    observations = []
    with progress_bar() as progress:
        for t, image in progress.track(video, video.frame_count or None, description="Detecting"):
            while samples and samples[0][0] <= t:
                tracker.add_checked_devices(*samples.popleft())
            observations.append(tracker.observe_image(image, t))
    warn_of_damage(video)
    return Observations.concatenate(observations)


def _batches(jobs: Iterable[_Job]) -> Iterator[list[_Job]]:
    """A video ends its batch: it took long to read, so its result is written at once."""
    batch: list[_Job] = []
    for job in jobs:
        batch.append(job)
        is_full = len(batch) == _MOST_BATCHED_INPUTS or _frame_count(batch) > _MOST_BATCHED_FRAMES
        if is_full or isinstance(job.source, Video):
            yield batch
            batch = []
    if batch:
        yield batch


def _frame_count(batch: list[_Job]) -> int:
    return sum(len(job.clip.observations) for job in batch)


def _track(batch: list[_Job], offline: bool) -> list[list[Pose]]:
    """Each job's poses."""
    run = track_clips_offline if offline else track_clips
    with progress_bar() as progress:
        advance = partial(progress.advance, progress.add_task("Tracking", total=_frame_count(batch)))
        return run([job.tracker.person for job in batch], [job.clip for job in batch], advance)


def _track_views(first: _Job, others: list[Observations], paths: list[Path], offline: bool) -> list[Pose]:
    names = [str(path) for path in paths]
    with progress_bar() as progress:
        advance = partial(progress.advance, progress.add_task("Tracking", total=len(first.clip.observations)))
        return track_take(first.tracker.person, first.clip, others, names, is_offline=offline, on_progress=advance)


def _write(job: _Job, poses: list[Pose], preview: Path | None) -> None:
    if job.clip.has_devices:  # until the headset's first sample, poses are not in its space
        first_fused = next((frame for frame, pose in enumerate(poses) if pose.fused), len(poses))
        poses = [replace(pose, tracked=False) for pose in poses[:first_fused]] + poses[first_fused:]
    writers.write_motion(job.target, Motion.from_poses(poses))
    found = sum(pose.seen for pose in poses)
    console.print(f"{job.target}: {poses[-1].t:.1f} s, with a person in {found} of {len(poses)} frames")
    if gaps := describe_gaps(poses):
        console.print(f"  Nobody from {gaps}")
    if preview:
        write_preview(preview, _pictures(job.source), poses)


def _pictures(source: KeypointClip | Video) -> Iterable[Array]:
    if isinstance(source, Video):
        return (image for _, image in source)
    width, height = source.size
    return repeat(np.full((height, width, 3), _BLANK_GREY, np.uint8))


def _targets(inputs: list[Path], out: str) -> list[Path]:
    """The file that each input is written to."""
    place = Path(out)
    is_folder = place.is_dir() or out.endswith(("/", "\\"))
    if not is_folder and len(inputs) == 1:
        writers.check_motion_target(place)
        return [place]
    is_named_like_a_file = not is_folder and place.suffix[1:].isalpha()
    if is_named_like_a_file or place.is_file():
        raise InputError(f"with several inputs, -o must name a folder, not {place}; a new folder's name may end in /")

    targets = [place / f"{_stem(path)}{writers.DEFAULT_SUFFIX}" for path in inputs]
    input_by_name: dict[str, Path] = {}  # in one letter case, as on Windows and macOS
    for path, target in zip(inputs, targets, strict=True):
        if (earlier := input_by_name.setdefault(target.name.casefold(), path)) != path:
            raise InputError(f"{earlier} and {path} would both be written to {target.name}; track them separately")
    return targets


def _stem(path: Path) -> str:
    return path.resolve().name if path.is_dir() else path.stem


def _check_preview(preview: Path, takes: list[Path], inputs: list[Path]) -> None:
    if len(takes) > 1:
        raise InputError("--preview takes one input at a time")
    if preview.exists() and any(path.exists() and preview.samefile(path) for path in inputs):
        raise InputError("--preview would replace the input; give it another name")
    check_preview_target(preview)
