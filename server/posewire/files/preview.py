"""A preview: a video of the 2D points on the input, beside the 3D figure on its floor."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np

from posewire.files.drawing import PANEL_PX, draw_figure, draw_keypoints
from posewire.files.frame_rates import USUAL_FPS
from posewire.files.video import open_container
from posewire.tracking.pose import Pose
from posewire_models.whole_files import check_replaceable, replacing
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError


@dataclass(frozen=True)
class _Encoder:
    codec: str
    options: dict[str, str]


# By suffix: what browsers and stock players open, set for speed.
_ENCODERS = {
    ".webm": _Encoder("libvpx", {"deadline": "realtime", "cpu-used": "8", "b": "2M"}),
    ".mp4": _Encoder("h264", {"preset": "veryfast"}),
}
_TITLE = "Posewire preview"  # in the file's metadata, where it tells an earlier preview from footage
_HIGHEST_FPS = 60
_RATE_DENOMINATOR = 1001  # large enough for 29.97
_VIEW_FOLLOWING = 0.1  # of the way to the body that the 3D view moves in each frame


def check_preview_target(path: Path) -> None:
    """Refuse a format that we do not write, and a file that is not an earlier preview."""
    if path.suffix.lower() not in _ENCODERS:
        raise InputError(f"--preview must end in {' or '.join(_ENCODERS)}")
    check_replaceable(path, _is_preview, "a preview that Posewire wrote")


def _is_preview(path: Path) -> bool:
    try:
        with open_container(path) as container:
            return container.metadata.get("title") == _TITLE
    except InputError:
        return False


def write_preview(path: Path, pictures: Iterable[Array], poses: Sequence[Pose]) -> None:
    """From one picture for each pose. All or nothing, so that a failure leaves an earlier preview whole."""
    import av  # not at the top, for the reason in `video.py`

    check_preview_target(path)
    encoder = _ENCODERS[path.suffix.lower()]
    mean_fps = (len(poses) - 1) / (poses[-1].t - poses[0].t) if len(poses) > 1 else USUAL_FPS
    fps = Fraction(min(mean_fps, _HIGHEST_FPS)).limit_denominator(_RATE_DENOMINATOR)
    with replacing(path) as unfinished, av.open(str(unfinished), "w", format=path.suffix[1:].lower()) as container:
        container.metadata["title"] = _TITLE
        stream = container.add_stream(encoder.codec, fps, encoder.options, width=2 * PANEL_PX, height=PANEL_PX)
        assert isinstance(stream, av.VideoStream)
        for image in _images(pictures, poses, float(fps)):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
        container.mux(stream.encode(None))  # those that the encoder still holds


def _images(pictures: Iterable[Array], poses: Sequence[Pose], fps: float) -> Iterator[Array]:
    """Uneven frames are repeated or dropped, so that the preview plays at true speed."""
    count = 0
    view_centre = np.zeros(3)
    for picture, pose in zip(pictures, poses, strict=False):
        view_centre += _VIEW_FOLLOWING * (pose.root - view_centre)
        image = np.hstack([draw_keypoints(picture, pose), draw_figure(pose, view_centre)])
        while count <= round((pose.t - poses[0].t) * fps):
            yield image
            count += 1
