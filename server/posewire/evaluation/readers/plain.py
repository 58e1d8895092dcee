"""Files that are not Human3.6M's own: videos, the keypoint files that `track` reads, and 3D as a bare array."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from posewire.evaluation import h36m
from posewire.evaluation.options import Options
from posewire.evaluation.parts import Film, Footage, Note, Part, Source, Truth
from posewire.files.keypoints import read_keypoints
from posewire.files.keypoints.arrays import load_npy
from posewire.files.video import Video
from posewire.tracking.observation import in_pixels
from posewire.tracking.tracker import Tracker
from posewire_models.inputs import point_sources
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError
from posewire_protocol.layouts import LAYOUTS

_DETECTOR_LAYOUT = "blazepose33"


def read_video(source: Source, detector_dir: Path | None) -> Film:
    video = Video(source.path)

    def detect(advance: Callable[[int], None]) -> Footage:
        tracker, frames = Tracker(detector_dir=detector_dir), []
        for t, image in video:
            frames.append(tracker.observe_image(image, t))
            advance(1)
        seen, (ours, theirs) = np.concatenate(frames), point_sources(_DETECTOR_LAYOUT)
        rows = np.zeros((len(seen), len(LAYOUTS[_DETECTOR_LAYOUT]), 4), np.float32)
        rows[:, theirs] = np.dstack([in_pixels(seen, seen["points"]), seen["points"][..., 3]])[:, ours]
        width, height = map(int, seen["size"][0])
        return Footage(source.key, source.name, _DETECTOR_LAYOUT, rows, seen["t"], (width, height), may_run_on=True)

    return Film(source.key, source.name, video.frame_count, detect)


def read_clip(source: Source, options: Options) -> Iterator[Part]:
    """A file that is named after one of Human3.6M's cameras has that camera's size and rate, unless told otherwise."""
    key = source.key
    size = options.picture_size or h36m.CAMERA_SIZES.get(key.camera)
    fps = options.fps or (h36m.FPS if key.camera in h36m.CAMERAS else None)
    clip = read_keypoints(source.path, layout=options.layout, size=size, fps=fps, focal_px=options.focal_px)
    truth = None
    if clip.truth is not None:
        if re.search(rb"[\[,]\s*NaN\s*[\],]", source.path.read_bytes()):
            raise InputError("it holds NaN; give a missing keypoint confidence 0, and leave out frames without truth")
        truth = Truth(key, source.name, clip.layout, np.asarray(clip.truth, np.float32), "camera")
    yield Footage(key, source.name, clip.layout, clip.keypoints, clip.times, clip.size, clip.focal_px, truth=truth)
    yield from (Note(f"{source.label}: {note}") for note in clip.notes)


def open_array(source: Source) -> Array:
    if not (array := load_npy(source.path)).size:
        raise InputError(f"an .npy file must hold numbers, but this one is shaped {array.shape}")
    return array.astype(np.float32)


def read_array(source: Source, options: Options) -> Iterator[Part]:
    """3D is in metres, or else in millimetres: no body is 20 m across, nor under 20 mm."""
    joints = open_array(source)
    if _is_3d(joints):
        joints = joints[:, h36m.KEPT_OF_32] if joints.shape[1] == 32 else joints
        in_mm = np.median(np.ptp(joints, axis=1).max(1)) > 20
        yield Truth(source.key, source.name, None, joints / 1000 if in_mm else joints, "unknown")
    else:
        yield from read_clip(source, options)


def _is_3d(array: Array) -> bool:
    """Whether the third of each point's numbers is a coordinate rather than a confidence."""
    if array.ndim != 3 or array.shape[2] != 3:
        return False
    plane, third = np.nan_to_num(array[..., :2]), np.nan_to_num(array[..., 2])
    return not (third.min() >= 0 and (third.max() <= 1 or (third.max() <= 100 and plane.max() > 100)))
