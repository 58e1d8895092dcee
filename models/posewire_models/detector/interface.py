"""What tracking needs of a detector, whichever networks are behind it."""

from typing import Protocol

from posewire_protocol.arrays import Array


class Detector(Protocol):
    """Finds one person's keypoints in one camera's pictures.

    It may remember earlier pictures, so each camera has its own, and one thread uses it at a time.
    """

    @property
    def layout(self) -> str:
        """The order of its keypoints, as a key of `posewire_protocol.layouts.LAYOUTS`."""

    @property
    def has_depth(self) -> bool:
        """Whether its keypoints have a fourth column, for depth."""

    @property
    def spare_detail(self) -> float:
        """How many times smaller than the last picture the next could be, and lose nothing that the detector uses.

        At 1 or less, every pixel is wanted.
        """

    @property
    def shot(self) -> int:
        """How many cuts it has noticed. When this rises, the camera's place and the person may both be new."""

    def detect(self, image: Array, elapsed_s: float) -> Array | None:
        """The person's keypoints in the next picture, or None when nobody is in it.

        `image` is BGR, uint8 (height, width, 3), and was taken `elapsed_s` after the one before. Each keypoint is a
        row: x and y in pixels from the top left corner, a confidence from 0 to 1 and, with `has_depth`, how many
        metres nearer to the camera it is than the hips. A confidence of 0 means that the point is missing.
        """
