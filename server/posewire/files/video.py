"""Frames from a video file, as a player shows them.

PyAV decodes them, since OpenCV hides a change of size inside a file and cannot tell a file's end from damage. It is
imported only once a video is opened: on macOS, loading it beside OpenCV prints a warning, which `serve` can do without.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from posewire.files.frame_rates import USUAL_FPS
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

if TYPE_CHECKING:
    from av import Packet, VideoFrame, VideoStream
    from av.container import InputContainer
    from av.video.reformatter import VideoReformatter

_HIGHEST_FPS = 10_000  # a higher rate is the container's clock, stated for lack of a rate
_SQUARE_WITHIN = 0.005  # encoders state such pixel shapes as 620:621 after rounding a picture's size
_MOST_PIXEL_STRETCH = 4  # anamorphic video has 2 at most

# A whole file's data may end this long before the duration that it states: the greater of these.
_END_SLACK_FRAMES = 1.5  # not every container says how long the last frame lasts
_END_SLACK_S = 0.1  # sound is stored in blocks, and may start a little before the pictures

_MICROSECOND_S = 1e-6  # FFmpeg's unit for a container's times
_ROTATIONS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}

# Codes of ITU-T H.273.
_BT709 = 1
_HDR_TRANSFERS = (16, 18)  # PQ and HLG


class Video:
    """Iterate for each frame's time in seconds from the first, and its BGR picture: upright, with square pixels.

    The pictures' size may change on the way, as when a phone is turned. A file that is cut off or damaged gives the
    frames that it has, and `damage` then says what is wrong with it.
    """

    def __init__(self, path: Path) -> None:
        self.path = Path(path)
        self.damage: str | None = None  # known once the last frame has been read
        with open_container(self.path) as container:
            stream = _video_stream(container)
            is_raw = stream.start_time is None  # for a stream with no container, the average is always given as 25
            rate = float((None if is_raw else stream.average_rate) or stream.guessed_rate or 0)
            self.nominal_rate = rate if 0 < rate < _HIGHEST_FPS else USUAL_FPS
            duration_s = _track_duration_s(container, stream) or _file_duration_s(container)
        self.frame_count = round(duration_s * self.nominal_rate)  # an estimate, or 0

    def __iter__(self) -> Iterator[tuple[float, Array]]:
        from av.video.reformatter import VideoReformatter

        converter = VideoReformatter()
        first_stamp: float | None = None
        previous_t: float | None = None
        with open_container(self.path) as container:
            stream = _video_stream(container)
            for frame in self._decode(container, stream):
                stamp = frame.time or 0.0
                if first_stamp is None:
                    first_stamp = stamp
                t = stamp - first_stamp
                if previous_t is not None and t <= previous_t:  # raw streams carry no time stamps
                    t = previous_t + 1 / self.nominal_rate
                previous_t = t
                yield t, _as_shown(_to_bgr(frame, converter), _pixel_aspect(stream), frame.rotation)
        if previous_t is None:
            raise InputError("it holds no frame that can be decoded")

    def _decode(self, container: "InputContainer", stream: "VideoStream") -> Iterator["VideoFrame"]:
        """Every frame that can be decoded. Afterwards, `damage` tells of any that could not."""
        from av import FFmpegError

        stream.codec_context.thread_type = "AUTO"
        is_damaged = False
        data_end_s = 0.0
        packets: Iterator[Packet[Any]]
        if stated_s := _track_duration_s(container, stream):
            packets = container.demux(stream)
        else:
            stated_s = _file_duration_s(container)
            packets = container.demux()  # of every track, since the sound may be what lasts longest
        try:
            for packet in packets:
                data_end_s = max(data_end_s, _end_s(packet))
                if packet.stream_index != stream.index or not packet.size:
                    continue
                is_damaged |= packet.is_corrupt
                try:
                    frames = stream.decode(packet)
                except FFmpegError:
                    is_damaged = True
                    continue
                is_damaged |= any(frame.is_corrupt for frame in frames)
                yield from frames
            yield from stream.decode(None)  # those that the decoder still holds
        except FFmpegError:
            is_damaged = True

        if data_end_s and stated_s - data_end_s > max(_END_SLACK_FRAMES / self.nominal_rate, _END_SLACK_S):
            self.damage = f"it is cut off: it ends at {data_end_s:.1f} s of {stated_s:.1f} s"
        elif is_damaged:
            self.damage = "it is damaged or cut off: some of its frames cannot be decoded"


def open_container(path: Path) -> "InputContainer":
    import av

    try:
        # A playlist that is named like a video may not send FFmpeg out to the network.
        return av.open(str(path.absolute()), "r", container_options={"protocol_whitelist": "file"})
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"it cannot be opened: {error.strerror}") from None
    except av.FFmpegError:
        raise InputError("not a video that can be opened; is it whole? A keypoint clip's name ends in .json") from None


def _video_stream(container: "InputContainer") -> "VideoStream":
    if not container.streams.video:
        raise InputError("not a video: it has no pictures")
    stream = container.streams.video[0]
    if stream.codec_context is None:
        raise InputError("its pictures are in a format that FFmpeg cannot decode")
    return stream


def _track_duration_s(container: "InputContainer", stream: "VideoStream") -> float:
    """How long the file says that its pictures last, or 0. Only MP4, QuickTime and AVI say so of each track."""
    names = container.format.name.split(",")
    if "mp4" in names:
        return float((stream.duration or 0) * (stream.time_base or 0))
    if "avi" in names:  # FFmpeg shortens an AVI's duration to fit the file's size, but not its count of frames
        return float(stream.frames * (stream.time_base or 0))
    return 0.0


def _file_duration_s(container: "InputContainer") -> float:
    """How long the file says that its longest track lasts, or 0."""
    return max(container.duration or 0, 0) * _MICROSECOND_S


def _end_s(packet: "Packet[Any]") -> float:
    stamp = packet.dts if packet.pts is None else packet.pts
    if stamp is None or packet.time_base is None:
        return 0.0
    return float((stamp + (packet.duration or 0)) * packet.time_base)


def _pixel_aspect(stream: "VideoStream") -> float:
    """How many times wider than tall a stored pixel is shown."""
    aspect = float(stream.sample_aspect_ratio or 1)
    if not 1 / _MOST_PIXEL_STRETCH <= aspect <= _MOST_PIXEL_STRETCH:
        raise InputError(f"it says that its pixels are {aspect:.3g} times as wide as tall; encode it again")
    return aspect


def _to_bgr(frame: "VideoFrame", converter: "VideoReformatter") -> Array:
    """HDR is mapped to the usual range, which the detector was trained on."""
    colours = _BT709 if frame.color_trc in _HDR_TRANSFERS else None
    converted = converter.reformat(
        frame, format="bgr24", interpolation="BICUBIC", dst_color_trc=colours, dst_color_primaries=colours, threads=1
    )
    return converted.to_ndarray()


def _as_shown(image: Array, pixel_aspect: float, rotation_deg: int) -> Array:
    """Widen the picture until its pixels are square, and then rotate it anticlockwise."""
    if abs(pixel_aspect - 1) > _SQUARE_WITHIN:
        height, width = image.shape[:2]
        image = cv2.resize(image, (max(round(width * pixel_aspect), 1), height), interpolation=cv2.INTER_CUBIC)
    if (rotation := _ROTATIONS.get(rotation_deg % 360)) is not None:
        image = cv2.rotate(image, rotation)
    return np.ascontiguousarray(image)
