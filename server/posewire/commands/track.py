"""`posewire track`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer
from rich.progress import Progress

from posewire.commands import options
from posewire.commands.options import console
from posewire.files.clip import Clip
from posewire.files.devices import read_devices, synchronise
from posewire.files.motion import as_frames, to_bvh
from posewire.files.preview import CODECS, write_preview
from posewire.files.video import Video
from posewire.tracking.bulk import Recorded, track_clips, track_clips_offline
from posewire.tracking.pose import Pose
from posewire.tracking.tracker import Tracker
from posewire_models.detector import blazepose
from posewire_models.lifter import DEFAULT_MODEL
from posewire_models.whole_files import replacing
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

_MOST_CLIPS, _MOST_FRAMES = 48, 50_000  # that wait to be tracked side by side


class _Job(NamedTuple):
    path: Path
    target: Path
    source: Clip | Video
    tracker: Tracker
    recorded: Recorded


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
    preview: Annotated[Path | None, typer.Option(help="Also write a .webm or .mp4 showing the result.")] = None,
    detector_dir: options.DetectorDir = None,
) -> None:
    """Turn videos or keypoint files into BVH files."""
    targets = _targets(inputs, out)
    if preview:
        _check_preview(preview, inputs)
    new_tracker = partial(Tracker, model=model, focal_px=focal_px, height_m=height, detector_dir=detector_dir)
    new_tracker()  # refuse bad options once, not once an input
    worn = read_devices(devices) if devices else None
    waiting: list[_Job] = []
    written = 0
    for path, target in zip(inputs, targets, strict=True):
        is_slow = False
        with _reporting(path):
            source, tracker = options.open_input(path, focal_px, size, fps, layout), new_tracker()
            if isinstance(source, Video):
                blazepose.shared(detector_dir)  # any download shows its own progress first
                seen, is_slow = _observe(source, tracker), True
            else:
                seen = source.observations()
            waiting.append(_Job(path, target, source, tracker, synchronise(seen, *worn) if worn else Recorded(seen)))
        if is_slow or len(waiting) == _MOST_CLIPS or sum(len(job.recorded.seen) for job in waiting) > _MOST_FRAMES:
            written, waiting = written + _finish(waiting, offline, preview), []
    if written + _finish(waiting, offline, preview) < len(inputs):
        raise typer.Exit(1)


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    """One bad input does not stop the rest."""
    try:
        yield
    except InputError as error:
        console.print(f"Error: {path}: {error}", style="red")


def _progress() -> Progress:
    return Progress(console=console, transient=True, disable=not console.is_terminal)


def _observe(video: Video, tracker: Tracker) -> Array:
    with _progress() as progress:
        frames = progress.track(video, video.frame_count or None, description="Looking")
        return np.concatenate([tracker.observe_image(image, t) for t, image in frames])


def _finish(jobs: list[_Job], offline: bool, preview: Path | None) -> int:
    """Track and write these, and count those that are written."""
    if not jobs:
        return 0
    with _progress() as progress:
        task = progress.add_task("Tracking", total=sum(len(job.recorded.seen) for job in jobs))
        run = track_clips_offline if offline else track_clips
        results = run([job.tracker for job in jobs], [job.recorded for job in jobs], partial(progress.advance, task))
    written = 0
    for (path, target, source, _, recorded), poses in zip(jobs, results, strict=True):
        if len(recorded.device_times):  # until the headset's first sample, poses are not in its space
            first = next((frame for frame, pose in enumerate(poses) if pose.fused), len(poses))
            poses[:first] = [replace(pose, tracked=False) for pose in poses[:first]]
        with _reporting(path):
            if preview:
                _preview(preview, source, poses)
            _write(target, to_bvh(as_frames(poses)))
            written += 1
            found = sum(pose.seen for pose in poses)
            console.print(f"{target}: {poses[-1].t:.1f} s, with a person in {found} of {len(poses)} frames")
            if isinstance(source, Video) and len(poses) < 0.9 * source.frame_count - 2:
                note = f"lists {source.frame_count} frames but plays {len(poses)}, so it was trimmed or is cut off"
                console.print(f"Warning: {path} {note}", style="yellow")
    return written


def _targets(inputs: list[Path], out: str) -> list[Path]:
    place = Path(out)
    if not (place.is_dir() or out.endswith(("/", "\\")) or len(inputs) > 1):
        if place.is_file() and place.suffix.lower() != ".bvh" and place.stat().st_size:
            raise InputError(f"{place} exists and is not a .bvh file, so it will not be replaced")
        return [place]
    if not place.is_dir() and (place.exists() or place.suffix.lower() == ".bvh"):
        raise InputError(f"with several inputs, -o must name a folder, not {place}")
    owners: dict[str, Path] = {}
    for path in inputs:
        if (first := owners.setdefault(_stem(path).casefold(), path)) != path:
            raise InputError(f"{first} and {path} would both be written to {_stem(path)}.bvh; track them separately")
    return [place / f"{_stem(path)}.bvh" for path in inputs]


def _stem(path: Path) -> str:
    return path.resolve().name if path.is_dir() else path.stem


def _check_preview(preview: Path, inputs: list[Path]) -> None:
    if len(inputs) > 1:
        raise InputError("--preview takes one input at a time")
    if preview.suffix.lower() not in CODECS:
        raise InputError(f"--preview must end in {' or '.join(CODECS)}")
    if preview.exists() and inputs[0].exists() and preview.samefile(inputs[0]):
        raise InputError("--preview would replace the input; give it another name")


def _preview(path: Path, source: Clip | Video, poses: list[Pose]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(source, Video):
        write_preview(path, (image for _, image in source), poses)
    else:
        write_preview(path, repeat(np.full((*source.size[::-1], 3), 40, np.uint8)), poses)


def _write(path: Path, text: str) -> None:
    """All or nothing, so that a failure leaves an earlier result whole."""
    if path.exists() and not path.is_file():  # such as /dev/stdout
        path.write_text(text)
        return
    with replacing(path) as unfinished:
        unfinished.write_text(text, newline="\n")
