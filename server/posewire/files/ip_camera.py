"""Frames from a camera on the network: Motion JPEG over HTTP, or RTSP.

No message quotes its address, since any part of that may hold a password.
"""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError

if TYPE_CHECKING:
    from av import FFmpegError, VideoFrame
    from av.container import InputContainer

_PATIENCE_S = 10.0  # for the camera to answer, and then for each picture
_WITHOUT_TIME_STAMPS = ("mpjpeg", "mjpeg", "jpeg_pipe")  # FFmpeg makes some up for these, at 25 a second
_FFMPEG_OPTIONS = {
    "protocol_whitelist": "http,https,tcp,tls,rtp",  # so a camera's answer cannot name a file of ours
    "analyzeduration": "1",  # in microseconds; pictures that FFmpeg holds back to study the stream would be stale
    "fpsprobesize": "0",
}
_HTTP_OPTIONS = {"http_proxy": ""}  # one named in the environment for the web would be handed pictures and password
_RTSP_OPTIONS = {"rtsp_transport": "tcp"}  # UDP loses parts of pictures on WiFi, and firewalls drop it
_OPTIONS_BY_SCHEME = {"http": _HTTP_OPTIONS, "https": _HTTP_OPTIONS, "rtsp": _RTSP_OPTIONS, "rtsps": _RTSP_OPTIONS}


def is_address(source: str) -> bool:
    return re.match(r"[a-z][a-z0-9+]+://", source, re.IGNORECASE) is not None


def ip_camera_frames(address: str) -> Iterator[tuple[float, Array]]:
    """Each frame's time in seconds from the first, and its BGR picture, for as long as they are asked for."""
    start: float | None = None
    with _connect(address) as container:
        has_time_stamps = container.format.name not in _WITHOUT_TIME_STAMPS
        for frame in _decode(container):
            stamp = frame.time if has_time_stamps else time.perf_counter()
            if stamp is None:  # as an RTSP stream's first may be
                continue
            if start is None:
                start = stamp
            yield stamp - start, frame.to_ndarray(format="bgr24")
    raise InputError("it gives no more pictures; is it still on, and is this the address of its live video?")


def _connect(address: str) -> "InputContainer":
    import av

    scheme, _, rest = address.partition("://")
    scheme = scheme.lower()
    if scheme not in _OPTIONS_BY_SCHEME:
        raise InputError(f"its address must start with one of {', '.join(_OPTIONS_BY_SCHEME)}")
    options = _FFMPEG_OPTIONS | _OPTIONS_BY_SCHEME[scheme]
    deadline = time.monotonic() + _PATIENCE_S
    try:
        return av.open(f"{scheme}://{rest}", "r", container_options=options, timeout=_PATIENCE_S)
    except av.FFmpegError as error:
        raise InputError(_explain(error, has_timed_out=time.monotonic() >= deadline)) from None


def _explain(error: "FFmpegError", has_timed_out: bool) -> str:
    import av

    if has_timed_out:  # which RTSP reports as invalid data
        return f"no answer within {_PATIENCE_S:g} s; is it on, and on this network?"
    if isinstance(error, av.error.HTTPUnauthorizedError | av.error.HTTPForbiddenError):
        return "it wants a user and a password; give them as in rtsp://user:password@host/path"
    if isinstance(error, av.error.HTTPNotFoundError | av.error.InvalidDataError):
        return "there is no video at this address; the camera's manual or app gives that of its stream, not its page"
    return f"it cannot be reached ({error.strerror}); is it on, and on this network?"


def _decode(container: "InputContainer") -> Iterator["VideoFrame"]:
    """Until the stream ends or falls silent. A damaged picture is skipped."""
    from av import FFmpegError

    if not container.streams.video:
        raise InputError("the stream at this address has no pictures")
    stream = container.streams.video[0]
    stream.codec_context.thread_type = "SLICE"  # threads for whole frames would each hold one back
    with suppress(FFmpegError):
        for packet in container.demux(stream):
            with suppress(FFmpegError):
                yield from packet.decode()
