"""Follow a camera's turning from its pictures, so that later stages can be shown a still camera.

The steady frame is the camera's own frame when it first saw the person. The camera's orientation is the rotation from
its present frame to that one. It is measured against a key frame, which is replaced as the view moves on, so errors add
up only from one key frame to the next. A hand also shifts the camera a little. That is taken for a rotation, which
cancels it as far as the background is as near as the person.

A camera is at rest until its background clearly shows otherwise. At rest the orientation is held exactly, and only
`Probes` are read. Where the background shows nothing it is held too: the steady frame then goes along with the camera.
"""

import numpy as np

from posewire.tracking.background import FEWEST_CORNERS, Background, PersonInPicture, Probes
from posewire.tracking.key_frame import KeyFrame, Measurement, angle_between
from posewire_protocol.arrays import Array

_LEAST_TURN_RAD = np.radians(0.15)  # that ends a rest. It moves somebody 3 m away by 8 mm
_REST_AFTER_S = 0.5
_WIDEST_RAY_RAD = np.radians(85)  # from the steady frame's axis: points must stay on the plane ahead of it
_LEVEL_ENOUGH = np.cos(np.radians(15))  # the lifter is about 1 mm worse in a frame that is tilted this far

_REVIEW_S = 3.0  # between checks that a resting camera's key frame still suits where the person is
_BLUR_S = 0.25  # for which a key frame is kept although it is not found, since a bump blurs the picture
_RETRY_S = 2.0  # between looks at a background that had too few corners
_UNSEEN_S = 1.0  # for which the camera is followed after its person is lost


class Stabiliser:
    """One camera's orientation."""

    def __init__(self) -> None:
        self.orientation = np.eye(3)
        self.has_turned = False
        self._key: KeyFrame | None = None
        self._probes: Probes | None = None
        self._person: PersonInPicture | None = None  # the newest
        self._person_before: PersonInPicture | None = None  # in the last picture whose orientation is known
        self._unseen_s = 0.0
        self._moved_to = self.orientation  # the orientation when the camera was last seen to move
        self._moving_s = 0.0  # how much longer it counts as moving
        self._lost_s = 0.0  # since the key frame was last found
        self._wait_s = 0.0  # until the next look for corners
        self._review_s = _REVIEW_S  # until the key frame's next review

    @property
    def is_moving(self) -> bool:
        return self._moving_s > 0

    @property
    def is_set_up_anew(self) -> bool:
        """Whether the camera has come to rest so tilted that it is better taken for another."""
        return self.has_turned and not self.is_moving and self.orientation[1, 1] < _LEVEL_ENOUGH

    def update(self, image: Array, keypoints: Array | None, focal: float, elapsed_s: float) -> None:
        """Take in the next picture, and the detector's `keypoints` in it. `focal` is in the picture's longer sides."""
        self._moving_s -= elapsed_s
        self._wait_s -= elapsed_s
        self._review_s -= elapsed_s
        self._unseen_s += elapsed_s
        if keypoints is not None:
            self._person = PersonInPicture(keypoints, max(image.shape[:2]))
            self._unseen_s = 0.0
        if self._person is None or self._unseen_s > _UNSEEN_S or self._wait_s > 0:
            return
        is_unchanged = self._probes is not None and self._probes.are_unchanged(image)
        if is_unchanged and self._review_s <= 0:
            self._review_s = _REVIEW_S
            if self._key and self._key.is_left_behind(self._person):
                self._key = None
        if not (is_unchanged and self._key):
            self._look_at(image, Background(image, self._person, focal), elapsed_s)
        if not self._lost_s:
            self._person_before = self._person

    def _look_at(self, image: Array, background: Background, elapsed_s: float) -> None:
        """Bring the orientation up to date, and prepare for the next picture."""
        self._probes = None
        key = self._key
        if key and key.background.grey.shape == background.grey.shape:
            measurement = key.measure(background, self.orientation, self._person_before or background.person)
            if measurement is None and self._lost_s + elapsed_s < _BLUR_S:
                self._lost_s += elapsed_s
                return
            is_kept = measurement and self._take(measurement, background) and key.serves_on(measurement)
        else:
            is_kept = False
        self._lost_s = 0.0

        self._key = key if key and is_kept else KeyFrame(background, self.orientation)
        if len(self._key.corners) < FEWEST_CORNERS:
            self._key = None
            self._wait_s = 0.0 if self.is_moving else _RETRY_S
        elif not self.is_moving:
            self._probes = Probes(image, self._key.corners_at(self.orientation))

    def _take(self, measurement: Measurement, background: Background) -> bool:
        """Says whether the steady frame has stayed where it was. It goes along with a camera that turns too far."""
        orientation = measurement.orientation
        if angle_between(orientation, self._moved_to) > _LEAST_TURN_RAD and (self.is_moving or measurement.is_clear):
            self._moved_to = orientation
            self._moving_s = _REST_AFTER_S
        if not self.is_moving:
            return True
        if orientation[2, 2] < np.cos(_WIDEST_RAY_RAD - background.half_diagonal_rad):
            self._moved_to = self.orientation
            return False
        self.orientation = orientation
        self.has_turned = True
        return True
