"""Frames from a webcam."""

import time
from collections.abc import Iterator

import cv2

from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError


def webcam_frames(number: int) -> Iterator[tuple[float, Array]]:
    """Each frame's time in seconds from the first, and its BGR picture, for as long as they are asked for."""
    capture = cv2.VideoCapture(number)
    if not capture.isOpened():
        raise InputError("no such webcam; is it plugged in, allowed, and not in use by another program?")
    start: float | None = None
    try:
        while (image := capture.read()[1]) is not None:
            now = time.perf_counter()  # on Windows, `monotonic` may be too coarse to tell two frames apart
            if start is None:
                start = now
            yield now - start, image
    finally:
        capture.release()
    raise InputError("the webcam gives no more pictures; is it unplugged, or in use by another program?")
