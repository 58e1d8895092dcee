"""From one camera's pictures to observations. It shares nothing with the rest of tracking, so it may have a thread."""

import numpy as np
from numpy.typing import ArrayLike

from posewire.tracking.observation import CAMERA_NUMBERS, Observations, Source, observe, up_from
from posewire.tracking.stabilisation import Stabiliser
from posewire.tracking.timing import USUAL_STEP_S
from posewire_models.detector.interface import Detector
from posewire_models.detector.steering import steering_of
from posewire_protocol.arrays import Array
from posewire_protocol.errors import InputError
from posewire_protocol.layouts import LAYOUTS


class ImageObserver:
    """`focal_px` is that of the first picture, and is scaled for later ones of another size.

    The camera's turning is taken out of its observations. After a cut in a video, or once the camera has been set up
    anew, they are of another camera.
    """

    def __init__(self, detector: Detector, focal_px: float | None, camera: int = 0) -> None:
        self.steering = steering_of(detector)  # any thread may use it
        self._detector = detector
        self._camera = camera
        self._shot = detector.shot
        self._first_focal_px = focal_px
        self._first_side_px: int | None = None
        self._last_t: float | None = None
        self._last_reduction = 1
        self._stabiliser = Stabiliser()
        self._is_portrait = False
        self._hips = [row for row, name in enumerate(LAYOUTS[detector.layout]) if name.endswith("hip")]

    @property
    def spare_detail(self) -> float:
        """How many times smaller than it is sent the next picture could be, and lose nothing that the detector uses."""
        return self._detector.spare_detail * self._last_reduction

    def observe(self, image: Array, t: float, gravity: ArrayLike | None = None, reduction: int = 1) -> Observations:
        """One observation. `image` was decoded `reduction` times smaller than it was sent, and the points are not."""
        _check_image(image)
        up = up_from(gravity)
        size = (image.shape[1] * reduction, image.shape[0] * reduction)
        elapsed_s = t - self._last_t if self._last_t is not None and t > self._last_t else USUAL_STEP_S

        detected = self._detector.detect(image, elapsed_s)
        self._notice_new_view(size)
        if detected is None:
            keypoints = np.zeros((len(LAYOUTS[self._detector.layout]), 3))
        else:
            keypoints = detected.astype(float)
            keypoints[:, :2] *= reduction

        observation = observe(t, size, self._detector.layout, keypoints[None], self._focal_px(size), Source.PICTURE)
        observation.camera[0] = self._camera
        observation.person[0] = self.steering.person
        observation.set_up(0, up)
        self._stabilise(observation, image, detected, elapsed_s)
        self._last_t = t
        self._last_reduction = reduction
        return observation

    def _stabilise(self, observation: Observations, image: Array, detected: Array | None, elapsed_s: float) -> None:
        """Without a place for the hips, even one outside the picture, a shirt could be taken for the background."""
        is_outlined = detected is not None and observation.found.item() and any(detected[row, 2] for row in self._hips)
        focal = observation.focal_px.item() / max(observation.size[0].tolist())
        self._stabiliser.update(image, detected if is_outlined else None, focal, elapsed_s)
        if self._stabiliser.has_turned:
            observation.stabilise(0, self._stabiliser.orientation)

    def _notice_new_view(self, size: tuple[int, int]) -> None:
        """Each view has a steady frame of its own."""
        is_another_camera = self._detector.shot != self._shot or self._stabiliser.is_set_up_anew
        is_portrait = size[1] > size[0]
        if is_another_camera:
            self._camera = next(CAMERA_NUMBERS)
        if is_another_camera or is_portrait != self._is_portrait:
            self._stabiliser = Stabiliser()
        self._shot = self._detector.shot
        self._is_portrait = is_portrait

    def _focal_px(self, size: tuple[int, int]) -> float | None:
        if self._first_focal_px is None:
            return None
        self._first_side_px = self._first_side_px or max(size)
        return self._first_focal_px * max(size) / self._first_side_px


def _check_image(image: Array) -> None:
    if not isinstance(image, np.ndarray) or image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
        got = f"{image.dtype} {image.shape}" if isinstance(image, np.ndarray) else type(image).__name__
        raise InputError(f"a picture must be a uint8 array of shape (height, width, 3), not {got}")
