"""Decode a camera's JPEG or PNG frame."""

import io
import warnings

import cv2
import numpy as np
from PIL import Image

from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError
from posewire_protocol.messages import MAX_IMAGE_SIDE

_READ_MODES = {  # by how many times smaller they make the picture
    1: cv2.IMREAD_COLOR,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    8: cv2.IMREAD_REDUCED_COLOR_8,
}
_DETAIL_MARGIN = 1.1  # the person may have moved away since the spare detail was judged

warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # we refuse far smaller pictures ourselves


class Decoder:
    """For one camera, whose JPEGs nearly always start with the same bytes."""

    def __init__(self) -> None:
        self._checked_header: bytes | None = None  # of the last JPEG

    def decode(self, data: bytes, spare_detail: float = 1) -> tuple[Array, int]:
        """A BGR array, turned upright by its EXIF tag, and how many times smaller than the file's picture it is.

        The size is checked from the header, before any pixel is made. A JPEG with detail to spare is decoded smaller.
        """
        has_checked_header = self._checked_header is not None and data.startswith(self._checked_header)
        is_jpeg = has_checked_header or self._check_header(data) != "PNG"
        reduction = 1
        if is_jpeg:
            reduction = max((factor for factor in _READ_MODES if _DETAIL_MARGIN * factor <= spare_detail), default=1)
        image = cv2.imdecode(np.frombuffer(data, np.uint8), _READ_MODES[reduction])
        if image is None:
            raise InputError("the image is cut off or damaged; send the whole file's bytes")
        return image, reduction

    def _check_header(self, data: bytes) -> str | None:
        """Gives the format, by Pillow's name for it."""
        stream = io.BytesIO(data)
        try:
            header = Image.open(stream, formats=("JPEG", "PNG"))
            is_too_large = max(header.size) > MAX_IMAGE_SIDE
        except Image.DecompressionBombError:
            is_too_large = True
        except (OSError, ValueError):
            raise InputError("the image's data is not a JPEG or PNG file; send the whole file's bytes") from None
        if is_too_large:
            raise InputError(f"the image is over {MAX_IMAGE_SIDE} pixels on a side; 640 is plenty")
        if header.format == "JPEG" and stream.tell():  # Pillow stops where the pixels start
            self._checked_header = data[: stream.tell()]
        return header.format
