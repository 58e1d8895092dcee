"""Videos, whose 2D comes from our own detector."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from posewire.evaluation.parts import DamagedTake, InputFile, Take2D, TakeVideo
from posewire.files.video import Video
from posewire.tracker import Tracker
from posewire.tracking.observation import Observations
from posewire_models.inputs import point_sources
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError
from posewire_protocol.layouts import LAYOUTS

_DETECTOR_LAYOUT = "blazepose33"


def read(source: InputFile, detector_dir: Path | None) -> TakeVideo:
    """Damage is reported only if the video turns out to be needed."""

    def detect(advance: Callable[[int], None]) -> Take2D:
        try:
            return _detect(source, detector_dir, advance)
        except InputError as error:
            raise DamagedTake(source, str(error)) from None

    frame_count = 0
    with suppress(InputError):
        frame_count = Video(source.path).frame_count
    return TakeVideo(source.key, source.name, frame_count, detect)


def _detect(source: InputFile, detector_dir: Path | None, advance: Callable[[int], None]) -> Take2D:
    video = Video(source.path)
    tracker = Tracker(detector_dir=detector_dir)
    frames = []
    for t, image in video:
        frames.append(tracker.observe_image(image, t))
        advance(1)
    if video.damage:  # with frames lacking, the rest would be scored against the wrong truth
        raise InputError(video.damage)

    observations = Observations.concatenate(frames)
    ours, theirs = point_sources(_DETECTOR_LAYOUT)
    rows = np.zeros((len(observations), len(LAYOUTS[_DETECTOR_LAYOUT]), 4), np.float32)
    depths = observations.points[..., 3]
    rows[:, theirs] = np.dstack([observations.in_pixels(observations.points), depths])[:, ours]
    rows, size = _in_one_picture(rows, observations.size)
    return Take2D(source.key, source.name, _DETECTOR_LAYOUT, rows, observations.t, size, may_run_on=True)


def _in_one_picture(rows: Array, sizes: Array) -> tuple[Array, tuple[int, int]]:
    """Keypoints (frames, points, *) from pictures of `sizes` (frames, 2), in one picture that holds them all.

    A take has one lens. When a phone is turned or changes resolution, its lens keeps its place in the middle of the
    picture, and its focal length as a fraction of the longer side.
    """
    scales = sizes[0].max() / sizes.max(1, keepdims=True)
    width, height = (sizes * scales).max(0).round().astype(int).tolist()
    margins = ((width, height) - sizes * scales) / 2
    moved = rows.copy()
    moved[..., :2] = rows[..., :2] * scales[:, None] + margins[:, None]
    return moved, (width, height)
