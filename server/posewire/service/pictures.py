"""Decode a camera's JPEG or PNG frame."""

import io
import warnings

import cv2
import numpy as np
from PIL import Image

from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError
from posewire_protocol.messages import MAX_IMAGE_SIDE

_MODES = {
    1: cv2.IMREAD_COLOR,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    8: cv2.IMREAD_REDUCED_COLOR_8,
}
_MARGIN = 1.1

warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # we refuse far smaller pictures ourselves


class Decoder:
    """For one camera, whose JPEGs nearly always start with the same bytes."""

    def __init__(self) -> None:
        self._checked: tuple[bytes, ...] = ()  # the last JPEG's header

    def decode(self, data: bytes, spare_detail: float = 1) -> tuple[Array, int]:
        """A BGR array, turned upright by its EXIF tag, and how many times smaller than the file's picture it is.

        The size is checked from the header, before any pixel is made. A JPEG with detail to spare is decoded smaller.
        """
        is_jpeg = data.startswith(self._checked) or self._check(data) != "PNG"
        shrunk = max(factor for factor in _MODES if factor == 1 or (is_jpeg and _MARGIN * factor <= spare_detail))
        image = cv2.imdecode(np.frombuffer(data, np.uint8), _MODES[shrunk])
        if image is None:
            raise InputError("the image is cut off or damaged; send the whole file's bytes")
        return image, shrunk

    def _check(self, data: bytes) -> str | None:
        """Gives the format."""
        stream = io.BytesIO(data)
        try:
            header = Image.open(stream, formats=("JPEG", "PNG"))
            too_large = max(header.size) > MAX_IMAGE_SIDE
        except Image.DecompressionBombError:
            too_large = True
        except (OSError, ValueError):
            raise InputError("the image's data is not a JPEG or PNG file; send the whole file's bytes") from None
        if too_large:
            raise InputError(f"the image is over {MAX_IMAGE_SIDE} pixels on a side; 640 is plenty")
        if header.format == "JPEG" and stream.tell():  # Pillow stops where the pixels start
            self._checked = (data[: stream.tell()],)
        return header.format
